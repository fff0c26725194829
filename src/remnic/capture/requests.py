"""Recognise a prompt that plainly asks for something to be remembered."""

import re

_REQUEST = re.compile(
    r"""
    (?:[^\n:"“`>]{1,120}?[.!?]\ )??  # a sentence before it, but none that leads into a quote
    (?:(?:please|also|and|oh|ok|okay|btw|thanks|just|always|from\snow\son)[,\s]{1,2}){0,3}
    (?:remember(?:\sthis|\sfor\s(?:later|next\stime|the\sfuture))?(?:\s?:|,?\s(?P<that>that)\b[:,]?)
       |请?记住[:\uff1a,\uff0c]|覚えて(?:おいて)?(?:ください)?[:\uff1a])
    \s*(?P<fact>.+)
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_REMINISCENCE = re.compile(
    r"(?!(?:the|an?|our|my|this|every|each|any|next|no)\s)"
    r"(?:\w+\s){0,2}?(?:time|day|bug|issue|error|problem|thing|one|test|script)"
    r"\s(?:we|i|you|from|when|where|last|yesterday)\b",
    re.IGNORECASE,
)
_NEXT_TASK = re.compile(
    r"(?<=[.!])\s+(?:now|anyway|(?:can|could|will|would) you|let's)\b", re.IGNORECASE
)
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n\s*(?:```|>|diff --git |Traceback )")
_NEW_LINE_OF_THOUGHT = re.compile(r"(?<![:,])\n(?=[A-Z])")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff1f])")
_LONGEST_FACT = 1000


def fact_to_remember(prompt: str) -> str | None:
    """Return the fact, if the prompt's first line asks for it. Later lines may be pasted text."""
    opening = prompt[: 3 * _LONGEST_FACT].lstrip("\ufeff").strip().replace("\r\n", "\n")
    if not (request := _REQUEST.fullmatch(_PARAGRAPH_END.split(opening)[0])):
        return None
    fact = request["fact"]
    if len(fact) > _LONGEST_FACT or (request["that"] and _REMINISCENCE.match(fact)):
        return None
    fact = _NEXT_TASK.split(_NEW_LINE_OF_THOUGHT.split(fact)[0])[0].strip()
    for sentence in _SENTENCE_END.split(fact):
        if sentence.endswith(("?", "\uff1f")):
            fact = fact[: fact.rindex(sentence)].strip()
            break
    return fact if len(fact) >= 5 and not fact.endswith(":") else None
