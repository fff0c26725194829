"""Asked about past work, an answer comes with its session, its neighbours and what followed."""

from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from tests.transcripts import Claude

REASON = "Version five leaks sockets under load, as the heap dump of the gateway shows."


def past(api, cli):
    first = Claude(api, "first-session").turn("Why does the proxy grow?", answer=REASON)
    first.turn("Switch the walrus client to v6", "src/app.py", answer="Done. " + "More. " * 300)
    later = Claude(api, "later-session", 9)
    later.turn("Drop that dependency for plain urllib", "src/app.py", answer="Replaced it.")
    cli(api, "learn", "--sessions")
    return cli(api, "query", "walrus v6", "--limit", 1)


def test_the_turn_before_and_later_work_on_the_same_files_come_too(api, cli):
    found = past(api, cli)
    said = BY_NAME["remnic_recall"].run(StdioCaller(None, api), {"query": "walrus v6", "topK": 1})
    assert REASON in said
    assert REASON in found["related"][-1]["content"]
    said = cli.text(api, "query", "why did we switch the walrus client dependency?", "--limit", 1)
    assert "urllib" in said.partition("Switch the walrus")[2]


def test_a_note_leads_back_to_its_session(api, cli):
    [note] = past(api, cli)["results"]
    got = BY_NAME["remnic_memory_get"].run(StdioCaller(None, api), {"memoryId": note["id"]})
    for told in (cli.text(api, "show", note["id"]), got):
        assert ("claude --resume first-session" in told, "leaks sockets" in told) == (True, True)
    [session] = cli(api, "recent", "--session", "first")["sessions"]
    assert len(session["notes"]) == 2


def test_recent_fits_a_terminal(api, cli):
    past(api, cli)
    told = cli.text(api, "recent")
    assert max(map(len, told.splitlines())) <= 100
    assert (len(told) < 1000, "Done: Done" in told) == (True, False)
