"""`remnic mcp`, through the SDK's own client."""

import json
import os
import re
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters

from remnic.mcp.server import build_server
from remnic.mcp.stdio import StdioCaller
from tests.support import API, API_NAMESPACE, BIN, at, configure, git, ids_in, run_remnic, texts

pytestmark = pytest.mark.anyio
CONTEXT = {
    "projectId": "origin:1e4128db",
    "branch": "main",
    "rootPath": "/elsewhere",
    "defaultBranch": None,
}


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, name, fails=False, **arguments):
        result = await self.client.call_tool(name if "." in name else f"remnic_{name}", arguments)
        assert result.is_error is fails, result.content
        return result.content[0].text


@asynccontextmanager
async def in_process(folder):
    caller = StdioCaller(None, folder)
    async with Client(build_server(lambda _: caller)) as client:
        yield Tools(client)


@asynccontextmanager
async def on_stdio(folder, *args):
    server = StdioServerParameters(
        command=str(BIN / "remnic"), args=["mcp", *args], cwd=folder, env=dict(os.environ)
    )
    async with Client(server) as client:
        yield Tools(client)


async def test_the_five_tools_on_stdio(api):
    async with on_stdio(api / "src") as call:
        listed = (await call.client.list_tools()).model_dump(by_alias=True, exclude_none=True)[
            "tools"
        ]
        assert len(listed) == 5
        assert len(json.dumps(listed)) < 3500
        saved = await call("memory_store", content="Refunds retry.\nTwice.", entityRefs=["pay.py"])
        [id_] = re.findall(r"\[(\w+)\]", saved)
        replies = [
            saved,
            await call("recall", query="refunds"),
            await call("memory_get", memoryId=id_),
        ]
        assert ids_in(replies[1]) == ids_in(replies[2]) == [id_]
        assert (at(api).get(id_).source, at(api).get(id_).entity_refs) == ("agent", ("src/pay.py",))
        replies += [
            await call("memory_forget", memoryId=id_),
            await call("recall", query="refunds"),
        ]
        assert all("github.com/acme/api" in reply for reply in replies)
        assert "not found" in await call("memory_get", fails=True, memoryId=id_)


async def test_a_server_in_the_home_folder_has_no_project_until_it_is_told(api, home):
    at(home).remember("Loose walrus.")
    async with on_stdio(home) as call:
        assert "cwd" in await call("memory_store", fails=True, content="Lost?")
        assert ids_in(await call("recall", query="walrus")) == []
        await call("remnic.set_coding_context", cwd=str(api))
        assert API_NAMESPACE in await call("memory_store", content="Found.")
        await call("set_coding_context", codingContext=None)
        await call("memory_store", fails=True, content="Lost?")
    async with on_stdio(home, "-C", str(api)) as call:
        assert ids_in(await call("recall", query="found"))


async def test_cwd_outranks_the_declaration_which_outranks_the_servers_folder(api, web, make_repo):
    configure(codingMode__branchScope=True)
    third = make_repo()
    async with in_process(third) as call:
        await call("set_coding_context", originUrl=API, branch="main")
        await call("memory_store", content="Declared.")
        await call("memory_store", content="Named.", cwd=str(web))
        await call("set_coding_context", cwd=str(web))
        git(web, "checkout", "-qb", "topic")
        assert "branch-topic" in await call("memory_store", content="Followed.")
        await call("set_coding_context", fails=True, cwd=str(web / "missing"))
        await call("memory_store", fails=True, content="Relative.", cwd="web")
    assert [texts(at(folder).list()) for folder in (api, web, third)] == [
        ["Declared."],
        ["Followed."],
        [],
    ]


async def test_upstreams_calls(api, web):
    async with in_process(None) as call:
        await call("engram.set_coding_context", sessionKey="s", codingContext=CONTEXT)
        tuning = {"sessionKey": "s", "confidence": 0.9, "ttl": "7d", "namespace": None}
        await call("remnic.memory_store", content="Dry.", dryRun=True, **tuning)
        await call("remnic.memory_store", content="By id.", entityRef="src/app.py", **tuning)
        assert texts(at(api).list()) == ["By id."]
        assert ids_in(await call("remnic.recall", query="app", mode="full", topK=1))
        assert "git disagrees" in await call(
            "set_coding_context", codingContext=CONTEXT | {"rootPath": str(web)}
        )
        await call("set_coding_context", codingContext=None)
        assert "project-tag-acme-shop-6594aac1" in await call(
            "memory_store", content="x", projectTag="Acme Shop"
        )


async def test_a_declared_id_that_two_projects_have_is_refused(make_repo):
    for url in (
        "https://github.com/umbersystems/atlas-sdk",
        "https://github.com/alderforge/relay-infra17",
    ):
        at(make_repo(url)).remember("Mine.")
    async with in_process(None) as call:
        context = CONTEXT | {"projectId": "origin:fcdf3d28"}
        assert "Two projects" in await call("set_coding_context", fails=True, codingContext=context)


async def test_what_is_outside_is_not_found(api, web):
    memory = at(api).remember("Private.")
    async with in_process(web) as call:
        for name, arguments in (
            ("memory_get", {"memoryId": memory.id}),
            ("memory_forget", {"memoryId": memory.id}),
            ("memory_store", {"content": "x", "supersedes": memory.id}),
            ("memory_store", {"content": "x", "namespace": API_NAMESPACE}),
            ("recall", {"query": "private", "namespace": API_NAMESPACE}),
        ):
            assert "not found" in await call(name, fails=True, **arguments)
    assert (at(api).list(), at(web).list()) == ([memory], [])


async def test_an_agent_writes_only_preferences_to_global(api, web):
    async with in_process(api) as call:
        await call("memory_store", fails=True, content="A fact.", scope="global")
        preference = {"scope": "global", "category": "preference"}
        await call("memory_store", fails=True, content="x", entityRefs=["src/app.py"], **preference)
        await call("memory_store", content="Likes tabs.", **preference)
    assert [(m.content, m.branch) for m in at(web).list()] == [("Likes tabs.", None)]


async def test_bad_arguments_are_named_and_not_echoed(api):
    async with in_process(api) as call:
        assert "query: Field required" in await call("recall", fails=True)
        assert "hunter2" not in await call("memory_store", fails=True, content=["hunter2"])
        assert "empty" in await call("memory_store", fails=True, content="")
        with pytest.raises(MCPError, match="no tool"):
            await call("entity_get")


async def test_a_declared_project_keeps_its_repositorys_config_and_outranks_a_tag(api, cli):
    cli(api, "config", "set", "codingMode.branchScope", "true", "--repo")
    async with in_process(api) as call:
        await call("set_coding_context", originUrl=API, branch="topic")
        assert "branch-topic" in await call("memory_store", content="x", projectTag="backend")


def test_a_line_that_is_no_request_gets_the_protocols_error(api):
    printed = run_remnic("mcp", cwd=api, input='nonsense\n\n{"id": 7}\n').stdout
    replies = [
        (reply["id"], reply["error"]["code"]) for reply in map(json.loads, printed.splitlines())
    ]
    assert replies == [(None, -32700), (7, -32600)]
