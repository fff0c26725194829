"""Guess from a shell command which files it shows, and where it may have written."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_READERS = frozenset("awk bat cat grep head less more nl rg sed tac tail type".split())
_HARMLESS = _READERS | frozenset(
    "basename cut date diff dirname du echo fd file find jq ls printf pwd realpath sort stat test "
    "tr tree true uniq wc which".split()
)
# These change no file, or only bring in work that was done elsewhere.
_HARMLESS_GIT = frozenset(
    "add blame branch checkout diff fetch grep log ls-files pull push remote rev-parse show stash "
    "status switch".split()
)
_WRITING_FLAG = re.compile(r"-[A-Za-z]*i.*|--in-place.*|-delete|-exec")
_HERE_DOCUMENT = re.compile(
    r"(<<-?\s?['\"]?(\w{1,40})['\"]?[^\n]*)\n.*?(?:\n\s*\2$|\Z)", re.S | re.M
)
_PUNCTUATION = "();<>|&\n"
_LONGEST_COMMAND = 20_000
_MOST_WORDS = 200


@dataclass
class ShellEffects:
    read: list[Path] = field(default_factory=list)
    maybe_written: list[Path] = field(default_factory=list)
    """The folders that writing commands ran in, and the paths that they named."""
    last_folder: Path | None = None


def shell_effects(command: str, folder: Path) -> ShellEffects:
    effects = ShellEffects()
    for words, targets in _simple_commands(command[:_LONGEST_COMMAND]):
        while words and re.match(r"\w+=|(?:sudo|env|time|xargs|do|then)$", words[0]):
            words.pop(0)
        program, *arguments = [os.path.basename(words[0]), *words[1:]] if words else ["true"]
        paths = [folder / os.path.expanduser(word) for word in arguments if word[:1] != "-"]
        if program in ("cd", "pushd"):
            folder = paths[0] if paths else Path.home()
            continue
        effects.maybe_written += (folder / os.path.expanduser(target) for target in targets)
        if program in ("bash", "sh", "zsh") and len(arguments) == 2 and arguments[0][-1:] == "c":
            inner = shell_effects(arguments[1], folder)
            effects.read += inner.read
            effects.maybe_written += inner.maybe_written
            continue
        if program in _READERS:
            effects.read += filter(os.path.isfile, paths)
        if program == "git" and arguments[:1] == ["-C"] and paths:
            effects.last_folder = paths[0]
        if _may_write(program, arguments):
            effects.maybe_written += [folder, *paths]
    effects.last_folder = effects.last_folder or folder
    return effects


def _may_write(program: str, arguments: list[str]) -> bool:
    if program == "git":
        words = [word for word in arguments[2 * (arguments[:1] == ["-C"]) :] if word[:1] != "-"]
        return bool(words) and words[0] not in _HARMLESS_GIT
    if program in ("sed", "awk", "find"):
        return any(_WRITING_FLAG.fullmatch(word) and word != "-iname" for word in arguments)
    return program not in _HARMLESS


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each command's words, and the files that its output is redirected to."""
    lexer = shlex.shlex(
        _HERE_DOCUMENT.sub(r"\1", command), posix=True, punctuation_chars=_PUNCTUATION
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens: list[str] = []
    with suppress(ValueError):  # an open quote: use what came before it
        for token in lexer:
            tokens.append(token)  # noqa: PERF402
    words: list[str] = []
    targets: list[str] = []
    for previous, token in zip(["", *tokens], [*tokens[:_MOST_WORDS], ";"], strict=False):
        if token and not token.strip(_PUNCTUATION):
            if not token.strip("&").startswith((">", "<")):
                yield words, targets
                words, targets = [], []
        elif previous in (">", ">>", "&>", ">|"):
            targets += [token] * (not token.startswith("/dev/"))
        elif previous not in (">&", "<<") and "\0" not in token:
            words.append(token)
