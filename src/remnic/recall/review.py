"""Notice that a prompt asks for a review, and ask git which files it is about."""

import re
from collections.abc import Iterable
from contextlib import suppress

from remnic import git
from remnic.decoding import storable
from remnic.scope.checkout import Checkout

_CHANGES = r"""
    (?:
        (?:this|these|those|that|my|our|your|his|her|their|the|\w+'s|last|latest|staged|unstaged
           |uncommitted|recent|current|local|pending)
        \s(?:(?!(?:of|for|to|in|on|and|with|about)\s)[\w'-]+\s){0,2}
        (?:diffs?|patch(?:es)?|changes?|changesets?|edits|prs?|mrs?|(?:pull|merge)\srequests?
           |commits?|branch|working\s(?:tree|copy))
      | (?:pr|mr|(?:pull|merge)\srequest)\s?[#!]?\d+
      | commit\s[0-9a-f]{7,40}
      | what\s(?:i|we|you)(?:'ve|\shave)?\s(?:just\s)?(?:changed|did|done|wrote|written|staged)
    )\b
    (?!\s(?:version|template|message|log|name|history|algorithm|tool|hook|button|view|page|format
           |status|number|title|label|prediction|protection|of\stwo|between\stwo)s?\b)
"""
_ASSESS = r"""
    (?:review(?:ing)?|critique|audit|assess|evaluate|inspect|proofread|examine|vet|ptal|feedback
       |(?:look|glance|go|read|walk|take|talk)(?:\s(?:me|us))?\s(?:over|at|through)|thoughts|opinion
       |check(?!\s?(?:out|in)\b)|summar(?:y|i[sz]e)|explain|describe|think\s(?:of|about)
       |(?:wrong|problems?|issues?|bugs?|risks?|risky|concerns?|mistakes?)\s(?:with|in|about)
       |what(?:'s|s|\sis|\shas)?\s(?:changed|in))\b
"""
_VERDICT = r"""
    (?:safe|ready|ok(?:ay)?|correct|good|fine|right|break|introduce
       |make\ssense
       |need\s(?:\w+\s){0,3}review)\b
"""
_REQUEST = re.compile(
    rf"""
      \b{_ASSESS}[^.?!\n]{{0,40}}?\b{_CHANGES}
    | \b(?:is|are|does|do|will|would|could|can)\s{_CHANGES}[^.?!\n]{{0,20}}?\b{_VERDICT}
    | \bwhat\s(?:does|do|did)\s{_CHANGES}\s(?:do|change)
    | (?:^|[.?!,]\s|\b(?:please|you|now|then|a|quick)\s)/?(?:code[\s-]|re-?|self-|security-)?review
      (?:\s(?:this|it|that|these|everything|again|please|changes|diff|pr
           |(?:my|this|the)\s(?:code|work)))*
      \s?(?:[.?!:,]|$)
    | ^/(?:[\w-]{{1,30}}[:-])?review\b | \bptal\b
    | \bwhat(?:'s|\shas|\shave|\sdid)?\s(?:(?:i|we|you)\s)?changed?
      (?:\s(?:here|so\sfar|today))?\s?(?:[.?!]|$)
    | (?:审查|评审|审核|检查).{{0,12}}(?:改动|修改|变更|提交|代码|pr) | レビュー(?:して|を?お願い)
    """,
    re.VERBOSE | re.MULTILINE,
)
_DECLINED = re.compile(
    r"\b(?:no need (?:to|for)|don't|do not|never|without|skip)\b[^.,;?!\n]{0,20}?"
    r"\b(?:review|check|look|explain|summar)[^.,;?!\n]{0,80}"
)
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
