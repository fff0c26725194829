"""Measure recall on a set with memories.jsonl and queries.jsonl. docs/recall.md has the method."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from corpus import Corpus
from sandbox import MODEL_HELP, Sandbox, fetched_model, sandbox

from remnic import Remnic

Json = dict[str, Any]
TOP, MRR_DEPTH = 5, 50


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def measure_ranking(box: Sandbox, folder: Path, queries: list[Json]) -> dict[str, list[float]]:
    memory = Remnic.open(box.config).at(folder)
    figures = defaultdict(list)
    for query in (query for query in queries if query["relevant"]):
        top, deep = (
            [m.id for m in memory.recall(query["prompt"], limit=limit, as_of=query.get("asOf"))]
            for limit in (TOP, MRR_DEPTH)
        )
        relevant = set(query["relevant"])
        figures["Recall@5"].append(len(relevant.intersection(top)) / len(relevant))
        figures["MRR"].append(next((1 / n for n, id_ in enumerate(deep, 1) if id_ in relevant), 0))
    return figures


def measure_hook(box: Sandbox, folder: Path, queries: list[Json]) -> dict[str, list[float]]:
    box.remnic("daemon", "start")
    figures = defaultdict(list)
    for query in queries:
        printed = box.hook(
            folder, query["id"], hook_event_name="UserPromptSubmit", prompt=query["prompt"]
        )
        context = json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""
        shown = re.findall(r"^- \[(\S+)\]", context, re.MULTILINE)
        if query["relevant"]:
            figures["hit"].append(bool(set(shown) & set(query["relevant"])))
            figures["shown"].append(len(shown))
        else:
            figures["silence"].append(not printed)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setdir", type=Path)
    parser.add_argument("--model", type=Path, help=MODEL_HELP)
    parser.add_argument("--no-model", action="store_true", help="use words and refs only")
    parser.add_argument("--extra", type=int, default=0, help="made-up memories to add a project")
    parser.add_argument("--store-url", help="keep the projects in this empty PostgreSQL database")
    args = parser.parse_args()
    memories = read_lines(args.setdir / "memories.jsonl")
    queries = read_lines(args.setdir / "queries.jsonl")
    shared = {"store": {"url": args.store_url, "projects": ["*"]}} if args.store_url else {}
    rows: dict[str, dict[str, list[float]]] = {}
    with sandbox(None if args.no_model else args.model or fetched_model(), **shared) as box:
        for seed, project in enumerate(sorted({query["project"] for query in queries})):
            folder = box.repository(project)
            own = [memory for memory in memories if memory["project"] == project]
            box.load(folder, [*own, *Corpus(seed).memories(args.extra)])
            asked = [query for query in queries if query["project"] == project]
            rows[project] = measure_ranking(box, folder, asked)
            if not all(query["relevant"] for query in queries):
                rows[project] |= measure_hook(box, folder, asked)
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    rows["all"] = {name: [x for row in rows.values() for x in row.get(name, ())] for name in names}
    print(f"{args.setdir.name:<14}" + "".join(f"{name:>10}" for name in names))
    for project, row in rows.items():
        cells = (f"{mean(row[name]):.3f}" if row.get(name) else "-" for name in names)
        print(f"{project:<14}" + "".join(f"{cell:>10}" for cell in cells))


if __name__ == "__main__":
    main()
