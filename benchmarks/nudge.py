"""Measure the nudge on a file of prompts with `project`, `prompt` and `lasting`, a line each."""

import argparse
from pathlib import Path
from statistics import mean

from recall import read_lines

from remnic.connectors.wrappers import users_words
from remnic.text.nudge import may_be_lasting


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("turns", type=Path)
    parser.add_argument("--tuned-on", nargs="*", default=[], help="projects to leave out of a row")
    args = parser.parse_args()
    turns = read_lines(args.turns)
    projects = sorted({turn["project"] for turn in turns})
    groups = {project: [project] for project in projects}
    groups |= {"all": projects, "not tuned on": sorted(set(projects) - set(args.tuned_on))}
    print(f"{'':<14}{'noticed':>14}{'others nudged':>18}")
    for name, members in groups.items():
        lasting, others = (
            [
                may_be_lasting(users_words(turn["prompt"]))
                for turn in turns
                if turn["project"] in members and turn["lasting"] == wanted
            ]
            for wanted in (True, False)
        )
        print(f"{name:<14}{mean(lasting):>8.2f} of {len(lasting):<4}", end="")
        print(f"{mean(others):>10.2f} of {len(others)}")


if __name__ == "__main__":
    main()
