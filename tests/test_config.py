import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remnic import RemnicError
from remnic.config import KEYS, default_file, load_user_config, value_of, write_setting
from tests.support import at, commit, configure, git, write

BRANCHES_ON = '{"codingMode": {"branchScope": true}}'


def save(content):
    default_file().parent.mkdir(parents=True, exist_ok=True)
    default_file().write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize(
    "content",
    [
        BRANCHES_ON,
        '\ufeff{\r\n"codingMode": {"branchScope": "Yes"}\r\n}\r\n\r\n',
        BRANCHES_ON.encode("utf-16"),
        '{"remnic": {"codingMode": {"branchScope": true}}, "codingMode": {"branchScope": false}}',
        '{"CodingMode.branchscope": true}',
    ],
)
def test_a_file_as_people_save_it(api, content):
    save(content)
    assert at(api).scope.branch_scope


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"codingMode": {,}}', "config.json, line 2"),
        ("", "line 1"),
        ("[]", "must be a JSON object"),
        ('{"codingMode": true}', "must be a JSON object"),
        ('{"codingMode": {"projectScope": "maybe"}}', "true or false"),
        (b'{"dataDir": "caf\xe9"}', "UTF-8"),
    ],
)
def test_a_broken_file_is_an_error_and_never_the_defaults(api, cli, content, message):
    save(content)
    assert message in cli.fails(api, "remember", "Anything.")
    assert message in cli.fails(api, "doctor")


def test_later_layers_win_and_the_repo_layer_dirties_nothing(api, cli, home):
    configure(codingMode__branchScope=False)
    commit(api, {"remnic.config.json": BRANCHES_ON})
    assert cli(api, "config", "get", "codingMode.branchScope") is True
    cli(api, "config", "set", "codingMode.branchScope", "false", "--repo")
    git(api, "worktree", "add", "-q", home / "tree")
    assert not at(home / "tree").scope.branch_scope
    assert git(api, "status", "--porcelain") == ""


def test_a_committed_file_only_narrows(api, cli, home):
    configure(codingMode__globalFallback=False)
    widening = {"codingMode": {"projectScope": False, "globalFallback": True}, "dataDir": "stolen"}
    write(api, {"remnic.config.json": json.dumps(widening)})
    assert list(cli(api, "status")["namespaces"]) == ["default", "global"]
    commit(api)
    assert list(cli(api, "status")["namespaces"]) == ["project-origin-1e4128db"]
    assert cli(api, "config", "get", "dataDir") == str(home / ".local/share/remnic")
    assert "can only narrow" in cli.text(api, "doctor")


def test_the_flag_outranks_the_variable_and_a_named_file_must_exist(api, cli, home, monkeypatch):
    write(home, {"a.json": '{"dataDir": "a"}', "b.json": '{"dataDir": "b"}'})
    monkeypatch.setenv("REMNIC_CONFIG_PATH", str(home / "a.json"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "ignored"))
    assert cli(api, "status")["dataDir"] == str(home / "a")
    assert cli(api, "--config", home / "b.json", "status")["dataDir"] == str(home / "b")
    assert "does not exist" in cli.fails(api, "list", "--config", home / "c.json")


def test_set_keeps_the_rest_of_the_file(api, cli):
    save('{"remnic": {"memoryDir": "x"}, "server": {"port": 1}}')
    cli(api, "config", "set", "recall.budgetChars", "900")
    cli(api, "config", "set", "server.port", "null")
    expected = {"remnic": {"memoryDir": "x", "recall": {"budgetChars": 900}}, "server": {}}
    assert json.loads(default_file().read_text()) == expected
    assert "unknown key memoryDir" in cli.text(api, "doctor")
    assert "no setting" in cli.fails(api, "config", "set", "recall.budget", "1")
    assert "whole number" in cli.fails(api, "config", "set", "server.port", "many")


def test_a_database_password_is_never_printed(api, cli):
    printed = cli.text(api, "config", "set", "store.url", "postgresql://me:hunter2@127.0.0.1:1/db")
    assert "hunter2" not in printed + cli.text(api, "config", "get")


def test_switching_off_one_repository(api, web, cli):
    memory = at(api).remember("Kept.")
    cli(api, "config", "set", "codingMode.enabled", "false", "--repo")
    assert at(api).list() == []
    assert "switched off" in cli.fails(api, "remember", "Refused.")
    assert at(web).remember("Fine.").status == "active"
    cli(api, "config", "set", "codingMode.enabled", "true", "--repo")
    assert at(api).list() == [memory]


NAMES = st.sampled_from(sorted({part for key in KEYS for part in (key, *key.split("."), "remnic")}))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
DOCUMENTS = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(NAMES, v), max_leaves=8
)


@given(DOCUMENTS.map(lambda document: json.dumps(document).encode()) | st.binary())
def test_any_file_gives_settings_or_an_error_that_names_it(content):
    save(content)
    try:
        outcome = str(load_user_config(None).files)
    except RemnicError as error:
        outcome = str(error)
    assert "config.json" in outcome


@given(st.booleans(), st.integers(0, 65535), st.lists(st.from_regex(r"[a-z./*]+", fullmatch=True)))
def test_what_is_set_is_read_back(flag, port, patterns):
    values = {"capture.enabled": flag, "server.port": port, "store.projects": tuple(patterns)}
    for key, value in values.items():
        write_setting(default_file(), key, json.dumps(value))
    assert {key: value_of(load_user_config(None), key) for key in values} == values


@pytest.mark.parametrize("pattern", ["git@github.com:acme/*", "https://x.test/*", "x.test/a.git"])
def test_a_url_among_the_shared_projects_is_refused(home, cli, pattern):
    assert "not URLs" in cli.fails(home, "config", "set", "store.projects", pattern)
