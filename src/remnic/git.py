"""The one place that runs git."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from remnic import deadline
from remnic.decoding import text_of
from remnic.errors import RemnicError

# What `git rev-parse --local-env-vars` lists, and what else steers the search for a repository.
# Inherited, these outrank the folder we ask about and would file memories under another project.
_LOCATION_VARIABLES = frozenset(
    "GIT_" + name
    for name in (
        "ALTERNATE_OBJECT_DIRECTORIES CEILING_DIRECTORIES COMMON_DIR CONFIG CONFIG_COUNT "
        "CONFIG_PARAMETERS DIR DISCOVERY_ACROSS_FILESYSTEM GRAFT_FILE IMPLICIT_WORK_TREE "
        "INDEX_FILE INTERNAL_SUPER_PREFIX NAMESPACE NO_REPLACE_OBJECTS OBJECT_DIRECTORY PREFIX "
        "REPLACE_REF_BASE SHALLOW_FILE WORK_TREE"
    ).split()
)
# Never take a lock that the user's own git may want, and never fetch into a partial clone.
_QUIET = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}


class GitError(RemnicError):
    """Git failed, or did not answer. `status` is its exit code, if it gave one."""

    def __init__(self, cause: str, *, fix: str | None = None, status: int | None = None) -> None:
        super().__init__(cause, fix=fix)
        self.status = status


def _environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k not in _LOCATION_VARIABLES} | _QUIET


def _failure(folder: Path, status: int, stderr: bytes) -> GitError:
    message = text_of(stderr).strip().partition("\n")[0].removeprefix("fatal: ")
    fix = "Check that `git status` works there."
    if "dubious ownership" in message:
        fix = "If you trust it, run `git config --global --add safe.directory` with that folder."
    return GitError(f"Git failed in {folder}: {message}.", fix=fix, status=status)


def run(folder: Path, *args: str, stdin: str = "", timeout: float = 2) -> str:
    """Return git's output without its last newline."""
    timeout = deadline.left(timeout)
    try:
        done = subprocess.run(
            ["git", "-C", folder, *args],
            env=_environment(),
            input=os.fsencode(stdin),
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GitError(
            f"Git did not answer within {timeout:.2g} s in {folder}.",
            fix="Check that `git status` works there, and try again.",
        ) from None
    except OSError as error:
        raise GitError(f"Cannot run git: {error.strerror}.", fix="Put git on PATH.") from None
    if done.returncode:
        raise _failure(folder, done.returncode, done.stderr)
    return os.fsdecode(done.stdout).removesuffix("\n")


def ask(folder: Path, *args: str, no: int = 1) -> str | None:
    """Run a command whose exit code `no` is an answer and not a failure."""
    try:
        return run(folder, *args)
    except GitError as error:
        if error.status == no:
            return None
        raise


def fields(folder: Path, *args: str, timeout: float = 2) -> list[str]:
    """Split the output of a command that was given `-z`."""
    return [field for field in run(folder, *args, timeout=timeout).split("\0") if field]


def stream(folder: Path, *args: str) -> Iterator[str]:
    """Yield the NUL-separated fields of a long command's output as they come."""
    with (
        tempfile.TemporaryFile() as stderr,
        subprocess.Popen(
            ["git", "-C", folder, *args], env=_environment(), stdout=subprocess.PIPE, stderr=stderr
        ) as process,
    ):
        assert process.stdout
        rest = b""
        while chunk := process.stdout.read(65536):
            *whole, rest = (rest + chunk).split(b"\0")
            yield from map(text_of, whole)
        if process.wait():
            stderr.seek(0)
            raise _failure(folder, process.returncode, stderr.read())


def commit_of(folder: Path, revision: str) -> str | None:
    return ask(folder, "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def branch_tips(folder: Path, branch: str | None) -> list[str]:
    """Return the commits of a local branch and of origin's copy, as far as they exist."""
    names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}") if branch else ()
    return list(dict.fromkeys(tip for name in names if (tip := commit_of(folder, name))))


def uncommitted_files(root: Path) -> list[str]:
    """Return the staged, unstaged and untracked paths. A rename gives both names."""
    entries = fields(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return [entry[3:] for entry in entries]
