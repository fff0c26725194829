import time

import pytest

from tests.support import (
    Session,
    commit,
    configure,
    git,
    write_lines,
)


@pytest.mark.parametrize("branch_scope", [False, True])
def test_where_work_stands_follows_a_rename(api, branch_scope):
    configure(codingMode__branchScope=branch_scope)
    git(api, "checkout", "-qb", "wip")
    Session(api).turn("Raise the zanzibar timeout", "src/app.py")
    git(api, "branch", "-m", "wip", "sam/timeout")
    time.sleep(1.1)
    git(api, "checkout", "-qb", "wip")
    Session(api, "reused").turn("Feed the quokka", "src/pay.py")
    git(api, "branch", "-m", "wip", "zoo")
    git(api, "checkout", "-q", "sam/timeout")
    told = Session(api, "b").start()
    assert ("zanzibar" in told, "quokka" in told) == (True, False)


def test_where_work_stands_follows_a_merge(api):
    git(api, "checkout", "-qb", "topic")
    Session(api).turn("Raise the zanzibar timeout", "src/app.py")
    commit(api)
    git(api, "checkout", "-q", "main")
    assert "zanzibar" not in Session(api, "b").start()
    git(api, "merge", "-q", "--no-ff", "-m", "Merge", "topic")
    assert "zanzibar" in Session(api, "c").start()


def test_the_opening_is_about_this_folder_and_this_person(api, cli, home):
    Session(api, "web").turn("Restyle the zanzibar cart", "apps/web/cart.ts")
    for number in range(3):
        Session(api, f"billing{number}").turn(f"Invoice step {number}", "apps/billing/pay.ts")
    for number in range(4):
        Session(api, f"job{number}").turn("Triage new tickets", "TRIAGE.md", f"Found {number}.")
    theirs = {"content": "Asked: quokka", "source": "session", "category": "work", "branch": "main"}
    cli(api, "import", write_lines(home / "t.jsonl", [theirs | {"author": "sam@example.com"}]))
    in_web, at_root = Session(api / "apps/web", "b").start(), Session(api, "c").start()
    assert ("zanzibar" in in_web, "Invoice" in in_web) == (True, False)
    assert ("step 2" in at_root, "Triage" in at_root, "quokka" in at_root) == (True, False, False)


def test_after_compaction_a_session_hears_of_its_own_work(api):
    for name in ("own", "second", "third"):
        Session(api, name).turn(f"Do the {name} task", f"{name}.py")
    told = Session(api, "own").start("compact")
    assert ("own task" in told, "second" in told, "third" in told) == (True, False, False)
