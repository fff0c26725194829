"""mcp."""

from remnic.cli.invocation import Invocation


def mcp(run: Invocation) -> None:
    """Serve MCP on stdio. Clients run this."""
    from remnic.mcp.stdio import serve_stdio

    serve_stdio(run.config_file, run.folder)
