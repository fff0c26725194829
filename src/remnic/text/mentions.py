"""Mentions such as `@src/pay.py`, for which a client attaches the file."""

from remnic.patterns import regex

_MENTION = regex(r"""(?<![\w@/])@(?:"([^"\n]{1,300})"|([^\s"'`()<>,;#]{1,300}))""")
_MOST = 300


def paths_mentioned(text: str) -> list[str]:
    return [quoted or bare.rstrip(".:!?") for quoted, bare in _MENTION.findall(text)[:_MOST]]
