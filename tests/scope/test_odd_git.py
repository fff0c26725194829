"""Clones that lack objects, and users whose git is set up to print something else."""

import pytest

from tests.support import Session, at, commit, configure, data_folder, git, texts

REASON = "\n\nThe gateway resends callbacks, and customers were paid twice."
CLONES = {
    "full": [],
    "blobless": ["--filter=blob:none"],
    "treeless": ["--filter=tree:0"],
    "shallow": ["--depth=4", "--no-single-branch"],
    "sparse": ["--sparse"],
}


@pytest.fixture
def server(api):
    git(api, "config", "uploadpack.allowFilter", "true")
    for number in range(3):
        commit(api, {"src/app.py": f"TIMEOUT = {number}\n"}, f"Tune it, part {number}{REASON}")
    git(api, "checkout", "-qb", "spike")
    commit(api, {"spike.py": "1"}, f"Try zanzibar{REASON}")
    git(api, "checkout", "-q", "main")
    commit(api, {".changeset/a.md": "", "src/pay.py": "2"}, f"Lock refunds{REASON}")
    git(api, "rm", "-q", ".changeset/a.md")
    git(api, "mv", "src/pay.py", "src/payments.py")
    commit(api)
    return api


def clone(server, *options):
    git(server.parent, "clone", "-q", *options, server.as_uri(), "clone")
    return server.parent / "clone"


def snapshot(repository):
    return {
        path: path.stat().st_size for path in (repository / ".git").rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("kind", CLONES)
def test_everything_works_offline_and_writes_nothing(server, cli, either_git, kind):
    repo = clone(server, *CLONES[kind])
    configure(codingMode__branchScope=True)
    git(repo, "checkout", "-q", "spike")
    at(repo).remember("On the spike.")
    git(repo, "checkout", "-q", "main")
    before = snapshot(repo)
    outcome = cli.run(repo, "learn")
    assert (outcome.code, "no trees" in outcome.err) == (0, kind == "treeless")
    learned = {m.content.partition("\n")[0]: m for m in at(repo).list()}
    assert ("Lock refunds" in learned, "Try zanzibar" in learned) == (True, False)
    assert not any(memory.stale for memory in learned.values())
    assert ("src/payments.py" in learned["Lock refunds"].entity_refs) == (kind != "treeless")
    assert [branch["state"] for branch in cli(repo, "branches")["branches"]] == ["open"]
    Session(repo).start()
    Session(repo).prompt("review my changes")
    assert snapshot(repo) == before
    assert not (data_folder() / "hook-faults.log").exists()


@pytest.mark.parametrize("options", [["--depth=10"], ["--single-branch"]])
def test_a_clone_of_one_side_branch_learns_nothing(server, cli, options):
    repo = clone(server, *options, "-b", "spike")
    assert "default branch is unknown" in cli.fails(repo, "learn")


def test_prose_that_looks_like_a_trailer_is_kept(api, cli):
    body = "It was wrong for every\nrefund.\nReference counts now include weak ones."
    commit(
        api, {"a": ""}, f"Count again\n\n{body}\n\nRefs: #12\nAcked-by: A B C D E <a@example.com>"
    )
    cli(api, "learn")
    assert texts(at(api).list()) == [f"Count again\n\n{body}"]
