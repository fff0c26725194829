"""SQLite's write-ahead log needs memory that all its users share, and a network's hosts do not."""

import os
from functools import cache
from pathlib import Path

from remnic.patterns import regex

MOUNTS = Path("/proc/self/mounts")
_ON_A_NETWORK = regex(r"nfs.*|cifs|smb.*|9p|afs|ceph|lustre|gpfs|beegfs|virtiofs|fuse.+")


@cache
def journal_mode_for(folder: Path) -> str:
    real, kinds = Path(os.path.realpath(folder)), {}
    for line in os.fsdecode(MOUNTS.read_bytes()).splitlines() if MOUNTS.exists() else ():
        _, point, kind, *_ = line.split()
        kinds[Path(point.replace("\\040", " "))] = kind
    kind = next((kinds[parent] for parent in (real, *real.parents) if parent in kinds), "")
    return "delete" if _ON_A_NETWORK.fullmatch(kind) else "wal"
