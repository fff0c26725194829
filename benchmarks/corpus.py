"""Seeded, made-up memories, prompts and diffs, with a large vocabulary of uneven frequency."""

import itertools
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

NOUNS = """
    request cache queue session worker token index schema buffer socket thread cursor batch stream
    window header payload route record snapshot journal shard replica lease quota ticket bundle
    manifest channel frame packet segment sensor gauge sample trace layer tile sprite shader mesh
    texture glyph cluster volume mount partition certificate policy role tenant region zone bucket
    archive digest template widget panel dialog locale calendar schedule roster route waypoint
    parcel pallet depot carrier tariff recipe menu table guest booking cabin berth flight runway
    patient clinic dosage specimen assay genome protein lesson course grade playlist track album
    episode caption thumbnail avatar badge quest dungeon inventory weapon harvest orchard tractor
    turbine inverter battery meter valve pump boiler elevator antenna satellite orbit telescope
""".split()
ROLES = """
    handler parser loader writer scheduler resolver validator encoder decoder builder watcher
    importer exporter planner renderer collector dispatcher balancer migrator sampler
""".split()
VERBS = """
    flush drain rotate compress validate throttle reorder evict rebuild sign split merge pause
    resume replay truncate normalise encrypt prefetch reconcile publish acquire release
""".split()
SYSTEMS = "Postgres Redis Kafka SQLite nginx S3 gRPC Docker Terraform systemd Vault Envoy".split()
CLAIMS = [
    "The {a} {role} must {verb} each {b} before {system} sees it, or {name} returns stale data.",
    "{name} in {path} is not thread-safe; {verb} the {a} under the {b} lock.",
    "We chose {system} for the {a} {b} because the old {role} could not {verb} {n} items a second.",
    "Never {verb} a {a} from the {b} {role}: it deadlocks when {n} jobs run at once.",
    "{constant} is {n}. Raising it made the {a} {role} run out of memory on large {b} files.",
    "Tests of the {a} {role} need {system} running and fail with a {b} timeout otherwise.",
    "{path} is generated from the {a} schema, so edits to {name} are lost at the next build.",
    "Fixed a leak: {name} kept every {a} alive after the {b} {role} had finished with it.",
    "Since version {n} of {system}, a {a} without a {b} is rejected, so {verb} it first.",
    "Error E{n}7 from the {a} {role} means that the {b} has expired, not that {system} is down.",
]
ASIDES = [
    "It took two days to find, because the {c} logs looked normal.",
    "The {c} {role} depends on this order.",
    "See the note above {name} for the history.",
    "",
    "",
]
ASKS = [
    "why does the {a} {role} {verb} the same {b} twice after {system} restarts",
    "add a retry to {name} when the {a} {role} cannot {verb} a {b}",
    "the {a} {b} is slow in {system}, find out what the {role} does",
    "write a test showing that we {verb} every {a} before the {b} closes",
]


class Corpus:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._weights = list(itertools.accumulate(1 / (rank + 5) for rank in range(len(NOUNS))))

    def _slots(self) -> dict[str, Any]:
        pick = self._random.choice
        a, b, c = self._random.choices(NOUNS, cum_weights=self._weights, k=3)
        role, verb = pick(ROLES), pick(VERBS)
        return {
            "a": a,
            "b": b,
            "c": c,
            "role": role,
            "verb": verb,
            "system": pick(SYSTEMS),
            "n": self._random.randint(2, 900),
            "name": f"{verb}_{a}_{c}",
            "constant": f"MAX_{a}_{b}".upper(),
            "path": f"src/{a}/{role}.py",
        }

    def memories(self, count: int) -> Iterator[dict[str, Any]]:
        for number in range(count):
            slots = self._slots()
            text = f"{self._random.choice(CLAIMS)} {self._random.choice(ASIDES)}".format(**slots)
            created = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=5 * number)
            yield {
                "id": f"m{self._random.getrandbits(48):012x}",
                "content": text.strip(),
                "entityRefs": [slots["path"]],
                "createdAt": created.isoformat(),
            }

    def path(self) -> str:
        return str(self._slots()["path"])

    def prompt(self, words: int) -> str:
        text: list[str] = []
        while len(text) < words:
            text += (self._random.choice(ASKS).format(**self._slots()) + ".").split()
        return " ".join(text[:words])

    def diff(self, chars: int, hunks_per_file: int = 4) -> str:
        parts, size = ["Review this diff.\n\n"], 0
        while size < chars:
            path = self.path()
            parts.append(f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n")
            for _ in range(hunks_per_file):
                hunk = (
                    "@@ -{n},3 +{n},3 @@ def {name}(self, {a}):\n     {b} = self.{role}.get({a})\n"
                    "-    if {b}.size > {n}:\n+    if {b}.size > {constant}:\n"
                    "         {c}.{verb}({b})\n"
                )
                parts.append(hunk.format(**self._slots()))
                size += len(parts[-1]) + 100 // hunks_per_file
        return "".join(parts)[:chars]
