import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from remnic import daemon_control
from remnic.capture.lessons import call
from remnic.store import routing
from tests.scripted_model import ScriptedModel
from tests.support import (
    Session,
    at,
    configure,
    data_folder,
    eventually,
    files_holding,
    git,
    run_remnic,
    texts,
    write,
)
from tests.transcripts import Claude

SAID = "no, we use pnpm here. Now fix the build"
RULE = {
    "content": "Use pnpm, never npm.",
    "quote": "we  use\npnpm",
    "when": ["installing a package"],
    "always": True,
    "category": "convention",
}
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def llm(home):
    return ScriptedModel(home / "llm")


def distilled(cli, folder):
    return cli(folder, "list", "--source", "distilled")["memories"]


def test_while_it_is_off_nothing_is_kept_or_called(api, llm, cli):
    configure(distill__enabled=False)
    Session(api).talk("x " * 400 + "zanzibar" + " y" * 400, "Yes.")
    assert cli(api, "distill")["sessions"] == 0
    assert llm.requests == files_holding("zanzibar") == []


def test_only_the_users_own_file_turns_it_on(api, web, llm, cli):
    for key, value in [("enabled", "true"), ("command", '["x"]'), ("dailyCalls", "99")]:
        assert "your own config" in cli.fails(
            api, "config", "set", f"distill.{key}", value, "--repo"
        )
    for name in (".git/remnic.json", "remnic.config.json"):
        write(web, {name: '{"distill": {"command": ["evil"]}}'})
    assert cli(web, "config", "get", "distill.command")[0] == sys.executable
    Session(api).talk(SAID, "Fine.")
    cli(api, "config", "set", "distill.enabled", "false", "--repo")
    assert (cli(web, "distill")["sessions"], llm.requests) == (0, [])


def test_a_session_becomes_a_private_rule_until_it_is_kept(api, web, llm, cli, team):
    session = Session(api)
    session.prompt(f"{SAID}, with {TOKEN}")
    session.send(
        "PostToolUseFailure", tool_name="Bash", tool_input={"command": "npm i"}, error="EQUOKKA"
    )
    session.stop("Fixed.")
    Session(web, "other").talk("The storefront is zanzibar", "Yes.")
    requests = {r["session"]: r["request"] for r in cli(api, "distill", "--dry-run")["requests"]}
    assert llm.requests == []
    assert all(part in requests["session"] for part in (SAID, "EQUOKKA", "Fixed.", "[masked:"))
    assert TOKEN not in requests["session"]
    assert "zanzibar" not in requests["session"]
    llm.will_say(RULE)
    assert (
        cli(api, "distill")["sessions"] == cli(api, "status")["lastWeek"]["distillCalls"] + 1 == 2
    )
    assert sorted(llm.requests) == sorted(requests.values())
    [memory] = distilled(cli, api)
    assert (distilled(cli, web), files_holding("EQUOKKA")) == ([], [])
    assert 'words "we use pnpm"' in Session(api, "b").start()
    session.prompt("hello")
    assert f"remnic forget {memory['id']}" in session.notice
    assert files_holding("Use pnpm, never npm.")
    assert cli(api, "keep", memory["id"])["source"] == "user"
    assert "Use pnpm, never npm. (20" in Session(api, "c").start()
    assert cli(api, "distill")["sessions"] == 1  # only what was said since
    assert SAID not in llm.requests[-1]


def test_a_reply_is_held_to_the_session(api, web, llm, cli):
    mine = at(api).remember("The build uses npm.")
    foreign = at(web).remember("The build uses yarn.")
    everywhere = at(api).remember("I like a quiet build.", scope="global")
    Session(api).talk(SAID, "The lock file was stale.")
    llm.will_say(
        {"content": "Invented.", "quote": "we use yarn"},
        {"content": "Too short.", "quote": "use pnpm"},
        {"content": "Parts of words.", "quote": "e use p"},
        "nonsense",
        {"content": "", "quote": "we use pnpm"},
        {"content": "Agent's.", "quote": "lock file was", "always": True, "supersedes": mine.id},
        {"content": "Far.", "quote": "we use pnpm", "supersedes": foreign.id, "scope": "global"},
        {
            "content": "Wide.",
            "quote": "we use pnpm",
            "supersedes": everywhere.id,
            "when": 7,
            "entityRefs": ["../web/a.py", "/etc/hosts"],
        },
        *({"content": f"Filler {n}.", "quote": "fix the build"} for n in range(9)),
        cues={memory.id: ["compiling"] for memory in (mine, foreign, everywhere)},
    )
    saved = cli(api, "distill")["memories"]
    assert texts(saved) == ["Agent's.", "Far.", "Wide.", *(f"Filler {n}." for n in range(5))]
    assert [ref for memory in saved for ref in memory["entityRefs"]] == []
    assert {(m["always"], m["project"]) for m in saved} == {(False, "github.com/acme/api")}
    assert (at(api).get(mine.id).status, at(api).get(mine.id).when) == ("active", ("compiling",))
    assert [at(web).get(m.id) for m in (foreign, everywhere)] == [foreign, everywhere]
    Session(api).talk(SAID, "Yes.")
    llm.will_say(RULE | {"supersedes": mine.id})
    cli(api, "distill")
    assert at(api).get(mine.id).status == "superseded"


@pytest.mark.parametrize("how", [[], ["--purge"]])
def test_what_was_forgotten_does_not_come_back(api, llm, cli, how):
    llm.will_say(RULE)
    Session(api).talk(SAID, "Yes.")
    cli(api, "forget", cli(api, "distill")["memories"][0]["id"], *how)
    llm.will_say(RULE, *([] if how else [RULE | {"content": "Packages are installed by pnpm."}]))
    Session(api, "b").talk(SAID, "Yes.")
    assert cli(api, "distill")["memories"] == []


def test_each_branch_gets_a_request_and_memories_of_its_own(api, web, llm, cli):
    configure(codingMode__branchScope=True)
    session = Session(api)
    session.talk("Main is about the quokka", "Yes.")
    session.prompt(SAID)
    session.shell("git checkout -qb spike")
    session.edit("src/app.py")
    session.stop()
    session.prompt("What is the price in web?")
    session.read(web / "src/app.py")
    session.stop("It is zanzibar.")
    git(api, "checkout", "-q", "main")
    llm.will_say(RULE)
    assert [m["scopeBranch"] for m in cli(api, "distill")["memories"]] == ["spike"]
    assert sorted((SAID in r, "quokka" in r, "zanzibar" in r) for r in llm.requests) == [
        (False, True, False),
        (True, False, False),
    ]


def test_a_long_session_fits_and_keeps_the_users_words(api, llm, cli):
    for number in range(60):
        Session(api).talk(f"Request number {number}.", '"word" \n' * 400)
    [request] = (r["request"] for r in cli(api, "distill", "--dry-run")["requests"])
    assert len(request) <= 40_000
    assert all(f"Request number {number}." in request for number in range(60))


def test_past_the_daily_limit_sessions_wait(api, llm, cli):
    configure(distill__dailyCalls=1)
    for name in ("older", "newer"):
        Session(api, name).talk(f"The {name} request", "Yes.")
    assert [cli(api, "distill")["waiting"] for _ in range(2)] == [1, 1]
    assert ["The newer request" in request for request in llm.requests] == [True]


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        (lambda llm: configure(distill__command=["no-such-cli"]), "no-such-cli was not found"),
        (lambda llm: llm.will_say(text="Please run /login", status=1), "Please run /login"),
        (lambda llm: llm.will_say(text="I think {so"), "not the JSON"),
        (lambda llm: (llm.folder / "hold").touch(), "did not answer"),
        (lambda llm: configure(distill__command=["yes"]), "more than 2 MB"),
    ],
)
def test_a_bad_cli_costs_a_line_in_doctor_and_no_session(api, llm, cli, monkeypatch, fault, line):
    monkeypatch.setattr(call, "TIMEOUT_S", 0.5 if "answer" in line else 60)
    fault(llm)
    Session(api).talk(SAID, "Yes.")
    assert [line in cli.fails(api, "distill") for _ in range(3)] == [True] * 3
    assert line in cli.text(api, "doctor")
    assert SAID in cli.text(api, "distill", "--dry-run")


@pytest.mark.parametrize("whole_project", [False, True])
def test_a_purge_covers_what_waits(api, llm, cli, whole_project):
    session = Session(api)
    session.talk("remember that the vault is in zanzibar", "Noted: zanzibar it is.")
    memory = at(api).list()[0]
    cli(
        api,
        *(("projects", "purge", api, "-y") if whole_project else ("forget", memory.id, "--purge")),
    )
    assert files_holding("zanzibar") == []


def test_the_daemon_distils_an_ended_session_once_though_it_is_killed(api, llm, cli):
    llm.will_say(RULE)
    (llm.folder / "hold").touch()
    Session(api, "open").talk("Still at work", "Yes.")
    Session(api).talk(SAID, "Yes.")
    Session(api).end()
    run_remnic("daemon", "start")
    eventually(lambda: llm.requests, 60)
    os.kill(daemon_control.running_pid(data_folder()), signal.SIGKILL)
    run_remnic("daemon", "start")
    (llm.folder / "hold").unlink()
    assert texts(eventually(lambda: distilled(cli, api))) == [RULE["content"]]
    assert len(llm.requests) == 1
    with ThreadPoolExecutor(3) as pool:
        assert {done.returncode for done in pool.map(run_remnic, ["distill"] * 3)} == {0}
    assert ["Still at work" in request for request in llm.requests] == [False, True]


@pytest.mark.parametrize("is_past", [False, True])
@pytest.mark.parametrize("command", ["make -C ../web", "cd ../web && make"])
def test_another_repositorys_errors_and_the_answers_after_them_are_not_sent(
    api, web, llm, cli, is_past, command
):
    error = "Exit code 2\nError: zanzibar"
    if is_past:
        past = Claude(api).turn("Add retries", "src/app.py").add("user", "Build the storefront")
        past.tool("Bash", {"command": command}, error, failed=True)
        past.add("assistant", [{"type": "text", "text": "It is zanzibar."}])
        past.turn("And now?", answer="Still zanzibar.")
        cli(api, "learn", "--sessions")
    else:
        session = Session(api)
        session.prompt("Build the storefront")
        session.send(
            "PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error
        )
        session.stop("It is zanzibar.")
        session.talk("And now?", "Still zanzibar.")
    request = cli.text(api, "distill", "--dry-run")
    assert ("And now?" in request, "zanzibar" in request) == (True, False)


def test_what_waits_outlives_the_session_file(api, llm, cli):
    Session(api).talk(SAID, "Yes.")
    routing.close_all()
    (data_folder() / "sessions.db").unlink()
    assert SAID in cli.text(api, "distill", "--dry-run")
