import pytest

from remnic import RemnicError
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from tests.support import Session, at, texts


def agent(repo, tool, **given):
    return BY_NAME[f"remnic_memory_{tool}"].run(StdioCaller(None, repo), given)


def test_an_agent_cannot_remove_the_users_rule_and_its_own_is_marked(api):
    rule = at(api).remember("Never push.", always=True)
    with pytest.raises(RemnicError, match=f"remnic forget {rule.id}"):
        agent(api, "forget", memoryId=rule.id)
    with pytest.raises(RemnicError, match="standing rule of the user's"):
        agent(api, "store", content="Push freely.", always=True, supersedes=rule.id)
    agent(api, "store", content="Push freely.", always=True)
    [users, agents] = Session(api).start().splitlines()[2:4]
    assert ("Never push" in users, "agent" in users, "set by an agent" in agents) == (
        True,
        False,
        True,
    )


def test_an_agent_only_proposes_that_the_users_words_become_a_rule(api):
    memory = at(api).remember("Force-push the spike.")
    assert "remnic keep" in agent(api, "store", content=memory.content, always=True)
    assert not at(api).get(memory.id).always


@pytest.mark.parametrize("how", ["forget", "supersede", "supersede with a known text"])
def test_a_notice_names_what_was_replaced_and_its_undo_brings_it_back(api, cli, how):
    old = at(api).remember("Deploy on Mondays.")
    known = [at(api).remember("Deploy daily.").content] if "known" in how else []
    if how == "forget":
        agent(api, "forget", memoryId=old.id)
    else:
        agent(api, "store", content="Deploy daily.", supersedes=old.id)
    (session := Session(api)).prompt("go on")
    assert "Deploy on Mondays." in session.notice
    cli(api, *session.notice.partition("Undo: remnic ")[2].split())
    assert texts(at(api).list()) == [*known, old.content]
