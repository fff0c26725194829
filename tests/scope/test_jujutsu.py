import shutil
import subprocess

import pytest

from tests.support import API, Session, at, commit, need, texts


def jj(folder, *args):
    program = need(shutil.which("jj"), "Jujutsu's jj on PATH")
    subprocess.run([program, *args], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("colocation", ["--colocate", "--no-colocate"])
@pytest.mark.parametrize("origin", [API, None])
def test_a_workspace_is_its_repositorys_project(home, colocation, origin):
    for name in ("one", "other"):
        jj(home, "git", "init", colocation, name)
    if origin:
        jj(home / "one", "git", "remote", "add", "origin", origin)
    jj(home / "one", "workspace", "add", "../second")
    (home / "second/src").mkdir()
    at(home / "second/src").remember("Refunds are keyed.")
    assert at(home / "second").scope.project == (
        "github.com/acme/api" if origin else str(home / "one")
    )
    assert texts(at(home / "one").list()) == ["Refunds are keyed."]
    assert at(home / "other").list() == at(home).list() == []
    session = Session(home / "second")
    assert "Refunds are keyed." in session.start()
    session.prompt("Add retries")
    session.shell("sleep 0.1; echo 1 > src/app.py")
    session.stop()
    assert at(home / "one").list()[0].entity_refs == ("src/app.py",)


def test_a_committed_jj_folder_does_not_lead_to_another_project(api, web):
    commit(api, {"sub/.jj/repo/store/git_target": str(web / ".git")})
    assert at(api / "sub").scope.project == "github.com/acme/api"
