"""The tools as a server of the official SDK."""

from collections.abc import Callable
from typing import Any

import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from remnic import __version__
from remnic.calls.arguments import problems
from remnic.calls.operations import Caller
from remnic.errors import RemnicError
from remnic.mcp.tools import BY_NAME, TOOLS, Tool
from remnic.recall.block import inert

Context = ServerRequestContext[Any, Any]

_INSTRUCTIONS = (
    "Memory of earlier work in this git repository. Search it with remnic_recall before a task or"
    " a review, and save lasting decisions, conventions and traps with remnic_memory_store."
)


def build_server(
    caller_of: Callable[[Context], Caller], *, one_client: bool = False
) -> Server[Any]:
    """With one client, calls run in turn on the event loop, which saves two thread switches."""
    listed = [_listing(tool) for tool in TOOLS]

    async def list_tools(_context: Context, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in BY_NAME:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {call.name[:80]}.")
        try:
            run, caller = BY_NAME[call.name].run, caller_of(context)
            if one_client:
                return _result(run(caller, call.arguments or {}))
            return _result(await anyio.to_thread.run_sync(run, caller, call.arguments or {}))
        except ValidationError as error:
            return _result(inert(problems(error)), is_error=True)
        except RemnicError as error:
            return _result(inert(str(error)), is_error=True)

    return Server(
        "remnic",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listing(tool: Tool) -> types.Tool:
    # With these hints Codex runs a tool unasked. Forgetting can be undone, so it destroys nothing.
    hints = (
        types.ToolAnnotations(read_only_hint=True)
        if tool.read_only
        else types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
    )
    schema = {"type": "object", "properties": tool.properties, "required": list(tool.required)}
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema, annotations=hints
    )


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)], is_error=is_error
    )
