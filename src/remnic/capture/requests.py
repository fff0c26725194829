"""Recognise a prompt that plainly asks for something to be remembered."""

import re
from itertools import pairwise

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
    r"(?:\w+\s){0,2}?(?:time|day|bug|issue|error|problem|thing|one|test|script"
    r"|pr|commit|branch|change|fix|function|file|feature|ticket|migration|crash|outage)"
    r"\s(?:we|i|you|from|when|where|last|yesterday)\b",
    re.IGNORECASE,
)
# A rule may be an imperative too, but it says when it holds.
_NEXT_TASK = re.compile(
    r"""
      (?<=[.!])\s+(?:now|anyway|(?:can|could|will|would)\ you|let's)\b
    | (?<=[.!])\s+(?:(?:please|so|next,?)\ )?
      (?:fix|add|implement|refactor|write|create|update|remove|delete|rename|review|revert|change
         |find|show|explain|go\ ahead|continue)\b
      (?![^\n]{0,200}\b(?:always|never|when|whenever|before|after|every|each|any|first|if|instead)\b)
    | ,\s+(?:(?:so|and)\ )?(?:can|could|will|would)\ you\b(?![^\n]{0,200}\bit\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_GAP_BEFORE_LIST = re.compile(r"(?<=:)[ \t]*+\n\s*\n(?=[ \t]*(?:[-*•]|\d{1,2}[.)]) )")
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n\s*(?:```|>|diff --git |Traceback )")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff1f])")
_LEADING_WORDS = frozenset(
    "a an and are as at be by for from in is not of on or our the to use uses via with".split()
)
_LONGEST_FACT = 1000


def fact_to_remember(prompt: str) -> str | None:
    """Return the fact, if the prompt's first line asks for it. Later lines may be pasted text."""
    opening = prompt[: 3 * _LONGEST_FACT].lstrip("\ufeff").strip().replace("\r\n", "\n")
    paragraph = _PARAGRAPH_END.split(_GAP_BEFORE_LIST.sub("\n", opening))[0]
    if not (request := _REQUEST.fullmatch(paragraph)):
        return None
    fact = request["fact"]
    if len(fact) > _LONGEST_FACT or (request["that"] and _REMINISCENCE.match(fact)):
        return None
    fact = _NEXT_TASK.split(_first_thought(fact))[0].strip()
    for sentence in _SENTENCE_END.split(fact):
        if sentence.endswith(("?", "\uff1f")):
            fact = fact[: fact.rindex(sentence)].strip()
            break
    return fact if len(fact) >= 5 and not fact.endswith(":") else None


def _first_thought(text: str) -> str:
    """Cut at a line that starts a new sentence. After a colon, the lines are a list."""
    lines = text.split("\n")
    for at, (line, following) in enumerate(pairwise(map(str.rstrip, lines)), 1):
        if line.endswith(":"):
            break
        is_unfinished = line.endswith(",") or line.rpartition(" ")[2] in _LEADING_WORDS
        if following[:1].isupper() and not is_unfinished:
            return "\n".join(lines[:at])
    return text
