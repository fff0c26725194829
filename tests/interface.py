"""Spell out the public interface, a fact a line. `python -m tests.interface` prints it."""

import dataclasses
import inspect
from pathlib import Path

import typer

import remnic
from remnic.cli.main import build_app
from remnic.config import KEYS
from remnic.http import rest
from remnic.http.server import build_app as build_server
from remnic.mcp.tools import BY_NAME, TOOLS


def _commands(command, path):
    yield path
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for position, argument in enumerate(arguments):
        yield f"{path} takes argument {position}"
        if argument.required:
            yield f"{path} requires argument {position}"
    for option in (p for p in command.params if p not in arguments):
        kind = "flag" if option.is_flag else "repeated option" if option.multiple else "option"
        choices = getattr(option.type, "choices", ())
        for spelling in (*option.opts, *option.secondary_opts):
            yield f"{path} takes {kind} {spelling}"
            yield from (f"{path} {spelling} {choice}" for choice in choices)
            if option.required:
                yield f"{path} requires {spelling}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(subcommand, f"{path} {name}")


def _tools():
    yield from (f"tool {name}" for name in BY_NAME)
    for tool in TOOLS:
        yield from (f"tool {tool.name} takes {n}: {s['type']}" for n, s in tool.properties.items())
        yield from (f"tool {tool.name} requires {name}" for name in tool.required)


def _routes():
    app = build_server(None, "127.0.0.1").app
    yield from (f"route {r.path}" for r in app.routes if getattr(r, "path", None))
    description = app.openapi()
    for path, methods in description["paths"].items():
        assert path.startswith(rest.router.prefix)
        for method, operation in methods.items():
            yield (route := f"route {method.upper()} {path}")
            fields = {p["name"]: p["required"] for p in operation.get("parameters", ())}
            if body := operation.get("requestBody"):
                name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
                schema = description["components"]["schemas"][name]
                fields |= {n: n in schema.get("required", ()) for n in schema["properties"]}
            yield from (f"{route} takes {name}" for name in fields)
            yield from (f"{route} requires {name}" for name in fields if fields[name])


def _python():
    """Only what the docs show is promised. `Memory` and `Scope` are read, and never made."""
    folder = type(remnic.Remnic(None).at(Path.cwd()))
    yield from (f"python {name}" for name in remnic.__all__)
    yield from (f"python Memory.{field.name}" for field in dataclasses.fields(remnic.Memory))
    yield f"python Scope.{remnic.Scope.namespace.fget.__name__}"
    for kind in (remnic.Remnic, folder):
        for name in (name for name in vars(kind) if not name.startswith("_")):
            yield f"python {kind.__name__}.{name}"
            if inspect.isroutine(member := getattr(kind, name)):
                yield from _signature(f"python {kind.__name__}.{name}", member)


def _signature(path, function):
    yield path
    for position, given in enumerate(inspect.signature(function).parameters.values()):
        place = "" if given.kind is given.KEYWORD_ONLY else f" at {position}"
        default = "" if given.default is given.empty else f" = {given.default!r}"
        yield f"{path} takes {given.name}{place}"
        yield f"{path} has {given.name}{default}" if default else f"{path} requires {given.name}"


def interface():
    commands = _commands(typer.main.get_command(build_app()), "remnic")
    return {*commands, *_tools(), *_routes(), *_python(), *(f"setting {key}" for key in KEYS)}


if __name__ == "__main__":
    print(*sorted(interface()), sep="\n")
