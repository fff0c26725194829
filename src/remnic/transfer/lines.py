"""The JSON Lines format: a memory a line."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from remnic.errors import RemnicError
from remnic.memory import FORMAT, Status
from remnic.sources import Source

MAX_LINE_BYTES = 1_000_000

_LowerCase = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)
_Strings = Annotated[Sequence[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Line(BaseModel):
    """A memory as an import gives it. Keys match in any letter case, and null means absent."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", ""), coerce_numbers_to_str=True
    )

    format: int = FORMAT
    id: str | None = None
    content: str
    category: str = "fact"
    entity_refs: _Strings = ()
    tags: _Strings = ()
    when: _Strings = ()
    always: bool = False
    awaits_keep: bool = False
    quote: str | None = None
    session: str | None = None
    namespace: str | None = None
    project: str | None = None
    scope_branch: str | None = None
    source: Annotated[Source, _LowerCase] = "import"
    author: str | None = None
    branch: str | None = None
    commit: str | None = None
    status: Annotated[Status, _LowerCase] = "active"
    superseded_by: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    anchors: dict[str, list[str]] | None = None

    @model_validator(mode="before")
    @classmethod
    def _plain_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key.strip().lower().replace("_", ""): value
            for key, value in given.items()
            if value is not None and (value != "" or key == "content")
        }


class Incoming(NamedTuple):
    where: str
    """The file and line, for messages."""
    line: Line


def parse_line(fields: object) -> Line:
    try:
        line = Line.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]  # without its input, which may hold a secret
        if not first["loc"]:
            raise RemnicError("Each line must be one JSON object.") from None
        raise RemnicError(f"{first['loc'][0]}: {first['msg']}.") from None
    if line.format > FORMAT:
        raise RemnicError(f"Format {line.format} is from a newer Remnic.", fix="Upgrade Remnic.")
    return line


def text_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each line with its place, refusing one that is too long before it is read whole."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 2), ""), 1):
            where = f"{path}, line {number}"
            try:
                size = len(text.rstrip("\n").encode())
            except UnicodeEncodeError:
                raise RemnicError(
                    f"{where}: The text is not UTF-8.", fix="Save the file as UTF-8."
                ) from None
            if size > MAX_LINE_BYTES:
                raise RemnicError(f"{where}: The line is longer than the limit of 1 MB.")
            yield where, text.rstrip("\n").removeprefix("\ufeff")


def read_json_lines(path: Path) -> Iterator[Incoming]:
    for where, text in text_lines(path):
        if not text.strip():
            continue
        if text.lstrip().startswith("["):
            raise RemnicError(
                f"{where}: Each line must be one JSON object, and this starts an array.",
                fix="`jq -c '.[]'` turns an array into lines.",
            )
        try:
            line = parse_line(json.loads(text))
        except (ValueError, RecursionError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else "it is too large"
            raise RemnicError(
                f"{where}: This is not JSON ({reason}).",
                fix="Give one JSON object a line, or name a file of notes *.md.",
            ) from None
        except RemnicError as error:
            raise RemnicError(f"{where}: {error}") from None
        yield Incoming(where, line)
