"""Words that turn up in any conversation about any code.

Among a few dozen memories nearly every word is rare, so rarity alone would take these for topics.
"""

from remnic.text.terms import terms

_ENGLISH = """
    able actually add ahead already alright always another anything ask back bad begin better big
    bit bring call change come continue day different done easy end enough even ever every
    everything explain find fine first follow get give go going good got great happen hard help
    hold idea instead keep kind know last later least leave lgtm like line little long look lot
    made make many may maybe mean might move much must need never new next nice nope nothing old
    one open part people perfect place point possible problem proceed proper put question quick
    read ready really remove right run said say second see seem set short show simple since small
    something sorry sound start still stop sure take talk tell thing think three time today try
    turn two understand use wait want way week well without work write wrong yeah year yep yet
"""
_PROGRAMMING = """
    app argument bug check class clean code comment commit create delete diff edit error example
    file fix folder function implement issue list loop method module name number option patch
    project refactor rename repo repository result return review statement string support type
    update value variable
"""

EVERYDAY_TERMS = frozenset(terms(_ENGLISH + _PROGRAMMING))


def telling_terms(text: str) -> set[str]:
    """Return the terms that say what a text is about. "Yes, go ahead" has none."""
    return set(terms(text)) - EVERYDAY_TERMS
