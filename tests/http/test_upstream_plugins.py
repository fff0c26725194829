"""The requests that upstream's hook scripts and plugins make of `remnic serve`."""

import json

import pytest
from starlette.testclient import TestClient

from remnic.http.server import build_app
from tests.support import API, WEB, at, configure, files_holding, ids_in, texts

CAUSE = "The fixture shares port 8100 between xdist workers, so the second bind fails."


@pytest.fixture
def post(cli, home, request):
    if "team" in request.fixturenames:
        request.getfixturevalue("team")
    headers = {"Authorization": f"Bearer {cli(home, 'token', 'create', 'all')['token']}"}
    with TestClient(build_app(None, "127.0.0.1"), "http://127.0.0.1", headers=headers) as client:

        def post(route, status=200, headers=None, **body):
            url = route if route.startswith("/") else f"/engram/v1/{route}"
            response = client.post(url, json=body, headers=headers)
            assert response.status_code == status, response.text
            return response.json()

        post.client = client
        yield post


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def test_a_hooks_recall_has_an_opening_a_floor_and_no_repeats(post, api, model):
    rule = at(api).remember("Never push.", always=True)
    start = "Starting a new coding session in project: api"
    opening = post("recall", query=start, sessionKey="s", mode="auto", cwd=str(api))
    assert opening["memoryIds"] == ids_in(opening["context"]) == [rule.id]
    fact = at(api).remember("The walrus_cache is tiny.")

    def recalled(query, mode="minimal"):
        found = post("recall", query=query, sessionKey="s", topK=8, mode=mode, namespace="default")
        assert ("remnic-memory>" in found["context"], found["count"]) == (
            False,
            len(found["results"]),
        )
        return ids_in(found["context"])

    assert recalled("what is the capital of France") == recalled("walrus_cache", "no_recall") == []
    assert [recalled("why is walrus_cache slow?") for _ in range(2)] == [[fact.id], []]
    assert post("recall", query="capital of France", sessionKey="s")["count"] == 2


def test_a_session_stays_where_it_first_was_and_may_be_named_in_a_header(post, api, web):
    post("recall", query="x", sessionKey="pi", cwd=str(api))
    post("recall", query="x", sessionKey="pi", cwd=str(web))
    stored = post("memories", 201, content="Refunds retry.", sessionKey="pi", namespace="default")
    assert texts(at(api).list()) == ["Refunds retry."]
    header = {"X-Hermes-Session-Id": "pi"}
    assert post.client.get(f"/engram/v1/memories/{stored['memoryId']}", headers=header).json()[
        "found"
    ]
    for route in ("memories/search", "search"):
        [result] = post(route, query="refunds", maxResults=3, headers=header)["results"]
        assert (result["snippet"], set(result)) == ("Refunds retry.", {"path", "score", "snippet"})


def test_codexs_tool_calls_find_their_project(post, api, web):
    def call(tool, meta, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        accept = {"Accept": "application/json, text/event-stream"}
        reply = post(
            "/mcp", headers=accept, jsonrpc="2.0", id=1, method="tools/call", params=params
        )
        return reply["result"]["content"][0]["text"]

    def in_(*origins):
        places = {
            f"/x{n}": {"associated_remote_urls": {"origin": o}} for n, o in enumerate(origins)
        }
        return {"x-codex-turn-metadata": {"workspaces": places}}

    post("recall", query="x", sessionKey="thread", cwd=str(api))
    call("remnic_memory_store", {"sessionId": "thread"}, content="By session.")
    call("remnic_memory_store", in_(WEB), content="By remote.")
    assert "no folder" in call("remnic_memory_store", in_(API, WEB), content="In doubt.")
    assert [texts(at(folder).list()) for folder in (api, web)] == [["By session."], ["By remote."]]
    assert json.loads(call("engram.memory_search", in_(WEB), query="remote"))["count"] == 1
    observed = call(
        "engram.observe", in_(WEB), sessionKey="t", messages=said("remember: ports vary")
    )
    assert (json.loads(observed)["accepted"], at(web).list()[0].content) == (1, "ports vary")


def test_overlapping_observations_are_kept_once_and_never_distilled(post, api, cli):
    configure(distill__enabled=True, distill__command=["false"])
    whole = said(
        "remember that we use pnpm",
        "Noted.",
        "why is checkout flaky?",
        "Looking at xdist fixture ports now.",
    )
    whole += [{"role": "assistant", "content": CAUSE}, *said("Add retries")]
    whole += [
        {
            "role": "assistant",
            "content": "Added.",
            "parts": [{"kind": "file_write", "filePath": "src/app.py"}],
        }
    ]
    post("observe", 400, sessionKey="s", messages=whole)
    post("observe", 202, sessionKey="s", cwd=str(api), messages=whole, skipExtraction=True)
    assert at(api).list() == []
    for part in (whole[:3], whole[3:4], whole[4:], whole, whole):
        assert post("observe", 202, sessionKey="s", messages=part)["accepted"] == len(part)
    assert texts(at(api).list()) == [
        "Asked: Add retries. Done: Added.",
        f"Asked: why is checkout flaky? Answered: {CAUSE}",
        "we use pnpm",
    ]
    for memory in at(api).list():
        at(api).forget(memory.id)
    post("observe", 202, sessionKey="s", messages=whole)
    assert (at(api).list(), cli(api, "distill", "--dry-run")["requests"]) == ([], [])


def test_a_team_server_keeps_no_notes(post, api, team):
    messages = said("remember that we use pnpm", "Noted.", "why is zanzibar flaky?", CAUSE)
    post("observe", 202, sessionKey="s", originUrl=API, messages=messages)
    assert (texts(at(api).list()), files_holding("zanzibar")) == (["we use pnpm"], [])


def test_a_conversation_that_is_sent_again_stays_in_the_projects_it_was_in(post, api, web):
    first = said("why is checkout flaky?", CAUSE)
    second = said('<remnic-memory count="1">x</remnic-memory>\nremember that ports vary', "Noted.")
    second += said("why is zanzibar slow?", CAUSE)
    for folder, messages in ((api, first), (web, second), (api, first + second)):
        post("observe", 202, sessionKey="s", cwd=str(folder), messages=messages)
    assert texts(at(api).list()) == [f"Asked: why is checkout flaky? Answered: {CAUSE}"]
    assert "ports vary" in texts(at(web).list())


def test_observe_says_what_it_could_not_remember(post, api):
    messages = said("remember that " + "long " * 11_000)
    reply = post("observe", 202, sessionKey="s", cwd=str(api), messages=messages)
    assert "the limit is 50,000" in reply["notRemembered"][0]
