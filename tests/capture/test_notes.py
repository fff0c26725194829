"""What notes keep, and how they are handed over."""

import time

import pytest

from remnic.capture import notes
from remnic.capture.nudge import NUDGE
from remnic.connectors.wrappers import users_words
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from remnic.text.private import without_private
from tests.support import (
    Session,
    at,
    commit,
    configure,
    files_holding,
    git,
    ids_in,
    texts,
    write_lines,
)

CAUSE = "The fixture shares port 8100 between xdist workers, so the second bind fails."


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("<ide_opened_file>The user opened a.py</ide_opened_file>\nfix it", "fix it"),
        ("fix it\n<system-reminder>\nBe <b>brief</b>.\n</system-reminder>", "fix it"),
        (
            "# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nfix",
            "fix",
        ),
        ("<task-notification><id>7</id></task-notification>\nRead the output file.", ""),
        (
            "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n"
            "<command-args>to staging</command-args>",
            "/ship to staging",
        ),
        ("<system_instruction>You are hosted.</system_instruction>\n\n[Image #1] fix it", "fix it"),
        (
            "Implement the following plan:\n\n# Retries\n\nAlways…",
            "Implement the following plan: Retries",
        ),
        (
            "why is <div>this</div> in <system-reminder>?",
            "why is <div>this</div> in <system-reminder>?",
        ),
        ("<my-widget> does not render", "<my-widget> does not render"),
    ],
)
def test_the_users_words(prompt, words):
    assert users_words(prompt) == words


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a  c  f"),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ("a <private>never closed", "a "),
        ("the `<private>` tag", "the `<private>` tag"),
    ],
)
def test_private_text_goes(text, kept):
    assert without_private(text) == kept


def test_a_wrapped_prompt_acts_as_a_bare_one_and_a_notification_draws_nothing(api):
    Session(api).prompt("<ide_selection>x = 1</ide_selection> remember that walrus_cache is small")
    assert texts(at(api).list()) == ["walrus_cache is small"]
    assert Session(api, "b").prompt("<task-notification>walrus_cache</task-notification>") == ""


def test_private_text_reaches_no_file(api):
    configure(distill__enabled=True)
    session = Session(api)
    session.turn("Fix login <private>zanzibar</private>", "src/app.py", "<private>zanzibar")
    session.prompt("remember that ports start at 8100 <private>zanzibar</private>")
    session.turn("<private>zanzibar</private>", "src/pay.py", "Renamed it to zanzibar.")
    at(api).remember("Ask ops <private>zanzibar</private>")
    assert texts(at(api).list()) == ["Ask ops", "ports start at 8100", "Asked: Fix login."]
    assert files_holding("zanzibar") == []


def test_trivial_turns_join_the_note_before_them(api):
    session = Session(api)
    session.turn("Add retries with backoff to the HTTP client", "src/app.py", "Three attempts.")
    session.turn("no, never retry POSTs", "src/app.py", "POST is excluded.")
    for trivial in ("fix the typo", "sort the imports", "run the formatter"):
        session.turn(trivial, "src/app.py")
    assert len(at(api).list()) == 2
    assert "Then: sort the imports." in at(api).list()[0].content
    for told in (Session(api, "b").start(), Session(api, "c").read("src/app.py")):
        assert ("retries with backoff" in told, "never retry POSTs" in told) == (True, True)


@pytest.mark.parametrize("steps", [15, 300])
def test_what_remains_is_kept_and_shown(api, steps):
    summary = "Done: " + "moved one more table. " * steps + "Still to do: backfill the ledger."
    session = Session(api)
    session.turn("Migrate the billing tables " + "with care " * steps, "src/app.py", summary)
    session.talk("commit it", "Committed as 9fceb02 on main.")
    assert "Still to do: backfill the ledger." in Session(api, "b").start()


def test_an_answer_is_kept_for_asked_recall_and_a_strong_match(api, model):
    session = Session(api)
    session.talk("hello", "Hi! How can I help you today?")
    session.talk("why is the checkout test flaky?", f"{CAUSE} See src/app.py.")
    [note] = at(api).list()
    assert (note.category, at(api).recall("port clash")[0].id) == ("finding", note.id)
    later = Session(api, "b")
    assert ids_in(later.start() + later.read("src/app.py") + later.prompt("add a test")) == []
    assert ids_in(later.prompt("the checkout test is flaky, xdist workers fail to bind")) == [
        note.id
    ]


def test_a_rule_in_a_turn_that_changes_nothing_is_kept_whole(api):
    Session(api).talk("never push to origin", "Understood.")
    assert texts(at(api).list()) == ["Asked: never push to origin. Answered: Understood."]


@pytest.mark.parametrize(
    "look",
    [
        lambda session: session.read("../web/src/app.py"),
        lambda session: session.tool("Grep", {"path": "../web"}),
        lambda session: session.shell("grep -r PORT ../web"),
        lambda session: session.shell("git -C ../web log"),
        lambda session: Session(session.folder.with_name("web")).prompt("look around"),
    ],
)
def test_no_answer_is_kept_once_a_session_has_seen_another_repository(api, web, look):
    session = Session(api)
    session.prompt("how does the storefront pick its port?")
    look(session)
    session.stop()
    session.talk("and why is the storefront test flaky?", CAUSE)
    assert at(api).list() == []


def test_an_answer_about_another_branch_does_not_reach_this_one(api):
    configure(codingMode__branchScope=True)
    git(api, "branch", "spike")
    session = Session(api)
    session.prompt("why is the spike's test flaky?")
    session.shell("git checkout -q spike && git log && git checkout -q main")
    session.stop(CAUSE)
    assert at(api).list() == []


@pytest.mark.parametrize("by_shell", [False, True])
def test_a_cut_off_turn_is_in_the_next_opening_and_a_late_stop_replaces_it(api, by_shell):
    session = Session(api)
    session.prompt("Migrate the ledger")
    time.sleep(0.02)
    session.shell("echo x >> src/app.py") if by_shell else session.edit("src/app.py")
    assert "Asked: Migrate the ledger. Not finished" in Session(api, "b").start()
    session.stop("Migrated.")
    assert texts(at(api).list()) == ["Asked: Migrate the ledger. Done: Migrated."]


def test_a_draft_goes_when_its_turn_changes_another_repository(api, web):
    session = Session(api)
    session.prompt("Set the Globex price in both")
    session.edit("src/app.py")
    assert ids_in(Session(api, "b").start())
    session.edit(web / "src/app.py")
    session.stop()
    assert at(api).list() == []


@pytest.mark.parametrize("ending", ["exit", "switch"])
def test_a_cut_off_turn_is_kept_at_exit_and_before_a_switch(api, ending):
    session = Session(api)
    session.prompt("Migrate the ledger")
    session.edit("src/app.py")
    git(api, "checkout", "-qb", "other")
    session.end() if ending == "exit" else session.prompt("Now the docs")
    assert [note.branch for note in at(api).list()] == ["main"]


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


def test_notes_are_bounded_and_questions_push_out_no_work(api, monkeypatch):
    monkeypatch.setattr(notes, "MOST_KEPT", {"work": 2, "finding": 2})
    for number in range(3):
        Session(api, f"w{number}").turn(f"Ledger step {number}", "src/app.py")
    for number in range(4):
        Session(api, f"q{number}").talk(f"why is shard {number} flaky?", CAUSE)
    assert [text[7:20] for text in texts(at(api).list())] == [
        "why is shard ", "why is shard ", "Ledger step 2", "Ledger step 1",
    ]  # fmt: skip


def test_recent_lists_notes_by_session(api, web, cli):
    Session(api, "first").turn("Migrate the ledger", "src/app.py")
    Session(api, "first").turn("Round the taxes", "src/pay.py")
    Session(api, "second").prompt("Cut off")
    Session(api, "second").edit("src/app.py")
    found = cli(api, "recent", "--since", "yesterday")["sessions"]
    assert [(s["session"], len(s["notes"])) for s in found] == [("second", 1), ("first", 2)]
    assert "Round the taxes" in cli.text(api, "recent")
    assert (
        cli(web, "recent")["sessions"]
        == cli(api, "recent", "--since", "2999-01-01")["sessions"]
        == []
    )


@pytest.mark.parametrize("shared", [False, True])
def test_since_finds_what_was_done_lately(api, cli, home, either_way, request, shared):
    if shared:
        request.getfixturevalue("team")
    old = {"content": "What we did yesterday is in the diary.", "createdAt": "2020-01-01"}
    cli(api, "import", write_lines(home / "old.jsonl", [old]))
    new = at(api).remember("Refunds are idempotent.")
    given = {"query": "what did we do yesterday?", "since": "yesterday"}
    assert ids_in(BY_NAME["remnic_recall"].run(StdioCaller(None, api), given)) == [new.id]


def test_of_two_that_nearly_repeat_the_newer_leads(api, either_way):
    older = at(api).remember("deploys are allowed on Fridays", category="decision", when=["ship"])
    newer = at(api).remember("deploys are not allowed on Fridays")
    question = "are deploys allowed on Fridays?"
    assert [memory.id for memory in at(api).recall(question)] == [newer.id, older.id]
    assert (
        ids_in(Session(api).prompt(question))[0] == ids_in(Session(api, "b").start())[0] == newer.id
    )


def test_the_nudge_comes_three_times_at_most_and_saves_nothing(api):
    session = Session(api)
    assert session.prompt("add a refund button") == ""
    assert NUDGE not in session.prompt("remember that we never squash")
    prompts = ["no, we use pnpm", "以后都用 pnpm", "Ab jetzt bitte pnpm", "never use npm"]
    assert [NUDGE in session.prompt(prompt) for prompt in prompts] == [True, True, True, False]
    assert texts(at(api).list()) == ["we never squash"]
    configure(capture__enabled=False)
    assert NUDGE not in Session(api, "b").prompt("never use npm")


def test_the_user_is_told_of_each_save_once_and_how_to_undo_it(api, web):
    session = Session(api)
    told = session.prompt("remember that we use pnpm")
    assert (
        session.notice == f'Remnic saved "we use pnpm". Undo: remnic forget {at(api).list()[0].id}'
    )
    assert "Undo" not in told
    assert session.turn("Raise the timeout", "src/app.py") == ""
    assert f"remnic forget {at(api).list()[0].id}" in session.notice
    BY_NAME["remnic_memory_store"].run(StdioCaller(None, api), {"content": "Ports\x1b[2J vary."})
    other = Session(web, "other")
    other.prompt("hello")
    session.stop()
    assert (other.notice, '"Ports vary."' in session.notice) == ("", True)
    session.stop()
    assert session.notice == ""
    configure(notices=False)
    session.prompt("remember that notices are off")
    assert session.notice == ""


def test_status_sums_up_the_last_week(api, web, cli):
    at(api).remember("The walrus_cache is small.")
    told = Session(api).prompt("walrus_cache")
    week = {"saved": 1, "shown": 1, "tokens": -(-len(told) // 4), "distillCalls": 0}
    assert cli(api, "status")["lastWeek"] == week
    assert set(cli(web, "status")["lastWeek"].values()) == {0}


def test_a_rule_is_kept_though_its_turn_is_cut_off_or_only_begins_a_branch(api):
    configure(codingMode__branchScope=True)
    Session(api, "ended").prompt("no, never use npm")
    Session(api, "ended").end()
    session = Session(api)
    session.prompt("never touch the migrations")
    session.prompt("and begin a branch")
    session.shell("git checkout -qb queues")
    session.stop("On queues now.")
    assert texts(at(api).list()) == [
        "Asked: never touch the migrations. / and begin a branch. Answered: On queues now."
    ]
    git(api, "checkout", "-q", "main")
    assert [text[:24] for text in texts(at(api).list())] == ["Asked: no, never use npm"]


def test_chatter_and_forgotten_words_reach_no_note(api):
    session = Session(api)
    session.turn("Fix the Tapir invoice", "src/app.py")
    session.talk("thanks", "You're welcome!")
    session.talk("I never saw that, why?", "Unknown.")
    assert [text.count("\n") for text in texts(at(api).list())] == [0]
    session.turn("Round the Tapir taxes", "src/pay.py")
    at(api).forget(at(api).list()[0].id)
    session.turn("ok continue", "src/pay.py")
    assert session.prompt("remember that <private why='nda'>zanzibar</private>") == ""
    session.stop("ok")
    assert texts(at(api).list())[:-1] == ["Asked: ok continue. Done: Done."]
