import time

import pytest

from remnic import RemnicError
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from tests.support import (
    Session,
    at,
    configure,
    git,
    ids_in,
    texts,
    write,
)


def test_a_store_call_follows_its_session_into_a_worktree(api, home):
    configure(codingMode__branchScope=True)
    Session(api).prompt("Try it in a worktree")
    git(api, "worktree", "add", "-qb", "side", home / "side")
    Session(home / "side").tool("EnterWorktree", {})
    store = BY_NAME["remnic_memory_store"].run
    with pytest.raises(RemnicError, match="cwd"):
        store(StdioCaller(None, api), {"content": "Whose?"})
    store(StdioCaller(None, api, session="session"), {"content": "Of the side."})
    assert (texts(at(api).list()), texts(at(home / "side").list())) == ([], ["Of the side."])


def test_a_command_is_read_from_the_folder_that_it_began_in(api):
    memory = at(api).remember("Frozen.", refs=["src/pay.py"])
    Session(api).prompt("Look around")
    assert ids_in(Session(api / "src").tool("Bash", {"command": "cd src && cat pay.py"})) == [
        memory.id
    ]
    time.sleep(0.02)
    write(api, {"src/app.py": "changed"})
    Session(api).tool("Bash", {"command": "cd .. && sed -i s/30/60/ src/app.py"})
    Session(api).stop()
    assert [m.entity_refs for m in at(api).list() if m != memory] == [("src/app.py",)]


def test_a_fork_is_shown_nothing_twice(api):
    at(api).remember("The walrus_cache is shared.")
    assert ids_in(Session(api).start())
    assert Session(api, "fork").start("fork") + Session(api, "fork").prompt("walrus_cache") == ""
