import pytest

from remnic.text.private import without_private
from tests.support import (
    Session,
    at,
    configure,
    files_holding,
    texts,
)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a  c  f"),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ("a <private>never closed", "a "),
        ("the `<private>` tag", "the `<private>` tag"),
    ],
)
def test_private_text_goes(text, kept):
    assert without_private(text) == kept


def test_private_text_reaches_no_file(api):
    configure(distill__enabled=True)
    session = Session(api)
    session.turn("Fix login <private>zanzibar</private>", "src/app.py", "<private>zanzibar")
    session.prompt("remember that ports start at 8100 <private>zanzibar</private>")
    session.turn("<private>zanzibar</private>", "src/pay.py", "Renamed it to zanzibar.")
    at(api).remember("Ask ops <private>zanzibar</private>")
    assert texts(at(api).list()) == ["Ask ops", "ports start at 8100", "Asked: Fix login."]
    assert files_holding("zanzibar") == []
