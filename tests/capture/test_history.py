import pytest

from tests.support import API_NAMESPACE, at, commit, configure, git, texts

REASON = "\n\nThe gateway resends callbacks, and customers were paid twice."


@pytest.fixture
def history(api):
    commit(
        api,
        {"src/pay.py": "1"},
        f"Lock refunds{REASON}\n\nSigned-off-by: Dev <dev@example.com>",
        "--date=2020-02-03T04:05:06Z",
    )
    commit(api, {"a": "1"}, "Fix typo")
    commit(api, {"a": "2"}, f"Bump version to 2.0{REASON}")
    commit(api, {"a": "3"}, f"Tidy locks{REASON}", "--author=helper[bot] <bot@example.com>")
    commit(api, {f"many/{n}": "" for n in range(40)}, f"Reformat{REASON}")
    git(api, "checkout", "-qb", "merged")
    commit(api, {"ü b.py": ""}, "Sort the keys to avoid a deadlock")
    git(api, "checkout", "-q", "main")
    git(api, "merge", "-q", "--no-ff", "merged", "-m", f"Bring in sorting{REASON}")
    git(api, "checkout", "-qb", "unmerged")
    commit(api, {"c": ""}, f"Try something{REASON}")
    return api


def test_only_the_default_branchs_explanations_are_kept(history, cli, either_git):
    configure(codingMode__branchScope=True)
    outcome = cli.run(history, "learn")
    assert "Learning" in outcome.err
    newer, older = at(history).list()
    assert (newer.content, newer.entity_refs) == ("Sort the keys to avoid a deadlock", ("ü b.py",))
    assert (older.content, older.created_at.isoformat()) == (
        f"Lock refunds{REASON}",
        "2020-02-03T04:05:06+00:00",
    )
    assert {(m.namespace, m.source) for m in (newer, older)} == {(API_NAMESPACE, "history")}


def test_learning_is_incremental_and_can_be_undone(history, cli):
    kept = at(history).remember("Mine.")
    assert cli(history, "learn", "--max", "1")["learned"] == 1
    assert cli(history, "learn", "--since", "2 years ago")["learned"] == 0
    assert cli(history, "learn")["learned"] == 1
    at(history).forget(at(history).recall("deadlock")[0].id)
    assert cli(history, "learn")["learned"] == 0
    assert cli(history, "learn", "--undo") == {"removed": 2}
    assert at(history).list() == [kept]


def test_learned_memories_never_crowd_out_deliberate_ones(api, cli, either_way):
    for number in range(12):
        commit(api, {"a": str(number)}, f"Retry refund callbacks, part {number}{REASON}")
    cli(api, "learn")
    mine = at(api).remember(
        "Refund callbacks arrive on a queue that finance also reads at month end."
    )
    assert texts(at(api).recall("retry refund callbacks from the gateway"))[0] == mine.content


def test_where_there_is_no_history(home, cli):
    assert "no git repository" in cli.fails(home, "learn")
    git(home, "init", "-q", "empty")
    assert cli(home / "empty", "learn")["learned"] == 0


def test_undo_spares_what_the_user_has_reworded(history, cli):
    cli(history, "learn")
    cli(history, "edit", at(history).list()[0].id, "My own words.")
    cli(history, "learn", "--undo")
    assert texts(at(history).list()) == ["My own words."]


def test_a_release_that_also_changes_other_files_is_skipped(api, cli):
    files = dict.fromkeys(["ChangeLog", "AUTHORS", "configure.ac"], "x")
    commit(
        api,
        files,
        "2025.04.25, Version 1.51.0 (Stable)\n\nChanges since version 1.50.0:\n* a b c d",
    )
    assert cli(api, "learn")["learned"] == 0
