import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remnic import RemnicError
from remnic.config import default_file
from remnic.transfer.exporting import export_lines
from remnic.transfer.importing import import_path
from remnic.transfer.lines import Line
from remnic.workspace import open_workspace
from tests.support import API_NAMESPACE, DATA, at, configure, git, texts, write, write_lines

UPSTREAM = DATA / "upstream/memory-dir"
EXPECTED = json.loads((UPSTREAM / "expected.json").read_bytes())


def test_export_then_import_gives_everything_back_once(api, web, home, cli):
    configure(codingMode__branchScope=True)
    old = at(api).remember("issue_refund in src/pay.py retries.", tags=["設定"])
    at(api).remember("It does not retry.\n\n\u2028Ever.", supersedes=old.id)
    at(api).forget(at(api).remember("Forgotten.", scope="project").id)
    at(web).remember("Tabs.", scope="global")
    at(home).remember("Loose.")
    exported = cli.text(api, "export", "--all")
    assert len(cli.text(api, "export").splitlines()) == 3
    (home / "all.jsonl").write_text(exported)
    configure(dataDir=str(home / "empty"))
    assert cli(web, "import", home / "all.jsonl")["imported"] == 5
    assert cli(home, "import", home / "all.jsonl")["imported"] == 0
    assert cli.text(api, "export", "--all") == exported


def test_bare_lines_go_to_the_current_scope_once(api, web, home, cli):
    lines = [
        {"content": "See src/pay.py."},
        {"content": "See src/pay.py."},
        {"id": 7, "content": "Seven."},
    ]
    path = write_lines(home / "in.jsonl", lines)
    assert [cli(folder, "import", path)["imported"] for folder in (api, api, web, web)] == [
        2,
        0,
        2,
        0,
    ]
    assert at(api).get("7").source == "import"
    assert [m.entity_refs for m in at(api).recall("pay")] == [("src/pay.py",)]
    other = write_lines(home / "other.jsonl", [{"id": "7", "content": "Another seven."}])
    assert cli(api, "import", other)["renamed"] == 1
    assert len(at(api).list()) == 3


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"content": "Café.", "createdAt": "2026-03-04T00:00:00Z"}\r\n\r\n  \r\n',
        '\n{"Content": " Café. ", "created_at": "2026/03/04", "status": "Active", "tags": null}',
        '{"content": "Caf\\u00e9.", "createdAt": "2026-03-04 01:00+01:00", "id": ""}\r',
    ],
)
def test_a_file_as_people_save_it(api, home, cli, content):
    (home / "in.jsonl").write_bytes(content.encode())
    cli(api, "import", home / "in.jsonl")
    [memory] = cli(api, "list")["memories"]
    assert (memory["content"], memory["createdAt"]) == ("Café.", "2026-03-04T00:00:00Z")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{not json", "not JSON"),
        (b"1", "one JSON object"),
        (b'[\n{"content": "x"}\n]', "array"),
        (b'{"text": "x"}', "content"),
        (b'{"content": "caf\xe9"}', "not UTF-8"),
        (b'{"content": "x", "createdAt": "03/04/2026"}', "year first"),
        (b'{"content": "x", "status": "lost"}', "status"),
        (b'{"content": "x", "format": 2}', "newer Remnic"),
        (b'{"content": "x", "id": "a] b"}', "An id"),
        (b'{"content": "x", "namespace": "team"}', "namespace"),
        (
            b'{"content": "x", "namespace": "%b", "project": "a.org/b"}' % API_NAMESPACE.encode(),
            "belong",
        ),
        pytest.param(b'{"content": "%b"}' % (b"x" * 1_000_000), "1 MB", id="too long"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(api, home, cli, line, cause):
    good = b"".join(b'{"content": "Fact %d."}\n' % number for number in range(450))
    (home / "in.jsonl").write_bytes(good + line)
    message = cli.fails(api, "import", home / "in.jsonl")
    assert ("line 451" in message, cause in message) == (True, True), message
    assert at(api).list() == []


def test_upstreams_folder_is_read_field_by_field(home, cli):
    said = cli.text(home, "import", UPSTREAM)
    for words in ("default namespace", "remnic move", "profile.md", "questions/q-"):
        assert words in said
    stored = {m["id"]: m for m in map(json.loads, cli.text(home, "export", "--all").splitlines())}
    assert len(stored) == EXPECTED["counts"]["total"]
    for wanted in EXPECTED["memories"]:
        memory = stored[wanted["id"]]
        for field in ("content", "category", "tags", "entityRefs", "supersededBy"):
            assert memory[field] == wanted[field]
        assert memory["status"] == wanted["status"].replace("archived", "forgotten")
        assert memory["createdAt"] == wanted["created"].replace(".000", "")


def test_upstreams_memories_are_recalled_where_they_came_from(api, web, home, cli):
    configure(codingMode__branchScope=True)
    cli(home, "import", UPSTREAM)
    assert [m.id for m in at(api).recall("login sessions admin")] == ["decision-1775896200000-m8q2"]
    assert [len(at(folder).list()) for folder in (api, web, home)] == [3, 2, 2]
    git(api, "checkout", "-qb", "feat/ui")
    [memory] = at(api).recall("admin server")
    assert (memory.project, memory.scope_branch) == ("github.com/acme/api", "feat/ui")
    assert cli(home, "import", UPSTREAM)["imported"] == 0


@pytest.mark.parametrize(
    ("origin", "branch", "stored"),
    [
        (
            "git@github.com:acme/api",
            "add-retry-to-the-uploaders",
            "1e4128db-branch-add-retry-to-the-15fa3d4b",
        ),
        ("ssh://git@github.com:22/acme/api.git", "topic", "297e8bfb"),
        ("ssh://git@github.com:22/acme/api.git", "topic", "297e8bfb-branch-topic"),
    ],
)
def test_upstreams_other_spellings_are_claimed(make_repo, home, cli, origin, branch, stored):
    configure(codingMode__branchScope=True)
    files = {
        f"old/namespaces/default-project-origin-{stored}/facts/d/a.md": (
            "\ufeff---\r\nid: a\r\n---\r\n\r\nFound."
        ),
        "old/namespaces/shared/facts/d/b.md": "---\nid: b\n---\n\nUnplaced.",
    }
    write(home, files)
    assert len(cli(home, "import", home / "old")["unplaced"]) == 1
    repo = make_repo(origin)
    git(repo, "checkout", "-qb", branch)
    assert texts(at(repo).list()) == ["Found."]


def test_an_id_is_claimed_by_the_first_repository_that_has_it(make_repo, home, cli):
    line = {"content": "By id.", "namespace": "project-origin-fcdf3d28"}
    cli(home, "import", write_lines(home / "in.jsonl", [line]))
    assert texts(at(make_repo("https://github.com/umbersystems/atlas-sdk")).list()) == ["By id."]
    assert at(make_repo("https://github.com/alderforge/relay-infra17")).list() == []


VALUES = (
    st.none() | st.integers() | st.text(max_size=12) | st.lists(st.text(max_size=5), max_size=2)
)
LINES = st.dictionaries(st.sampled_from(sorted(Line.model_fields)), VALUES, max_size=3)


@settings(max_examples=150)
@given(
    LINES.map(lambda line: json.dumps({"content": "x"} | line).encode()) | st.binary(),
    st.sampled_from(["in.jsonl", "in.md"]),
)
def test_any_file_is_imported_or_refused_with_its_line(home, content, name):
    (home / name).write_bytes(content)
    try:
        import_path(open_workspace(None, home), home / name)
    except RemnicError as error:
        assert f"{name}, line " in str(error)  # noqa: PT017


@settings(max_examples=40)
@given(
    st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)).map("a{}z".format), min_size=1)
)
def test_any_text_survives_a_round_trip(tmp_path_factory, home, contents):
    def through_a_new_store(path):
        default_file().unlink(missing_ok=True)
        configure(dataDir=str(tmp_path_factory.mktemp("data")))
        workspace = open_workspace(None, home)
        import_path(workspace, path)
        return "\n".join(export_lines(workspace, everything=True))

    exported = through_a_new_store(
        write_lines(home / "in.jsonl", [{"content": c} for c in contents])
    )
    assert json.loads(exported.splitlines()[0])["content"] == contents[0].replace("\r\n", "\n")
    (home / "out.jsonl").write_text(exported)
    assert through_a_new_store(home / "out.jsonl") == exported
