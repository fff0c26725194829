"""No leak between branches, no trace after a purge, and no write lost in silence."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import apsw
import pytest

from remnic import RemnicError, deadline
from remnic.hooks.handler import Request, respond
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from remnic.memory import GLOBAL
from remnic.store import routing
from remnic.workspace import open_workspace
from remnic.writing import editing
from tests.support import (
    BIN,
    DATA,
    Session,
    at,
    commit,
    configure,
    context_of,
    data_folder,
    eventually,
    files_holding,
    git,
    ids_in,
    need,
    recorded,
    run_remnic,
    texts,
    write,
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


@contextmanager
def held(name):
    connection = apsw.Connection(str(data_folder() / name))
    connection.execute("BEGIN IMMEDIATE")
    yield
    connection.close()


def test_a_busy_store_is_reported_and_recall_goes_on(api, cli):
    known = at(api).remember("The walrus_cache is shared.")
    with held("remnic.db"), deadline.within(2):
        told = Session(api).prompt("remember that the walrus_cache is slow")
    assert ("could not save" in told, ids_in(told)) == (True, [known.id])
    assert "held by another process" in cli.fails(api, "doctor")


def test_a_note_that_met_a_busy_store_is_saved_afterwards(api):
    at(api).remember("Known.")
    Session(api).prompt("Tune it")
    Session(api).edit("src/app.py")
    stop = {"hook_event_name": "Stop", "session_id": "session", "cwd": str(api)}
    with held("remnic.db"), deadline.within(2):
        response = respond(Request("claude-code", None, json.dumps(stop).encode()))
    response.chore()
    assert len(at(api).list()) == 2


def test_a_broken_session_file_costs_neither_a_save_nor_an_answer(api):
    known = at(api).remember("The walrus_cache is shared.")
    (data_folder() / "sessions.db").mkdir()
    told = Session(api).prompt("remember that the walrus_cache is slow")
    assert ("Remnic saved this" in told, known.id in told) == (True, True)


def test_a_hook_that_runs_out_of_time_says_so(api, cli):
    at(api).remember("Known.")
    code = (
        "import time, _socket; del _socket.AF_UNIX;"
        " from remnic.hooks import entry, fallback, handler;"
        " handler.respond = lambda _: time.sleep(60); entry.main()"
    )
    event = recorded("claude-code", "user-prompt-submit", api, prompt="remember that we use pnpm")
    command = [sys.executable, "-c", code, "claude-code"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    assert "could not save" in context_of(done.stdout)
    assert "ran out of time" in cli.fails(api, "doctor")


def test_an_import_from_a_slow_pipe_holds_no_lock(api, home):
    at(api).remember("Known.")
    os.mkfifo(home / "pipe")
    importing = subprocess.Popen([BIN / "remnic", "import", home / "pipe"], cwd=api)
    with importing, (home / "pipe").open("w") as pipe:
        pipe.writelines(json.dumps({"content": f"Line {n}. " * 50}) + "\n" for n in range(999))
        pipe.flush()
        with deadline.within(2):
            at(api).remember("Meanwhile.")
    assert len(at(api).list()) == 1001


def test_a_slow_git_status_costs_only_what_needs_it(api, home, monkeypatch):
    git(api, "checkout", "-qb", "topic")
    commit(api, {"src/pay.py": "changed"})
    known = at(api).remember("Ask the owls.", refs=["src/pay.py"])
    slow = '#!/bin/sh\ncase "$*" in *" status "*) exec sleep 30;; esac\n'
    write(home, {"bin/git": f'{slow}exec {shutil.which("git")} "$@"\n'})
    (home / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    session = Session(api)
    assert ids_in(session.prompt("review my changes")) == [known.id]
    session.edit("src/app.py")
    session.shell("python3 -V")
    session.stop()
    assert [m.entity_refs for m in at(api).list() if m != known] == [("src/app.py",)]


@pytest.mark.parametrize("disk", ["full", "read-only"])
@pytest.mark.parametrize("is_old", [False, True])
def test_data_can_be_read_out_of_a_disk_that_takes_no_write(api, home, disk, is_old):
    if is_old:
        data_folder().mkdir(parents=True)
        shutil.copy(DATA / "stores/schema1.db", data_folder() / "remnic.db")
    else:
        at(api).remember("issue_refund is kept.")
    routing.close_all()
    if disk == "full":
        options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    else:
        options = {
            "prefix": [need(shutil.which("unshare"), "unshare"), "-U"] if os.geteuid() == 0 else []
        }
        data_folder().chmod(0o500)
        assert run_remnic("backup", home / "copy.db", cwd=api, **options).returncode == 0
    for command in (["list"], ["export"], ["query", "issue_refund"]):
        assert "issue_refund" in run_remnic(*command, cwd=api, **options).stdout
    assert run_remnic("doctor", cwd=api, **options).returncode == 1
    data_folder().chmod(0o700)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_backup_is_restored_beside_a_running_daemon(api, home, cli, is_damaged):
    def shown():
        event = recorded(
            "claude-code",
            "user-prompt-submit",
            api,
            session_id=str(time.time()),
            prompt="walrus_cache",
        )
        hook = [BIN / "remnic-hook", "claude-code"]
        return ids_in(context_of(subprocess.check_output(hook, input=json.dumps(event).encode())))

    kept = at(api).remember("The walrus_cache is old.")
    cli(api, "backup", home / "copy.db")
    run_remnic("daemon", "start")
    cli(api, "forget", kept.id)
    later = at(api).remember("The walrus_cache is new.")
    eventually(lambda: shown() == [later.id])
    routing.close_all()
    if is_damaged:
        run_remnic("daemon", "stop")
        for file in data_folder().glob("remnic.db*"):
            file.write_bytes(b"\xa5" * 9000)
        assert "remnic backup --restore" in cli.fails(api, "list")
    assert "nothing was restored" in cli.fails(api, "backup", "--restore", api / "src/app.py")
    assert os.path.exists(cli(api, "backup", "--restore", home / "copy.db")["previous"])
    assert at(api).list() == [kept]
    eventually(lambda: shown() == [kept.id])


def test_only_what_could_close_the_block_is_escaped(api):
    text = "Run psql app < dump.sql for List<SystemEvent> and </div>."
    memory = at(api).remember(text)
    assert text in Session(api).start()
    assert text in BY_NAME["remnic_memory_get"].run(StdioCaller(None, api), {"memoryId": memory.id})


def test_the_users_bullets_are_kept_and_our_own_line_is_no_new_memory(api):
    memory = at(api).remember("Refunds (all of them) retry.", refs=["src/pay.py"])
    line = Session(api).start().splitlines()[2]
    assert memory.id in BY_NAME["remnic_memory_store"].run(
        StdioCaller(None, api), {"content": line}
    )
    bullets = "- [backend] use uv\n- [PAY-1234] due (2026-01-01)"
    Session(api).prompt(f"remember:\n{bullets}\n{line}")
    assert texts(at(api).list()) == [bullets, memory.content]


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


def test_an_edit_cannot_make_a_twin(api, cli):
    first, second = at(api).remember("One."), at(api).remember("Two.")
    assert first.id in cli.fails(api, "edit", second.id, "One.")


def test_a_damaged_default_model_is_noticed(api, model_path, cli):
    folder = shutil.copytree(model_path, data_folder() / "models" / model_path.name)
    with (folder / "onnx/model_quantized.onnx").open("r+b") as weights:
        weights.seek(5_000_000)
        weights.write(bytes(100_000))
    assert "hash is wrong" in cli.fails(api, "doctor")
