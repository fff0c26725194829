"""Each scoping promise, shown on throwaway repositories. Run it with Remnic's own Python."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

REMNIC = Path(sys.executable).parent / "remnic"


class Tour:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"]}

    def _run(self, folder: str, *command: object) -> str:
        return subprocess.run(
            [*map(str, command)],
            cwd=self.home / folder,
            env=self.env,
            check=True,
            capture_output=True,
            text=True,
        ).stdout

    def git(self, folder: str, *args: str) -> None:
        self._run(folder, "git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *args)

    def repository(self, name: str, origin: str) -> None:
        self.git(".", "init", "-b", "main", name)
        self.git(name, "remote", "add", "origin", origin)
        (self.home / name / "pay.py").write_text("RETRIES = 3\n")
        self.git(name, "add", ".")
        self.git(name, "commit", "-m", "Start")

    def remnic(self, folder: str, *args: str) -> None:
        print(f"  {folder}$ remnic {shlex.join(args)}")
        self._run(folder, REMNIC, *args)

    def expect(self, folder: str, query: str, *expected: str) -> None:
        print(f"  {folder}$ remnic query {shlex.quote(query)}")
        results = json.loads(self._run(folder, REMNIC, "query", query, "--json"))["results"]
        found = sorted(result["content"] for result in results)
        print("\n".join(f"      {text}" for text in found or ["(nothing)"]))
        if found != sorted(expected):
            sys.exit(f"Expected {expected}.")


def take(tour: Tour) -> None:
    fact, trial, habit = "Refunds in pay.py are idempotent.", "Refunds are queued.", "I like tabs."
    tour.repository("api", "git@github.com:acme/api.git")
    tour.repository("api-clone", "https://github.com/acme/api")
    tour.repository("web", "git@github.com:acme/web.git")

    print("A fact follows its project into any clone or worktree.")
    tour.remnic("api", "remember", fact)
    tour.expect("api-clone", "refunds", fact)
    tour.git("api", "worktree", "add", "../api-worktree")
    tour.expect("api-worktree", "refunds", fact)

    print("\nIt never shows up in another project, and neither does a note made outside any.")
    tour.remnic(".", "remember", "Refunds are due for the conference.")
    tour.expect("web", "refunds")

    print("\nA review brings up what is known about the changed files.")
    (tour.home / "api/pay.py").write_text("RETRIES = 5\n")
    tour.expect("api", "review my changes", fact)

    print("\nA branch can have its own memory. It reads the project's; main does not read it.")
    tour.remnic("api", "config", "set", "codingMode.branchScope", "true", "--repo")
    tour.git("api", "checkout", "-b", "queue")
    tour.remnic("api", "remember", trial)
    tour.expect("api", "refunds", fact, trial)
    tour.git("api", "checkout", "main")
    print("  api$ git checkout main")
    tour.expect("api", "refunds", fact)

    print("\nOnly what is made global on purpose is read everywhere.")
    tour.remnic("api", "remember", habit, "--scope", "global", "--category", "preference")
    tour.expect("web", "tabs", habit)
    print("\nEvery promise held.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        take(Tour(Path(scratch)))
