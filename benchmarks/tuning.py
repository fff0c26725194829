"""Show what each of the ranker's numbers is worth, and check them on projects held out in turn."""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from statistics import mean
from unittest import mock

from recall import Figures, Json, read_lines, without_cues
from sandbox import MODEL_HELP, Sandbox, fetched_model, sandbox

from remnic.dates import parse_time
from remnic.recall import tuning
from remnic.recall.indexing import fill_vectors
from remnic.recall.query import MOST_UNASKED
from remnic.recall.rules import standing_rules
from remnic.recall.search import search
from remnic.registry import log_key
from remnic.text.embedder import Embedder
from remnic.transfer.importing import import_path
from remnic.workspace import Workspace, open_workspace

SHIPPED = tuning.TUNING
GRID = {
    "floor": (0.245, 0.26, 0.275, 0.29, 0.305),
    "broadness": (0.4, 0.6, 0.8),
    "words": (0.4, 0.7),
}


@dataclass(frozen=True, eq=False)
class Trial:
    """One project of one set, with or without its cues."""

    row: str
    project: str
    workspace: Workspace
    queries: list[Json]


Results = dict[Trial, Figures]


def load(box: Sandbox, setdir: Path) -> Iterator[Trial]:
    memories, queries = (read_lines(setdir / f"{name}.jsonl") for name in ("memories", "queries"))
    rows = {setdir.name: memories}
    if any(memory.get("when") for memory in memories):
        rows[f"{setdir.name}, no cues"] = without_cues(memories)
    for (number, row), project in itertools.product(
        enumerate(rows), sorted({query["project"] for query in queries})
    ):
        workspace = open_workspace(box.config, box.repository(f"{project}-{number}"))
        own = (m | {"id": f"{number}:{m['id']}"} for m in rows[row] if m["project"] == project)
        fill_vectors(workspace, import_path(workspace, box.write_lines(own)).added)
        yield Trial(row, project, workspace, [q for q in queries if q["project"] == project])


def measure(trial: Trial) -> Figures:
    def ids(memories: Iterable) -> set[str]:
        return {memory.id.partition(":")[2] for memory in memories}

    workspace, figures = trial.workspace, defaultdict(list)
    workspace.stores.sessions.forget_project("", log_key(workspace.scope))
    for query in (query for query in trial.queries if query["relevant"]):
        as_of = parse_time(query["asOf"]) if query.get("asOf") else None
        top = ids(search(workspace, query["prompt"], as_of=as_of).memories)
        figures["Recall@5"].append(len(top & set(query["relevant"])) / len(query["relevant"]))
    rules = ids(standing_rules(workspace).fitting)
    for query in () if all(query["relevant"] for query in trial.queries) else trial.queries:
        shown = ids(search(workspace, query["prompt"], limit=MOST_UNASKED, unasked=True).memories)
        if query["relevant"]:
            figures["hit"].append(not (shown | rules).isdisjoint(query["relevant"]))
        else:
            figures["silence"].append(shown <= set(query.get("acceptable", ())))
    return figures


def run(trials: list[Trial], **changes: float) -> Results:
    with mock.patch.object(tuning, "TUNING", replace(SHIPPED, **changes)):
        return {trial: measure(trial) for trial in trials}


def pooled(results: Results) -> dict[tuple[str, str], float]:
    values = defaultdict(list)
    for trial, figures in results.items():
        for name, found in figures.items():
            values[trial.row, name] += found
    return {key: mean(found) for key, found in values.items()}


def merit(results: Results, projects: Iterable[str]) -> float:
    wanted = set(projects)
    return mean(pooled({t: f for t, f in results.items() if t.project in wanted}).values())


def show(title: str, results: Results) -> None:
    rows = defaultdict(list)
    for (row, _), value in pooled(results).items():
        rows[row].append(f"{value:.3f}")
    print(f"{title:<30}" + " | ".join(" ".join(cells) for cells in rows.values()), flush=True)


def removals(trials: list[Trial], shipped: Results) -> None:
    projects = {trial.project for trial in trials}
    for name in (field.name for field in fields(SHIPPED) if field.name != "floor"):
        without = run(trials, **{name: 9 if name == "near_the_best" else 0})
        gains = [merit(shipped, [project]) - merit(without, [project]) for project in projects]
        show(f"no {name} (+{sum(g > 0 for g in gains)} -{sum(g < 0 for g in gains)})", without)


def held_out(trials: list[Trial]) -> Results:
    """Give each project the point of the grid that is best for all the others."""
    points = [dict(zip(GRID, point, strict=True)) for point in itertools.product(*GRID.values())]
    tried = [run(trials, **point) for point in points]
    projects = {trial.project for trial in trials}
    best = {p: max(tried, key=lambda results: merit(results, projects - {p})) for p in projects}
    return {trial: best[trial.project][trial] for trial in trials}


def remembering_vectors() -> mock._patch:
    """The same texts are embedded in every run."""
    embed = Embedder._token_vectors
    cached = cache(lambda embedder, ids: embed(embedder, list(ids)))
    return mock.patch.object(Embedder, "_token_vectors", lambda self, ids: cached(self, tuple(ids)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setdirs", type=Path, nargs="+")
    parser.add_argument("--model", type=Path, help=MODEL_HELP)
    args = parser.parse_args()
    with sandbox(args.model or fetched_model()) as box:
        trials = [trial for setdir in args.setdirs for trial in load(box, setdir)]
        with remembering_vectors():
            shipped = run(trials)
            print("Recall@5, hit, silence:", " | ".join(dict.fromkeys(t.row for t in trials)))
            print("In brackets: how many projects a term helps and hurts.")
            show("as shipped", shipped)
            removals(trials, shipped)
            show("held out", held_out([trial for trial in trials if "hit" in shipped[trial]]))


if __name__ == "__main__":
    main()
