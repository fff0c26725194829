"""Know a secret again without keeping it.

A fingerprint is a length and two short checksums. Countless values share one, so it can tell that
a text repeats a secret and cannot tell what the secret is.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from remnic.patterns import regex

_PIECE = regex(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u9fff\uac00-\ud7af]+")
_MASK = regex(r"(\[masked:[a-z-]+\])")


class Fingerprint(NamedTuple):
    start: int
    length: int
    whole: int


def _checksum(text: str, bits: int) -> int:
    return zlib.crc32(text.lower().encode(errors="replace")) % (1 << bits)


def fingerprints_of(values: Iterable[str]) -> frozenset[Fingerprint]:
    found = set()
    for value in values:
        if pieces := list(_PIECE.finditer(value)):
            core = value[pieces[0].start() : pieces[-1].end()]
            found.add(Fingerprint(_checksum(pieces[0][0], 8), len(core), _checksum(core, 20)))
    return frozenset(found)


def without_fingerprinted(text: str, secrets: Collection[Fingerprint]) -> str:
    if not secrets:
        return text
    lengths = defaultdict(list)
    for secret in sorted(secrets, reverse=True):
        lengths[secret.start].append(secret.length)

    def masked(part: str) -> str:
        kept, done = list[str](), 0
        for piece in _PIECE.finditer(part):
            at, start = piece.start(), _checksum(piece[0], 8)
            for length in lengths.get(start, ()) if at >= done else ():
                if (start, length, _checksum(part[at : at + length], 20)) in secrets:
                    kept += part[done:at], "[masked:secret]"
                    done = at + length
                    break
        return "".join([*kept, part[done:]])

    return "".join(part if n % 2 else masked(part) for n, part in enumerate(_MASK.split(text)))
