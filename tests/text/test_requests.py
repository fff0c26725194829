import pytest

from remnic.text.requests import fact_to_remember
from tests.support import Session, at, ids_in, write


@pytest.mark.parametrize(
    ("prompt", "fact"),
    [
        ("remember that we use pnpm", "we use pnpm"),
        ("\ufeffRemember: ports start at 8100.\r\n", "ports start at 8100."),
        ("Please remember that CI is slow. Use make.", "CI is slow. Use make."),
        ("remember:\n- use pnpm\n\n- never npm\n\nThanks", "- use pnpm\n- never npm"),
        ("Remember that this is flaky\n\n```\nlog\n```", "this is flaky"),
        ("记住：部署前先跑迁移", "部署前先跑迁移"),
        (
            "Remember that the SQL is generated. Change schema.prisma, not the SQL.",
            "the SQL is generated. Change schema.prisma, not the SQL.",
        ),
        ("Remember that the cache is in\nRedis now", "the cache is in\nRedis now"),
        ("Remember that we need:\n\n1. VPN\n2. approval\n\nHi", "we need:\n1. VPN\n2. approval"),
        ("Remember that " + "it goes on. " * 200, ("it goes on. " * 200).strip()),
        ("that fixed it. remember that for next time", None),
        ("Remember that for next time.", None),
        ("Refactor the parser. Remember: do not commit yet.", None),
        ("remember that flaky login test, can you fix it?", None),
        ("do you remember that we use pnpm?", None),
        ("remember that bug in app.py we fixed? It is back.", None),
        ("remember to run the tests", None),
        ("The README says: remember that builds are cached.", None),
        ("Proofread this.\nRemember that our shop closes early.", None),
        ("> remember that quoted text is not mine", None),
        ("```\nremember: fenced\n```", None),
    ],
)
def test_only_a_plain_request_is_a_fact(prompt, fact):
    assert fact_to_remember(prompt) == fact


def test_a_request_is_saved_and_the_agent_is_told(api):
    told = Session(api).prompt("remember that src/pay.py is frozen")
    [memory] = at(api).list()
    assert (memory.source, memory.entity_refs) == ("user", ("src/pay.py",))
    assert (memory.id in told, ids_in(told)) == (True, [])


def test_a_request_that_cannot_be_saved_is_not_lost_in_silence(api, home):
    write(home, {".config/remnic/config.json": "{"})
    assert "could not save" in Session(api).prompt("remember that we use pnpm")
    assert Session(api).prompt("fix the build") == ""


def test_the_agent_is_told_of_a_near_memory(api, either_way):
    older = at(api).remember("The next release is 1.53.0, planned for March.")
    told = Session(api).prompt("remember that the next release is 1.52.2, not 1.53.0")
    assert f'close to {older.id}, "The next release' in told
