"""Measure recall on a set with memories.jsonl and queries.jsonl. docs/figures.md has the method."""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import anyio
from corpus import Corpus
from mcp import Client, StdioServerParameters
from sandbox import MODEL_HELP, Sandbox, fetched_model, sandbox

Json = dict[str, Any]
Figures = dict[str, list[float]]
HISTORY_COMMITS = 600


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def without_cues(memories: list[Json]) -> list[Json]:
    return [memory | {"when": [], "always": False} for memory in memories]


def ids_in(text: str) -> list[str]:
    return re.findall(r"^- \[(\S+)\]", text, re.MULTILINE)


async def measure_ranking(box: Sandbox, folder: Path, queries: list[Json]) -> Figures:
    command, *arguments = box.command("mcp")
    shares = []
    server = StdioServerParameters(command=command, args=arguments, env=box.env, cwd=folder)
    async with Client(server) as client:
        for query in (query for query in queries if query["relevant"]):
            asked = {"query": query["prompt"], "asOf": query.get("asOf")}
            top = ids_in((await client.call_tool("remnic_recall", asked)).content[0].text)
            shares.append(len(set(query["relevant"]).intersection(top)) / len(query["relevant"]))
    return {"Recall@5": shares}


def measure_hook(box: Sandbox, folder: Path, queries: list[Json], rules: set[str]) -> Figures:
    def shown_at(session: str, **event: str) -> set[str]:
        printed = json.loads(box.hook(folder, f"{folder.name} {session}", **event) or "{}")
        return set(ids_in(printed.get("hookSpecificOutput", {}).get("additionalContext", "")))

    box.remnic("daemon", "start")
    opening_rules = shown_at("opening", hook_event_name="SessionStart") & rules
    figures = defaultdict(list)
    for query in queries:
        shown = shown_at(query["id"], hook_event_name="UserPromptSubmit", prompt=query["prompt"])
        if query["relevant"]:
            figures["hit"].append(not (shown | opening_rules).isdisjoint(query["relevant"]))
        else:
            figures["silence"].append(shown <= set(query.get("acceptable", ())))
        figures["shown"].append(len(shown))
    return figures


def as_history(setdir: Path, project: str, turn: int) -> Iterator[Json]:
    """Yield one project's commits, taking the set's projects in turn."""
    commits = read_lines(setdir / "memories.jsonl")
    sources = sorted({commit["project"] for commit in commits})
    own = [commit for commit in commits if commit["project"] == sources[turn % len(sources)]]
    for commit in own[:HISTORY_COMMITS]:
        yield commit | {"id": f"{project}-{commit['id']}", "source": "history"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setdir", type=Path)
    parser.add_argument("--model", type=Path, help=MODEL_HELP)
    parser.add_argument("--no-model", action="store_true", help="use words and refs only")
    parser.add_argument("--no-cues", action="store_true", help="leave out `when` and `always`")
    parser.add_argument("--history", type=Path, help="hold only this set's commits, as learned")
    parser.add_argument("--extra", type=int, default=0, help="made-up memories to add a project")
    parser.add_argument("--store-url", help="keep the projects in this empty PostgreSQL database")
    args = parser.parse_args()
    memories = read_lines(args.setdir / "memories.jsonl")
    memories = without_cues(memories) if args.no_cues else memories
    queries = read_lines(args.setdir / "queries.jsonl")
    shared = {"store": {"url": args.store_url, "projects": ["*"]}} if args.store_url else {}
    rows: dict[str, Figures] = {}
    with sandbox(None if args.no_model else args.model or fetched_model(), **shared) as box:
        for seed, project in enumerate(sorted({query["project"] for query in queries})):
            folder = box.repository(project)
            own = [memory for memory in memories if memory["project"] == project]
            asked = [query for query in queries if query["project"] == project]
            if args.history:
                own = list(as_history(args.history, project, seed))
                asked = [query | {"relevant": []} for query in asked]
            box.load(folder, [*own, *Corpus(seed).memories(args.extra)])
            rows[project] = anyio.run(measure_ranking, box, folder, asked)
            if not all(query["relevant"] for query in asked):
                rules = {memory["id"] for memory in own if memory.get("always")}
                rows[project] |= measure_hook(box, folder, asked, rules)
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    rows["all"] = {name: [x for row in rows.values() for x in row.get(name, ())] for name in names}
    print(f"{args.setdir.name:<14}" + "".join(f"{name:>10}" for name in names))
    for project, row in rows.items():
        cells = (f"{mean(row[name]):.3f}" if row.get(name) else "-" for name in names)
        print(f"{project:<14}" + "".join(f"{cell:>10}" for cell in cells))


if __name__ == "__main__":
    main()
