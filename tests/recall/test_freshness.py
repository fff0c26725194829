import shutil

import pytest

from tests.support import Session, at, commit, git, ids_in, texts, write

FACT = "issue_refund in src/pay.py must stay idempotent, like OtherService."


@pytest.mark.parametrize(
    ("command", "stale", "ref"),
    [
        ("echo '# more' >> src/pay.py", False, "src/pay.py"),
        ("git mv src/pay.py src/billing.py", False, "src/billing.py"),
        (
            "git mv src lib; git commit -qm a; git mv lib/pay.py p.py; git commit -qm b",
            False,
            "p.py",
        ),
        ("mv src/pay.py src/billing.py; git add -A", False, "src/billing.py"),
        ("echo 'def issue_refund_later(): pass' > src/pay.py", True, "src/pay.py"),
        ("git rm -q src/pay.py", True, "src/pay.py"),
    ],
)
def test_what_makes_a_memory_stale(api, command, stale, ref):
    memory = at(api).remember(FACT)
    assert not at(api).recall("refund")[0].stale
    Session(api, "other").shell(command)
    [found] = at(api).recall("refund")
    assert (found.id, found.stale, found.entity_refs) == (memory.id, stale, (ref,))
    assert ids_in(Session(api).read(ref)) == [memory.id]


def test_stale_memories_are_marked_everywhere_and_rank_lower(api, cli):
    stale = at(api).remember(FACT)
    fresh = at(api).remember("A refund is idempotent.")
    assert at(api).recall("must issue_refund stay idempotent")[0] == stale
    write(api, {"src/pay.py": ""})
    assert at(api).recall("refund idempotent") == [fresh, stale]
    assert texts(cli(api, "list", "--stale")["memories"]) == [FACT]
    for told in (
        cli.text(api, "query", "refund"),
        cli.text(api, "show", stale.id),
        Session(api).prompt("must issue_refund stay idempotent"),
    ):
        assert "stale" in told
    assert stale.id not in Session(api, "b").start()


def test_a_file_on_another_branch_is_judged_where_one_stands(api):
    git(api, "checkout", "-qb", "topic")
    commit(api, {"new.py": "x = 1\n"})
    memory = at(api).remember("new.py is temporary.")
    git(api, "checkout", "-q", "main")
    assert at(api).get(memory.id).stale
    git(api, "checkout", "-q", "topic")
    assert not at(api).get(memory.id).stale


def test_a_ref_that_never_was_a_file_is_not_stale_and_a_folder_can_move(api):
    named = at(api).remember("Owned by finance.", refs=["billing-service"])
    folder = at(api).remember("All typed.", refs=["src/"])
    git(api, "mv", "src", "lib")
    assert not at(api).get(named.id).stale
    assert (at(api).get(folder.id).stale, at(api).get(folder.id).entity_refs) == (False, ("lib",))


def test_an_ignored_path_is_never_stale(api):
    commit(api, {".gitignore": "dist/\n", "dist/cli.js": "start_cli()"})
    at(api).remember("Run dist/cli.js, which calls start_cli().", refs=["dist"])
    shutil.rmtree(api / "dist")
    assert [memory.stale for memory in at(api).list()] == [False]
