"""Cursor's `.mdc` rules: Markdown, with front matter that says when they apply."""

import re
from collections.abc import Iterator

from remnic.transfer.front_matter import Document
from remnic.transfer.lines import Incoming
from remnic.transfer.markdown import passages_in

_GLOB = re.compile(r"(?:\{[^{}]*\}|[^\s,\[\]\"'])+")
_BEFORE_A_WILDCARD = re.compile(r"[^*?{]*$|[^*?{]*/|")


def rules_in(document: Document) -> Iterator[Incoming]:
    always = document.text("alwaysapply").lower() == "true"
    given = document.fields.get("globs")
    written = (
        item for item in (given if isinstance(given, list) else [given]) if isinstance(item, str)
    )
    globs = [] if always else [glob for item in written for glob in _GLOB.findall(item)]
    refs = [found[0] for glob in globs if (found := _BEFORE_A_WILDCARD.match(glob)) and found[0]]
    # A ref cannot say "*.tsx", and without its condition a rule would claim too much.
    condition = ", ".join(globs) or ("" if always else " ".join(document.cues()).rstrip("."))
    limit = condition and f" (For: {condition}.)"
    for where, line in passages_in(
        document, always=always, when=document.cues(), entityRefs=refs, category="convention"
    ):
        yield Incoming(where, line.model_copy(update={"content": line.content + limit}))
