"""Origins, project ids and namespaces."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remnic.scope import names
from remnic.scope.origins import canonical_origin, upstream_origin
from tests.support import DATA

GROUPS = json.loads((DATA / "origins.json").read_bytes())["groups"]
VECTORS = json.loads((DATA / "upstream/vectors.json").read_bytes())
ORIGINS = [vector for vector in VECTORS["projectIds"] if vector["kind"] == "origin"]


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group["name"])
def test_spellings_of_one_origin_are_one_project(group):
    assert len({canonical_origin(url) for url in group["urls"]}) == 1


def test_different_origins_are_different_projects():
    assert len({canonical_origin(group["urls"][0]) for group in GROUPS}) == len(GROUPS)


@pytest.mark.parametrize("vector", ORIGINS, ids=lambda vector: vector["input"].strip())
def test_upstream_ids_are_kept_unless_upstream_splits_a_repository(vector):
    url = vector["input"]
    splits = url.endswith("/") or url.startswith("file:") or any(p in url for p in (":22", ":8443"))
    assert (names.origin_project(canonical_origin(url)).id != vector["projectId"]) is splits
    assert upstream_origin(url) == vector["normalized"]


def test_root_and_tag_ids_are_upstreams():
    for vector in VECTORS["projectIds"]:
        if vector["kind"] == "root":
            assert names.root_project(vector["input"]).id == vector["projectId"]
    for vector in VECTORS["projectTags"]:
        assert names.tag_project(vector["input"]).id == vector["projectId"]


@pytest.mark.parametrize("vector", VECTORS["namespaces"], ids=lambda vector: vector["namespace"])
def test_namespaces_are_upstreams(vector):
    namespace = names.namespace(vector["projectId"], vector["branch"])
    assert namespace == vector["namespace"]
    assert "default-" + names.upstream_label(namespace) == vector["storedNamespace"]


@given(st.text() | st.text("ab:/@[].%\\?# "))
def test_any_text_has_a_canonical_form(url):
    assert names.origin_project(canonical_origin(url)).id.startswith("origin:")
    assert isinstance(upstream_origin(url), str)


@given(st.text("abcXYZ019/@:%+=-_", min_size=1), st.sampled_from(["https", "ssh", "hg::https"]))
def test_credentials_never_reach_the_name(password, scheme):
    url = f"{scheme}://dev:{password}@git.example.com/team/app.git"
    assert canonical_origin(url) == "git.example.com/team/app"


@given(st.lists(st.from_regex(r"[b-z][a-z0-9_-]{0,8}", fullmatch=True), min_size=2, max_size=4))
def test_a_canonical_name_survives_a_round_trip(parts):
    name = "git.example.com/" + "/".join(parts)
    scp = name.replace("/", ":", 1)
    assert canonical_origin(f"https://{name}?token=x") == canonical_origin(f"git@{scp}.git") == name
