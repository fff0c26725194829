import time

import pytest

from tests.support import (
    Session,
    answer,
    at,
    configure,
    git,
    ids_in,
    recorded,
    texts,
    write,
    write_lines,
)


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
        ("echo x >> src/app.py; cd ../web && echo y >> src/app.py", ("src/app.py",)),
        ('echo x >> src/app.py; echo y >> "$HOME/web/src/app.py"', ("src/app.py",)),
        ("echo x >> src/app.py; export W=$PWD/../web; rm ${W}/src/app.py", ("src/app.py",)),
        ("echo x >> src/app.py; sh -c 'cd ../web; touch new'", ("src/app.py",)),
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
    session.prompt("Change the other")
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
    assert texts(at(api).list()) == ["Asked: continue."]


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
    assert ids_in(session.prompt("walrus_cache eviction size")) == []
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


@pytest.mark.parametrize(
    ("client", "events", "words"),
    [
        (
            "claude-code",
            ["user-prompt-submit-mid-turn"],
            "API. / also keep every timeout in seconds.",
        ),
        ("codex", ["user-prompt-submit-mid-turn"], ". / also keep every timeout in seconds."),
        ("claude-code", ["post-tool-use-ask-typed"], "/ Neither, we always use memcached here."),
        ("claude-code", ["post-tool-use-ask-option"], "\nAgreed: Which store? Postgres."),
        ("codex", ["post-tool-use-request-user-input"], "/ we always use memcached here."),
        ("claude-code", ["post-tool-batch-rejected"], "/ never use npm in this repo, use pnpm."),
        ("claude-code", ["post-tool-batch-plan-rejected"], "/ no, we never cache card data."),
        ("claude-code", ["post-tool-use-plan-approved"], "over Redis because ops runs it."),
    ],
)
def test_what_the_user_says_outside_a_prompt_is_in_the_note(api, client, events, words):
    for name in ["user-prompt-submit-turn-start", *events, "post-tool-use-edit", "stop"]:
        answer(client.replace("codex", "codex-cli"), recorded(client, name, api, session_id="s"))
    [note] = at(api).list()
    assert (note.content.startswith("Asked: Add a cache"), words in note.content) == (True, True)


def test_codexs_plan_is_read_from_its_transcript(api, home):
    plan = {"type": "Plan", "text": "Choose memcached over Redis, because ops runs it."}
    path = write_lines(home / "r.jsonl", [{"payload": {"type": "item_completed", "item": plan}}])
    for name in ("user-prompt-submit-turn-start", "stop-plan"):
        answer("codex-cli", recorded("codex", name, api, session_id="s", transcript_path=str(path)))
    assert plan["text"] in at(api).list()[0].content


@pytest.mark.parametrize("by_shell", [False, True])
def test_a_file_that_another_session_edits_meanwhile_is_not_this_ones(api, by_shell):
    testing, editing = Session(api, "a"), Session(api, "b")
    testing.prompt("Regenerate the client")
    time.sleep(0.02)
    editing.prompt("Round the taxes")
    time.sleep(0.02)
    editing.shell("echo x >> src/pay.py") if by_shell else editing.edit("src/pay.py")
    editing.stop()
    testing.shell("python3 -c \"open('client' + '.py', 'w')\"")
    testing.stop()
    assert {m.session: m.entity_refs for m in at(api).list()} == {
        "a": ("client.py",),
        "b": ("src/pay.py",),
    }
