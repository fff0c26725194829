"""Notice wording with which people state something for good. Whether they did is a model's call.

`benchmarks/nudge.py` measures it.
"""

import re

from remnic.patterns import regex
from remnic.text.requests import fact_to_remember

NUDGE = (
    "If this prompt states something that should hold in later sessions (a rule, preference,"
    " decision or correction), save it with remnic_memory_store, with cues in `when`; if it is"
    " meant for all the user's repositories, with scope global. Otherwise ignore this line."
)

_SPACED = """
    always, never, ever, from now on, going forward, in future, in the future, next time,
    every time, each, whenever, as a rule, in general, by default, remember, keep in mind,
    note that, for the record, fyi, convention, prefer, preferred, must, mustn't, do not, don't,
    dont, stop using, no longer, avoid, instead, rather, should be, should not, shouldn't,
    should only, should use, make sure, we use, we want, we decided, we are using, we're using,
    i use, i told you, only use, just use, all my, our,
    immer, nie, niemals, ab jetzt, ab sofort, künftig, statt, merk dir, merke dir, denk daran,
    siempre, nunca, jamás, recuerda, a partir de ahora, en vez de, en lugar de,
    toujours, jamais, désormais, dorénavant, souviens-toi, retiens, au lieu de,
    sempre, lembre, de agora em diante, ricorda, d'ora in poi, altijd, nooit, zawsze, nigdy,
    всегда, никогда, запомни, впредь, отныне, вместо, завжди, ніколи
"""
_UNSPACED = """
    不要 不能 必须 永远 总是 始终 一律 以后 今后 统一 而不是 记住 禁止 不需要 应该 请使用 注意
    必ず 常に 今後 絶対 ないで ではなく 覚えて 항상 절대 앞으로 기억해 반드시
"""
_WORDING = regex(
    rf"\b(?:{'|'.join(phrase.strip() for phrase in _SPACED.split(','))})\b"
    rf"|{'|'.join(_UNSPACED.split())}"
)
_PASTED = regex(r"```.*?(?:```|\Z)|^[>+].*?$", re.DOTALL | re.MULTILINE)
_READ_AT_EACH_END = 600


def may_be_lasting(words: str) -> bool:
    typed = _PASTED.sub("", words[:100_000]).lower().replace("\u2019", "'")
    return any(map(_WORDING.search, (typed[:_READ_AT_EACH_END], typed[-_READ_AT_EACH_END:])))


def states_a_rule(words: str) -> bool:
    """Tell whether they deserve a note, whatever the answer. A "remember that" is saved already."""
    return may_be_lasting(words) and not (words.rstrip().endswith("?") or fact_to_remember(words))
