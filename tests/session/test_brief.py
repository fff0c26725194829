"""What a context opens with."""

import json

import pytest

from remnic.recall import block
from tests.support import Session, at, configure, ids_in, write, write_lines


def ranked(api, home, cli, *ranks):
    lines = [{"id": f"m{n}", "content": f"Lesson {n}.", "rank": n} for n in ranks]
    cli(api, "import", write_lines(home / "ranked.jsonl", lines))


def test_the_users_latest_leads_then_the_ranks_and_a_pin_holds_its_place(api, web, home, cli):
    ranked(api, home, cli, 3, 1, 2)
    own = at(api).remember("Said since.").id
    assert ids_in(Session(api).start()) == [own, "m1", "m2", "m3"]
    assert cli(api, "edit", "m3", "--rank", 1)["pinned"]
    assert ids_in(cli.text(api, "brief")) == ["m3", own, "m1", "m2"]
    assert "- [m1] Lesson 1.\n" in Session(api).start("compact")
    assert "The brief has 4 memories" in cli.text(api, "doctor")
    assert ids_in(Session(web, "other").start()) == []


def test_a_rank_is_exported_and_is_not_synced(api, home, cli):
    ranked(api, home, cli, 2)
    assert json.loads(cli.text(api, "export"))["rank"] == cli(api, "show", "m2")["rank"] == 2
    cli(api, "sync", home / "box")
    assert ["rank" in file.read_text() for file in (home / "box").iterdir()] == [False]


@pytest.mark.parametrize("words", ["Run the checks first. ", "移行の前に必ず検証を実行する。"])
def test_it_fits_its_budget_and_what_a_client_passes_on(api, cli, words):
    for number in range(120):
        at(api).remember(f"walrus_{number}x: {words * 5}", always=number < 30)
    Session(api, "past").turn(words * 40, "src/app.py", words * 90)
    opening, brief = Session(api).start(), cli(api, "brief")
    assert len(opening.encode()) <= block.MAX_BYTES
    assert brief["chars"] <= brief["budget"] == 4500
    assert {memory["id"] for memory in brief["memories"]} < set(ids_in(opening))
    left_out = next(m for m in at(api).list() if m.source == "user" and m.id not in opening)
    assert left_out.id in Session(api).prompt(f"what is {left_out.content.partition(':')[0]}?")


def test_a_budget_of_nothing_turns_it_off(api):
    at(api).remember("The office has a cat.")
    configure(recall__briefChars=0)
    assert ids_in(Session(api).start()) == []


def test_the_latest_pin_takes_the_place(api, cli):
    ids = [at(api).remember(text).id for text in ("Alpha ledger.", "Beta taxes.", "Gamma queue.")]
    for id_ in ids:
        cli(api, "edit", id_, "--rank", "1")
    assert [memory["id"] for memory in cli(api, "brief")["memories"]] == ids[::-1]


def test_what_was_imported_from_an_instruction_file_is_not_said_again(api, cli):
    write(api, {"CLAUDE.md": "# Project guide\n\n## Testing conventions\n\n- Use pytest.\n"})
    cli(api, "import", api / "CLAUDE.md")
    assert (len(at(api).list()), cli(api, "brief")["memories"]) == (1, [])
