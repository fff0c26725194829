"""Sessions that begin in a folder which holds repositories."""

import pytest

from remnic import RemnicError
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from tests.support import API, WEB, Session, answer, at, recorded, texts, write
from tests.transcripts import Claude


@pytest.fixture
def work(home, make_repo):
    for name, origin in (("api", API), ("web", WEB)):
        repo = make_repo(origin, {"app.py": ""}, f"work/{name}")
        at(repo).remember(f"The {name}_cache is small.")
    at(home).remember("Loose zanzibar.")
    return home / "work"


def notes(folder):
    return [(m.content, m.entity_refs) for m in at(folder).list() if m.source == "session"]


def save(folder, text):
    return BY_NAME["remnic_memory_store"].run(StdioCaller(None, folder), {"content": text})


def test_each_repository_brings_its_brief_and_takes_the_prompts_and_saves(work):
    session = Session(work)
    opening = session.start()
    assert ("(api, web)" in opening, "- [" in opening) == (True, False)
    assert session.prompt("What about the api_cache?") == ""
    with pytest.raises(RemnicError, match="cwd"):
        save(work, "Too early.")
    told = session.read("api/app.py")
    assert ("acme/api" in told, "api_cache" in told, "web_cache" in told) == (True, True, False)
    assert "web_cache" in session.shell("cd web && ls")
    for name in ("api", "web"):
        at(work / name).remember(f"The quokka_limit of {name} is 3.")
    assert "quokka_limit of web" in (told := session.prompt("raise the quokka_limit"))
    assert "of api" not in told
    assert "acme/web" in save(work, "Pages are static.")
    session.stop()
    with pytest.raises(RemnicError, match="cwd"):
        save(work, "From no session.")


@pytest.mark.parametrize("is_past", [False, True])
def test_turns_are_noted_where_they_worked_and_the_others_are_another(work, cli, is_past):
    session = Claude(work) if is_past else Session(work)
    said = "answer" if is_past else "summary"
    session.turn("Add retries", "api/app.py", **{said: "Added the quokka."})
    session.turn("Round the prices", "web/app.py", **{said: "As with the quokka."})
    assert [cli(work, "learn", "--sessions", "--all")["learned"] for _ in "12"] == [2 * is_past, 0]
    assert notes(work / "api") == [("Asked: Add retries. Done: Added the quokka.", ("app.py",))]
    assert notes(work / "web") == [("Asked: Round the prices.", ("app.py",))]


def test_a_turn_that_edits_two_repositories_leaves_each_its_own_files(work):
    session = Session(work)
    session.prompt("Rename the field")
    session.edit("api/server.py")
    session.edit("web/client.py")
    session.stop("Renamed.")
    assert [notes(work / name)[0][1] for name in ("api", "web")] == [("server.py",), ("client.py",)]


def test_repositories_are_found_among_many_files(work):
    write(work, {f"{number}.txt": "" for number in range(3000)})
    assert "(api, web)" in Session(work).start()


def test_cursors_roots_are_told_apart(api, web):
    at(web).remember("Pages are static.")

    def send(name, **fields):
        event = recorded("cursor", name, api, **fields)
        return answer("cursor", event | {"workspace_roots": [str(api), str(web)]})

    assert "(api, web)" in send("session-start")
    assert "could not save" in send("before-submit-prompt", prompt="remember that it is either")
    send("after-file-edit", file_path=str(web / "src/app.py"))
    assert "acme/web" in save(api, "Its server was started in the first root.")
    assert "Pages are static" in send("before-submit-prompt", prompt="go on")
    assert texts(at(api).list()) == []


@pytest.mark.parametrize(
    "look",
    [("Grep", {"pattern": "KEY"}), ("Bash", {"command": "python -c \"open('web/app.py')\""})],
)
def test_a_look_from_above_counts_for_every_repository_that_it_reaches(work, look):
    session = Session(work)
    session.prompt("Find the key")
    session.tool(*look)
    session.edit("api/app.py")
    session.stop("The other service has the quokka.")
    assert notes(work / "api") == [("Asked: Find the key.", ("app.py",))]


def test_words_that_name_another_repository_are_not_filed_under_the_last_one(work):
    session = Session(work)
    session.turn("Add retries", "api/app.py")
    session.talk(
        "Now web: why are quokkas billed twice?", "The gateway resends each webhook event."
    )
    assert "could not save" in session.prompt("remember that web bills quokkas")
    assert not any("quokka" in text for text in texts(at(work / "api").list()))
