import json

import pytest

from remnic import RemnicError
from remnic.memory import GLOBAL
from remnic.workspace import open_workspace
from remnic.writing import editing
from tests.support import (
    Session,
    at,
    commit,
    files_holding,
    run_remnic,
    texts,
)


def test_a_purge_names_the_note_that_quotes_a_part(api, cli):
    words = " ".join(f"zanzibar{number}" for number in range(60))
    memory = at(api).remember(words)
    Session(api).turn(f"Apply this: {words}", "src/app.py")
    [note] = (m for m in at(api).list() if m != memory)
    assert note.id in cli.text(api, "forget", memory.id, "--purge")


def test_a_projects_purge_leaves_no_name_and_spares_other_turns(api, web, cli):
    commit(api, {"zanzibar.py": ""})
    at(api).remember("Mind it.", refs=["zanzibar.py"])
    assert Session(api, "reader").read("zanzibar.py")
    other = Session(web, "other")
    other.prompt("Change the port")
    other.edit("src/app.py")
    cli(web, "projects", "purge", "github.com/acme/api", "--yes")
    assert files_holding("zanzibar") == files_holding(str(api)) == []
    other.stop()
    assert texts(at(web).list()) == ["Asked: Change the port. Done: Done."]


def test_what_was_purged_stays_gone(api, cli):
    commit(
        api, {"a": ""}, "Lock refunds\n\nThe gateway resends callbacks, so some were paid twice."
    )
    cli(api, "learn")
    workspace = open_workspace(None, api)
    store, memory = workspace.find(at(api).list()[0].id)
    cli(api, "forget", memory.id, "--purge")
    with pytest.raises(RemnicError, match="not found"):
        editing.move(workspace, store, memory, GLOBAL)
    assert (cli(api, "learn")["learned"], at(api).list()) == (0, [])


def test_a_purge_leaves_no_trace_while_the_daemon_runs(api, cli, model):
    assert json.loads(run_remnic("daemon", "start", "--json").stdout)["running"]
    Session(api).prompt("remember that the zanzibar launch is in May. " + "Really. " * 100)
    [memory] = at(api).list()
    cli(api, "edit", memory.id, "The zanzibar launch is in June. " + "Truly. " * 2000)
    assert Session(api, "later").prompt("when is the zanzibar launch?")
    assert files_holding("zanzibar")
    assert cli(api, "forget", memory.id, "--purge") == {"purged": 1, "remains": []}
    assert files_holding("zanzibar") == []
