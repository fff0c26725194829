"""Notice that a prompt asks for a review, and ask git which files it is about."""

import re
from collections.abc import Iterable
from contextlib import suppress

from remnic import git
from remnic.decoding import storable
from remnic.scope.checkout import Checkout
from remnic.text.terms import STOP_WORDS

_ASSESS = r"""
    (?:review\w*|audit|assess|inspect|critique|feedback|thoughts|wrong|explain|summari[sz]e|ptal
       |check(?!\s?(?:out|in)\b)|(?:look|go|walk)(?:\s\w\w)?\s(?:at|over|through)|what\schanged)
"""
# The noun must end its phrase: "the commit" is changes, and "the commit message" is not.
_CHANGES = rf"""
    (?:(?:this|these|that|my|our|the|last|\w+'s)\s(?:(?!to\s)[\w-]+\s){{0,2}})
    (?:diff|patch|changes|changeset|edits|pr|(?:pull|merge)\srequest|commits?|branch)
    (?=[^\w\s]|\s*$|\s(?:{"|".join(sorted(STOP_WORDS - {"of"}))}|safe|ready|break|changes)\b)
"""
_REQUEST = re.compile(
    rf"""
      \b{_ASSESS}\b[^.?!\n]{{0,40}}?\b(?:{_CHANGES}|pr\s\#?\d+)
    | ^(?:is|are|does|do|will)\s{_CHANGES}
    | (?:^/?|please\s)(?:code\s|re-|[\w-]+[:-])?review(?:\s(?:this|it|please))*\W*$ | ^/review\b
    | \bwhat\s(?:did|have)\s(?:i|we|you)\schanged?\W*$
    | (?:审查|评审).{{0,12}}(?:改动|修改|变更|提交|代码) | レビュー(?:して|を?お願い)
    """,
    re.VERBOSE | re.MULTILINE,
)
_DECLINED = re.compile(r"\b(?:no need|don't|do not)\b[^.,;?!\n]{0,100}")
_READ_CHARS = 1000


def asks_for_review(prompt: str) -> bool:
    """Tell whether the prompt asks to assess or explain a set of code changes now."""
    if len(prompt) > 2 * _READ_CHARS:
        prompt = f"{prompt[:_READ_CHARS]}\n{prompt[-_READ_CHARS:]}"
    words = re.sub(r"[^\S\n]+", " ", prompt.strip().lower().replace("\u2019", "'"))
    return bool(_REQUEST.search(_DECLINED.sub("", words)))


def files_under_review(checkout: Checkout) -> list[str]:
    """Return uncommitted changes and the branch's own; failing both, the last commit's files."""
    root = checkout.root
    files: list[str] = []
    # The files are a bias, so recall goes on without whatever git cannot say in time.
    with suppress(git.GitError):
        files += git.uncommitted_files(root)
    with suppress(git.GitError):
        if checkout.commit:
            files += _branch_files(checkout)
        if checkout.commit and not files:
            files = git.fields(
                root, "log", "-1", "--format=", "--diff-merges=first-parent", *_NAMES, "HEAD", "--"
            )
    return _unique(files)


_NAMES = ("--name-only", "--no-renames", "--no-relative", "-z")


def _branch_files(checkout: Checkout) -> list[str]:
    tips = git.branch_tips(checkout.root, checkout.default_branch)
    if checkout.branch == checkout.default_branch:
        tips = [tip for tip in tips if tip != checkout.commit]  # leaves what is not pushed yet
    base = git.ask(checkout.root, "merge-base", "HEAD", *tips) if tips else None
    return git.fields(checkout.root, "diff", *_NAMES, base, "HEAD", "--") if base else []


def _unique(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(storable, paths)))
