"""Resolve SSH host aliases.

`ssh -G` would do it, but it runs the file's `Match exec` commands and may ask DNS, on every prompt.
"""

import glob
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from remnic.decoding import text_of
from remnic.patterns import regex

_SETTING = regex(r"\s*(\w+)[\s=]+([^#]*)")
_DEEPEST_INCLUDE = 8


def real_host(alias: str, on_read: Callable[[Path], None]) -> str:
    """Return the first HostName that ~/.ssh/config gives `alias`, or the alias itself."""
    names = _host_names(Path.home() / ".ssh/config", alias.lower(), on_read, 0)
    host = next(names, alias).replace("%h", alias)
    # Tunnels to different servers all end at this machine, and must not become one host.
    return alias if host in ("localhost", "::1") or host.startswith("127.") else host


def _host_names(
    path: Path, alias: str, on_read: Callable[[Path], None], depth: int
) -> Iterator[str]:
    on_read(path)
    if not path.is_file():
        return
    applies = True
    for line in text_of(path.read_bytes()).splitlines():
        if not (setting := _SETTING.match(line)):
            continue
        keyword = setting[1].lower()
        values = [a or b for a, b in re.findall(r'"([^"]*)"|(\S+)', setting[2])]
        if keyword == "host":
            applies = _matches(alias, values)
        elif keyword == "match":
            by_name = len(values) == 2 and values[0].lower() in ("host", "originalhost")
            applies = values == ["all"] or (by_name and _matches(alias, values[1].split(",")))
        elif applies and keyword == "hostname":
            yield from values[:1]
        elif applies and keyword == "include" and depth < _DEEPEST_INCLUDE:
            for value in values:
                pattern = Path.home() / ".ssh" / os.path.expanduser(value)
                on_read(pattern.parent)
                for included in sorted(glob.glob(str(pattern))):
                    yield from _host_names(Path(included), alias, on_read, depth + 1)


def _matches(alias: str, patterns: list[str]) -> bool:
    matching = [p for p in patterns if fnmatchcase(alias, p.lower().removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
