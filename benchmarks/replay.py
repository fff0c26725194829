"""Measure `learn --sessions` on a home folder's transcripts, without the model."""

import argparse
import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from sandbox import Sandbox, sandbox
from speed import row


def reading_seconds(files: list[Path]) -> float:
    start = time.perf_counter()
    for path in files:
        with path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    json.loads(line)
    return time.perf_counter() - start


def learn(box: Sandbox, home: Path) -> tuple[float, float]:
    """Return the seconds and the peak megabytes."""
    env = box.env | {"CLAUDE_CONFIG_DIR": f"{home}/.claude", "CODEX_HOME": f"{home}/.codex"}
    start = time.perf_counter()
    process = subprocess.Popen(
        box.command("learn", "--sessions", "--all"),
        env=env,
        cwd=box.home,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("learn --sessions failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def peak_for(sample: Path, megabytes: int) -> float:
    """Replay one transcript that repeats the sample until it has that size."""
    with sandbox(None) as box:
        path = box.home / ".claude/projects/x" / sample.name
        path.parent.mkdir(parents=True)
        with path.open("wb") as file:
            while file.tell() < megabytes * 1e6:
                file.write(sample.read_bytes())
        return learn(box, box.home)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="a folder with .claude and .codex")
    home = parser.parse_args().home.resolve()
    files = [*home.glob(".claude/**/*.jsonl"), *home.glob(".codex/**/*.jsonl")]
    before = reading_seconds(files)
    with sandbox(None) as box:
        seconds, _ = learn(box, home)
    row("replay / reading as JSON", seconds, (before + reading_seconds(files)) / 2, 15, "s")
    sample = sorted(home.glob(".claude/**/*.jsonl"), key=lambda path: path.stat().st_size)[-20]
    row("peak for 500 MB / for one session", peak_for(sample, 500), peak_for(sample, 1), 1.2, "MB")


if __name__ == "__main__":
    main()
