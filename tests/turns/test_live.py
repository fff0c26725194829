import time

import pytest

from remnic.capture.requests import fact_to_remember
from tests.support import Session, answer, at, configure, git, ids_in, recorded, texts, write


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


@pytest.mark.parametrize(
    ("client", "folder", "events"),
    [
        ("claude-code", "claude-code", ["user-prompt-submit", "post-tool-use-edit", "stop"]),
        ("codex-cli", "codex", ["user-prompt-submit", "post-tool-use-edit", "stop"]),
        (
            "cursor",
            "cursor",
            ["before-submit-prompt", "after-file-edit", "after-agent-response", "stop"],
        ),
    ],
)
def test_a_turn_that_edits_leaves_a_note(api, client, folder, events):
    assert [answer(client, recorded(folder, name, api)) for name in events] == [""] * len(events)
    [note] = at(api).list()
    assert (
        note.content
        == "Asked: Raise the request timeout to 60 seconds. Done: The timeout is now 60 seconds."
    )
    assert (note.source, note.entity_refs) == ("session", ("src/app.py",))


@pytest.mark.parametrize(
    ("command", "refs"),
    [
        ("sed -i.bak s/30/60/ src/app.py && rm src/app.py.bak", ("src/app.py",)),
        ("cat > new.txt <<'END'\nit's ../web/src/app.py\nEND", ("new.txt",)),
        ("echo x >> src/app.py; git commit -qm Edit src/app.py", ("src/app.py",)),
        ("rm src/pay.py", ("src/pay.py",)),
        ("cat ../web/src/app.py > copy.py", ("copy.py",)),
        ("cp ../web/src/app.py copy.py", ("copy.py",)),
        ("git stash -qu && python3 -V; git stash pop -q", None),
        ("python3 -c 'print(1)'", None),
        ("git checkout -qb other && git status", None),
        ("git stash list; echo x >> src/app.py", ("src/app.py",)),
        ("mkdir src/__pycache__; touch src/__pycache__/app.pyc run.log", None),
        ("cd ../side && echo x >> src/app.py", ("src/app.py",)),
        ("echo x >> src/app.py; git -C ../web status; git -C ../web log", ("src/app.py",)),
        ("echo x >> src/app.py; cd ../web && echo y >> src/app.py", None),
        ('echo x >> src/app.py; echo y >> "$HOME/web/src/app.py"', None),
        ("echo x >> src/app.py; export W=$PWD/../web; rm ${W}/src/app.py", None),
        ("echo x >> src/app.py; sh -c 'cd ../web; touch new'", None),
    ],
)
def test_changes_made_in_the_shell(api, web, either_git, command, refs):
    write(api, {"dirty/before.txt": ""})
    git(api, "worktree", "add", "-q", "../side")
    time.sleep(0.02)  # file times are coarser than the clock
    session = Session(api)
    session.prompt("Change the timeout")
    time.sleep(0.02)
    session.shell(command)
    session.stop()
    assert [note.entity_refs for note in at(api).list()] == ([refs] if refs else [])


def test_turns_that_leave_nothing(api, web, home):
    session = Session(api)
    session.prompt("Only look")
    session.read("src/app.py")
    session.tool(
        "apply_patch", {"command": "*** Update File: src/app.py"}, "Exit code: 1\nno match"
    )
    session.stop()
    session.prompt("Change both")
    session.edit("src/app.py")
    session.edit(web / "src/app.py")
    session.stop()
    session.turn("Only a scratch file", home / "scratch.txt")
    Session(home, "loose").turn("remember that this is no repository", "file.txt")
    configure(codingMode__branchScope=True)
    git(api, "checkout", "-q", "--detach")
    session.turn("remember that HEAD is detached", "src/app.py")
    git(api, "checkout", "-q", "main")
    configure(capture__enabled=False)
    session.turn("remember that capture is off", "src/app.py")
    assert [at(folder).list() for folder in (api, web, home)] == [[], [], []]


def test_a_turn_that_reverts_a_file_in_another_repository_leaves_nothing(api, web):
    write(web, {"src/app.py": "dirty"})
    time.sleep(0.02)
    session = Session(api)
    session.prompt("Undo it there, and do it here")
    time.sleep(0.02)
    session.edit("src/app.py")
    session.shell("git -C ../web checkout -- src/app.py")
    session.stop()
    assert at(api).list() == []


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize("by_shell", [False, True])
def test_a_prompt_about_another_repository_is_not_carried_on(api, web, interrupted, by_shell):
    session = Session(api)
    session.prompt("In web, set the Globex price")
    time.sleep(0.02)
    session.shell("echo y >> ../web/src/app.py") if by_shell else session.edit(web / "src/app.py")
    if not interrupted:
        session.stop()
    session.turn("continue", "src/app.py")
    assert texts(at(api).list()) == ["Asked: continue. Done: Done."]


@pytest.mark.parametrize(
    ("before", "after", "branch"),
    [
        ("git checkout -qb topic", "git status", "topic"),
        ("git status", "git switch -qc topic && git commit -qam Edit", "topic"),
        ("git checkout -qb topic", "git commit -qam Edit && git checkout -q main", "topic"),
        ("git status", "git commit -qam Edit && git checkout -q old", "main"),
    ],
)
def test_a_note_names_the_branch_that_has_the_work(api, before, after, branch):
    git(api, "branch", "old")
    session = Session(api)
    session.prompt("Tune the walrus_cache")
    session.shell(before)
    session.edit("src/app.py")
    session.shell(after)
    session.stop()
    assert [note.branch for note in at(api).list()] == [branch]


def test_a_clients_own_prompt_is_not_what_was_asked(api):
    session = Session(api)
    session.prompt("Migrate the ledger")
    session.stop()
    session.turn("<task-notification>\n<id>7</id> done", "src/app.py")
    assert texts(at(api).list()) == ["Asked: Migrate the ledger. Done: Done."]


def test_a_file_brings_up_only_its_latest_work_note(api):
    for number in range(3):
        Session(api, f"earlier {number}").turn(f"Walrus step {number}", "src/app.py")
    assert len(ids_in(Session(api).read("src/app.py"))) == 1


def test_a_switch_after_the_work_does_not_move_its_note(api, web):
    configure(codingMode__branchScope=True)
    session = Session(api)
    session.prompt("Tune the walrus_cache")
    session.edit("src/app.py")
    git(api, "checkout", "-qb", "later")
    Session(web).stop()
    assert at(api).list() == at(web).list() == []
    git(api, "checkout", "-q", "main")
    assert [note.scope_branch for note in at(api).list()] == ["main"]


def test_a_note_says_its_branch_ranks_low_and_is_not_shown_to_its_session(api):
    git(api, "checkout", "-qb", "topic")
    session = Session(api)
    session.turn(
        "Tune the walrus_cache eviction size", "src/app.py", "Tuned the walrus_cache eviction size."
    )
    assert ids_in(session.start("compact") + session.prompt("walrus_cache eviction size")) == []
    git(api, "checkout", "-q", "main")
    saved = at(api).remember("The walrus_cache is shared between tenants and regions.")
    told = Session(api, "next").prompt("walrus_cache eviction size")
    assert ids_in(told)[0] == saved.id
    assert "work note from branch topic" in told


def test_a_go_ahead_and_an_interrupted_turn_keep_what_was_asked(api):
    session = Session(api)
    session.prompt("Could the ledger use decimals?")
    session.stop("It could.")
    session.prompt("yes, go ahead")
    session.edit("src/pay.py")
    session.prompt("and the tax too")
    session.stop()
    [note] = at(api).list()
    assert "ledger use decimals? / yes, go ahead. / and the tax too" in note.content


def test_remnics_own_block_is_never_captured(api):
    at(api).remember("The zanzibar rule.")
    told = Session(api, "first").start()
    Session(api).turn(
        f"Apply this:\n{told}", "src/app.py", f"I followed\n{told.splitlines()[2]}\nit."
    )
    assert sum("zanzibar" in text for text in texts(at(api).list())) == 1


def test_with_several_cursor_roots_nothing_is_captured(api, web):
    event = recorded("cursor", "before-submit-prompt", api, prompt="remember that it is either")
    answer("cursor", event | {"workspace_roots": [str(api), str(web)]})
    assert at(api).list() == at(web).list() == []
