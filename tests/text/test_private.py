import json

import pytest

from remnic.text.private import without_private
from tests.support import (
    Session,
    at,
    configure,
    files_holding,
    texts,
    write,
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


@pytest.mark.parametrize("suffix", ["jsonl", "md"])
def test_a_deliberate_save_loses_closed_tags_and_keeps_an_open_one(api, home, cli, suffix):
    given = ["Wrap secrets in a <private> tag.", "Ask ops<private> about zanzibar</private>."]
    lines = (json.dumps({"content": text}) if suffix == "jsonl" else f"- {text}" for text in given)
    write(home, {f"in.{suffix}": "\n".join(lines)})
    cli(api, "import", home / f"in.{suffix}")
    assert sorted(texts(at(api).list())) == ["Ask ops.", given[0]]
    assert at(api).remember("Or <private> alone.").content == "Or <private> alone."
    assert "never closed" in Session(api).prompt("remember that the code is <private>zanzibar")
    assert files_holding("zanzibar") == []
