import json
import time

import pytest

from tests.support import (
    Session,
    configure,
    git,
)

EDIT = "echo x >> src/app.py"


SAVE = "git commit -qam Edit"


@pytest.mark.parametrize(
    ("commands", "branch"),
    [
        (["git checkout -qb new", EDIT], "new"),
        (["python3 -V", "git checkout -q spike", EDIT], "spike"),
        ([f"git checkout -q spike && {EDIT}"], "spike"),
        ([f"git checkout -q spike && {EDIT} && {SAVE} && git checkout -q main"], "spike"),
        (["git switch -q spike", EDIT, f"{SAVE}; git switch -q main; git merge -q spike"], "spike"),
        (["git switch -q spike", EDIT, "git switch -qc fork", SAVE], "fork"),
        (["git switch -q spike", EDIT, "git branch -m renamed"], "renamed"),
        (["git worktree add -q ../side spike", f"cd ../side && {EDIT}"], "spike"),
        (["git switch -q spike", f"{EDIT}; {SAVE}", "git switch -q other", EDIT], None),
        (["git checkout -q --detach", EDIT], None),
        (["git switch -q spike", EDIT, f"{SAVE}; git branch -m new; git switch -q main"], "new"),
        (["git switch -q spike", EDIT, SAVE, "git branch -m new", "git switch -q main"], "new"),
    ],
)
def test_a_note_is_on_the_branch_that_has_the_work(api, cli, commands, branch):
    configure(codingMode__branchScope=True)
    for name in ("spike", "other"):
        git(api, "branch", name)
    session = Session(api)
    session.prompt("Tune the walrus_cache")
    time.sleep(0.02)  # file times are coarser than the clock
    for command in commands:
        session.shell(command)
    session.stop()
    notes = map(json.loads, cli.text(api, "export").splitlines())
    assert [note["scopeBranch"] for note in notes] == ([branch] if branch else [])
