"""The `remnic` program. Every session starts `remnic mcp`, so that skips the slow imports."""

import sys


def main() -> None:
    words = sys.argv[1:]
    at = words[::2].index("mcp") * 2 if "mcp" in words[::2] else 0
    rest = words[:at] + words[at + 1 :]
    options = dict(zip(rest[::2], rest[1::2], strict=False))
    is_plain = len(rest) == 2 * len(options) and options.keys() <= {"--config", "-C"}
    if words[at : at + 1] == ["mcp"] and is_plain:
        from remnic.daemon.pipe import serve

        serve(options.get("--config", ""), options.get("-C", ""))
    else:
        from remnic.cli.main import main as run_command

        run_command()
