"""Measure the request's wording on labelled prompts. docs/capture.md has the method.

`requests` writes a NAME.txt a session. Have a model answer each into NAME.json, then `score`.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from recall import Json, read_lines
from sandbox import sandbox

from remnic.capture.lessons.reply import parse_reply
from remnic.capture.lessons.request import MOST_MEMORIES, Passage, build_request
from remnic.workspace import open_workspace


def sessions_of(path: Path) -> list[list[Json]]:
    sessions = defaultdict(list)
    for turn in read_lines(path):
        sessions[turn["project"], turn["session"]].append(turn)
    return list(sessions.values())


def write_requests(sessions: list[list[Json]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with sandbox(None) as box:
        workspace = open_workspace(box.config, box.repository("empty"))
        for number, turns in enumerate(sessions):
            said = [
                (kind, text)
                for turn in turns
                for kind, text in (("agent", turn["previous"]), ("user", turn["prompt"]))
                if text and text.strip()
            ]
            passages = [Passage(seq, *words) for seq, words in enumerate(said)]
            (folder / f"{number:03}.txt").write_text(build_request(workspace, passages).text)


def score(sessions: list[list[Json]], folder: Path, tuned_on: list[str]) -> None:
    lasting = kept = right = wrong = unlabelled = 0
    for number, turns in enumerate(sessions):
        if turns[0]["project"] in tuned_on:
            continue
        found = set()
        reply = parse_reply((folder / f"{number:03}.json").read_text())
        for memory in reply["memories"][:MOST_MEMORIES]:
            quote = "".join(memory["quote"].split())
            quoted = [turn for turn in turns if quote in "".join(turn["prompt"].split())]
            found.update(turn["id"] for turn in quoted if turn["lasting"])
            unlabelled += not quoted
            if consecutive := [turn for turn in quoted if turn["sampled"] == "consecutive"]:
                is_right = any(turn["lasting"] for turn in consecutive)
                right, wrong = right + is_right, wrong + (not is_right)
        lasting, kept = lasting + sum(turn["lasting"] for turn in turns), kept + len(found)
    print(f"lasting statements kept: {kept} of {lasting} ({kept / lasting:.2f})")
    print(f"memories right: {right} of {right + wrong} ({right / (right + wrong):.2f})")
    print(f"memories that quote no prompt, and so have no label: {unlabelled}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["requests", "score"])
    parser.add_argument("turns", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuned-on", nargs="*", default=[], help="projects to leave unscored")
    args = parser.parse_args()
    if args.step == "requests":
        write_requests(sessions_of(args.turns), args.folder)
    else:
        score(sessions_of(args.turns), args.folder, args.tuned_on)


if __name__ == "__main__":
    main()
