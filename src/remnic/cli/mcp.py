"""mcp, when its options are spelled in a way that `launch` leaves to the full parser."""

from remnic.cli.invocation import Invocation
from remnic.daemon.pipe import serve


def mcp(run: Invocation) -> None:
    serve(str(run.config_file or ""), str(run.given_folder or ""))
