"""Cues and standing rules, by every way in and out."""

import json

import pytest

from remnic import RemnicError
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from tests.support import Session, at, configure, files_holding, ids_in, write_lines

TEXT = "Time.timeScale 0 stops every coroutine."
CUES = ["pausing the game", "timer frozen in the menu"]


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request):
    if request.param == "postgres":
        request.getfixturevalue("team")


def store_tool(folder, **arguments):
    return BY_NAME["remnic_memory_store"].run(StdioCaller(None, folder), arguments)


@pytest.mark.parametrize("way", ["python", "remember", "edit", "tool", "import"])
def test_every_way_in_takes_cues_and_rules(api, home, cli, either_store, way):
    flags = ["--when", CUES[0], "--when", CUES[1], "--always"]
    fields = {"content": TEXT, "when": CUES, "always": True}
    {
        "python": lambda: at(api).remember(**fields),
        "remember": lambda: cli(api, "remember", TEXT, *flags),
        "edit": lambda: cli(api, "edit", at(api).remember(TEXT).id, *flags),
        "tool": lambda: store_tool(api, **fields),
        "import": lambda: cli(api, "import", write_lines(home / "in.jsonl", [fields])),
    }[way]()
    exported = json.loads(cli.text(api, "export"))
    assert (exported["format"], exported["when"], exported["always"]) == (1, CUES, True)
    assert at(api).recall("frozen menu")[0].content == TEXT
    cleared = cli(api, "edit", exported["id"], "--when", "", "--no-always")
    assert (cleared["when"], cleared["always"], at(api).recall("frozen menu")) == ([], False, [])


def test_a_cue_added_later_finds_by_meaning_and_is_not_shown(api, model, either_store):
    memory = at(api).remember(TEXT)
    assert Session(api, "before").prompt("add a pause screen for players") == ""
    assert "Already saved" in store_tool(api, content=TEXT, when=CUES)
    told = Session(api, "after").prompt("add a pause screen for players")
    assert (ids_in(told), "frozen" in told) == ([memory.id], False)


def test_cues_have_limits(api):
    with pytest.raises(RemnicError, match="5 cues"):
        at(api).remember(TEXT, when=[f"cue {n}" for n in range(6)])
    with pytest.raises(RemnicError, match="limit is 100"):
        at(api).remember(TEXT, when=["x" * 101])
    at(api).remember(TEXT, when=[f"cue {n}" for n in range(4)])
    assert "1 were left out" in store_tool(api, content=TEXT, when=CUES)


def test_a_cue_is_masked_and_purged(api, cli):
    token = "ghp_" + "a1B2" * 9
    memory = at(api).remember(TEXT, when=[f"zanzibar rejects {token}"])
    assert (memory.when, files_holding(token)) == (("zanzibar rejects [masked:github-token]",), [])
    cli(api, "forget", memory.id, "--purge")
    assert files_holding("zanzibar") == []


def test_rules_open_every_context_and_only_here(api, web, either_store):
    rule = at(api).remember("Never push.", always=True).id
    configure(recall__budgetChars=0)
    session = Session(api)
    assert ids_in(session.start()) == ids_in(session.start("compact")) == [rule]
    assert ids_in(session.send("SubagentStart", agent_id="helper")) == [rule]
    assert session.start("resume") == ""
    assert ids_in(Session(web, "other").start()) == []


def test_rules_past_their_budget_are_recalled_and_named(api, cli):
    late = at(api).remember("Run walrus_lint before finishing. " + "Really. " * 30, always=True).id
    fits = at(api).remember("Never push.", always=True).id
    configure(recall__rulesBudgetChars=250, recall__briefChars=0)
    session = Session(api)
    assert ids_in(session.start()) == [fits]
    assert ids_in(session.prompt("what is walrus_lint?")) == [late]
    assert late in cli.text(api, "doctor")


def test_an_agents_global_rule_waits_for_the_user(api, web, cli):
    said = store_tool(
        api, content="Answer briefly.", always=True, scope="global", category="preference"
    )
    [memory] = at(web).list()
    assert f"remnic keep {memory.id}" in said
    assert "Standing rules" not in Session(web).start()
    assert cli(web, "keep", memory.id)["always"]
    assert "Standing rules" in Session(web, "later").start()


def test_a_missed_opening_comes_with_the_next_prompt(api, monkeypatch):
    rule = at(api).remember("Never push.", always=True).id
    session = Session(api)
    with monkeypatch.context() as late:
        late.setattr("remnic.deadline.left", lambda at_most=0: at_most)
        assert session.start() == ""
    assert ids_in(session.prompt("hello there")) == [rule]
    assert session.prompt("hello again") == Session(api, "never started").prompt("hello") == ""
