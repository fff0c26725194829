"""Run the moments replay with the past distilled a few sessions a call, as daily use would.

`replay.py --distill` hands over all the past at once. docs/figures.md has the method.
"""

import argparse
import json
import runpy
import shutil
import subprocess
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="the evaluation's moments/replay.py")
    parser.add_argument("built", type=Path)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--lessons", type=Path)
    parser.add_argument("--blocks", type=Path)
    parser.add_argument("--sessions", type=int, default=5, help="how many a call")
    parser.add_argument("--distill", nargs="+", required=True)
    options = parser.parse_args(namespace=argparse.Namespace(memories=None, requests=False))
    options.lessons = options.lessons or options.replay.with_name("lessons.json")
    replay = runpy.run_path(str(options.replay))

    class Daily(replay["Scratch"]):
        def split(self, project):
            before = set(self.home.glob(".claude/projects/*/*.jsonl"))
            repo, later = super().split(project)
            past = sorted(set(self.home.glob(".claude/projects/*/*.jsonl")) - before, key=started)
            for path in past:
                path.rename(path.with_suffix(".later"))
            for at in range(0, len(past), options.sessions):
                for path in past[at : at + options.sessions]:
                    path.with_suffix(".later").rename(path)
                self.run(repo, "remnic", "learn", "--sessions")
                self.run(repo, "remnic", "distill")
            return repo, later

    def started(path: Path) -> str:
        records = replay["records"](path.read_text(errors="replace"))
        return min(record["timestamp"] for record in records if "timestamp" in record)

    scratch = Daily(options)
    try:
        print(json.dumps(replay["measure"](scratch, options), indent=1))
    finally:
        subprocess.run(["remnic", "daemon", "stop"], env=scratch.env, capture_output=True)
        shutil.rmtree(scratch.dir, ignore_errors=True)


if __name__ == "__main__":
    main()
