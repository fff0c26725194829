"""Load two replicas on one PostgreSQL, and compare its recall with SQLite's."""

import argparse
import json
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import httpx
import psycopg
from corpus import Corpus
from sandbox import MODEL_HELP, Sandbox, fetched_model, sandbox

from remnic import Remnic

CLIENTS, PROJECTS = 32, 100


@contextmanager
def replica(box: Sandbox) -> Iterator[str]:
    command = box.command("serve", "--port", "0")
    with subprocess.Popen(command, env=box.env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[2].rstrip(",")
        finally:
            server.terminate()


def client(
    number: int, token: str, urls: list[str], requests: int
) -> tuple[Counter[str], list[float]]:
    """Send a mix of requests, each to either replica, and count whatever goes wrong."""
    chance, corpus, marker = random.Random(number), Corpus(number), f"(project {number})"
    tally: Counter[str] = Counter()
    written: list[str] = []
    delays = []
    with httpx.Client(
        headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
    ) as http:

        def call(path: str, body: object = None, **params: object) -> dict:
            url = f"{chance.choice(urls)}/engram/v1/{path}"
            response = (
                http.post(url, json=body)
                if body
                else http.get(url, params={"sessionKey": "s", **params})
            )
            tally["errors"] += response.is_error
            reply = response.json()
            for memory in (
                *reply.get("results", ()),
                *reply.get("memories", ()),
                *filter(None, [reply.get("memory")]),
            ):
                tally["foreign results"] += marker not in memory["content"]
            return reply

        call("coding-context", {"sessionKey": "s", "originUrl": origin_of(number)})
        for memory in corpus.memories(requests):
            kind = chance.choices(["store", "recall", "get", "list"], [3, 5, 1, 1])[0]
            start = time.perf_counter()
            if kind == "store" or not written:
                reply = call(
                    "memories", {"sessionKey": "s", "content": f"{memory['content']} {marker}"}
                )
                written += filter(None, [reply.get("memoryId")])
            elif kind == "recall":
                tally["empty recalls"] += not call(
                    "recall", {"sessionKey": "s", "query": corpus.prompt(12)}
                ).get("count")
            else:
                call(f"memories/{chance.choice(written)}" if kind == "get" else "memories")
            delays.append(time.perf_counter() - start)
        pages = (
            call("memories", limit=200, offset=offset) for offset in range(0, len(written), 200)
        )
        stored = {memory["id"] for page in pages for memory in page.get("memories", ())}
    tally.update({"writes": len(written), "lost writes": len(set(written) - stored)})
    return tally, delays


def origin_of(number: int) -> str:
    return f"https://example.com/bench/load{number}"


def measure_load(box: Sandbox, requests: int) -> bool:
    tokens = [
        json.loads(box.remnic("token", "create", f"c{n}", "--project", origin_of(n), "--json"))[
            "token"
        ]
        for n in range(CLIENTS)
    ]
    shares = [len(range(n, requests, CLIENTS)) for n in range(CLIENTS)]
    with replica(box) as one, replica(box) as two, ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        results = list(pool.map(client, range(CLIENTS), tokens, [[one, two]] * CLIENTS, shares))
        elapsed = time.perf_counter() - start
    tally = sum((counts for counts, _ in results), Counter[str]())
    delays = [1000 * delay for _, own in results for delay in own]
    faults = {
        name: tally[name] for name in ("errors", "lost writes", "foreign results", "empty recalls")
    }
    print(f"{len(delays):,} requests, {tally['writes']:,} of them writes: {faults}")
    print(
        f"{len(delays) / elapsed:.0f} a second; median {median(delays):.0f} ms,"
        f" p95 {quantiles(delays, n=20)[-1]:.0f} ms"
    )
    return not any(faults.values())


def measure_recall(shared: Sandbox, local: Sandbox, url: str, memories: int) -> None:
    for box in (shared, local):
        folders = (box.repository(f"p{number}") for number in range(PROJECTS))
        box.load_copies(folders, Corpus(1).memories(memories // PROJECTS))
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")  # as autovacuum would have, in a database in use
    corpus = Corpus(1000)
    delays: dict[Path, list[float]] = {shared.home: [], local.home: []}
    for turn in range(6 * PROJECTS):
        prompt = corpus.prompt(12)
        for box in (shared, local):
            memory = Remnic.open(box.config).at(box.home / f"p{turn % PROJECTS}")
            start = time.perf_counter()
            if len(memory.recall(prompt)) < 5:
                raise SystemExit("A recall came back short.")
            if turn >= PROJECTS:  # the first visit to each project warms both stores
                delays[box.home].append(1000 * (time.perf_counter() - start))
    postgres, sqlite = (median(own) for own in delays.values())
    print(
        f"recall among {memories:,} memories in {PROJECTS} projects: PostgreSQL {postgres:.1f} ms"
        f" / SQLite {sqlite:.1f} ms = {postgres / sqlite:.2f} (at most 3)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="an empty PostgreSQL database with pgvector available")
    parser.add_argument("--model", type=Path, help=MODEL_HELP)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--memories", type=int, default=100_000)
    args = parser.parse_args()
    model = args.model or fetched_model()
    with (
        sandbox(model, store={"url": args.url, "projects": ["*"]}) as shared,
        sandbox(model) as local,
    ):
        is_sound = measure_load(shared, args.requests)
        if args.memories:
            measure_recall(shared, local, args.url, args.memories)
    raise SystemExit(not is_sound)


if __name__ == "__main__":
    main()
