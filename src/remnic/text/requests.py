"""Recognise a prompt that opens by asking for something to be remembered."""

import re

from remnic.patterns import regex
from remnic.text.private import without_private

NOT_SAVED = "Remnic could not save what the user asked it to remember; tell the user."

_REQUEST = regex(
    r"""
    (?:please,?\s)?
    (?:remember(?:(?:\s(?:this|that))?(?:\sfor\s(?:later|next\stime|the\sfuture))?\s?:
                 |,?\sthat\b(?:\sfor\s(?:later|next\stime|the\sfuture)\W*$)?,?)
       |请?记住[:\uff1a,\uff0c]|覚えて(?:おいて)?(?:ください)?[:\uff1a])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK_BREAK = regex(r"\n\s*\n|\n(?=\s*(?:```\w|>|diff --git |Traceback ))")
_LIST_ITEM = regex(r"^[ \t]*(?:[-*•]|\d{1,2}[.)]) ", re.MULTILINE)
_QUESTION = regex(r"(?:[^.!?\n\u3002\uff1f]|[.!?](?=\S))*+[?\uff1f]")
_SHORTEST_FACT = 5


def fact_to_remember(prompt: str) -> str | None:
    """Return what follows the phrase, to the end of its paragraph or list."""
    prompt = prompt.lstrip("\ufeff").strip().replace("\r\n", "\n")
    if not (request := _REQUEST.match(prompt)):
        return None
    fact, *later = _BLOCK_BREAK.split(prompt[request.end() :].strip())
    for block in later:
        goes_on = _LIST_ITEM.match(block) and _LIST_ITEM.search(fact)
        if not (goes_on or fact.rstrip().endswith(":")):
            break
        fact = f"{fact.rstrip()}\n{block}"
    is_fact = len(fact.strip()) >= _SHORTEST_FACT and not _QUESTION.match(fact)
    return fact.strip() if is_fact else None


def is_all_private(prompt: str) -> bool:
    """Tell whether nothing is left to be asked, or remembered, outside its `<private>` tags."""
    left = without_private(prompt)
    return left != prompt and not _REQUEST.sub("", left.strip(), 1).strip(" .")
