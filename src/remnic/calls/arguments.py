"""What MCP and HTTP callers may send. Upstream's names are accepted, and its tuning is ignored."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from remnic.errors import RemnicError
from remnic.memory import MAX_CUES, MAX_REFS, MAX_TAGS, Level
from remnic.recall.query import MAX_RESULTS
from remnic.scope import names
from remnic.scope.origins import canonical_origin
from remnic.scope.resolve import Declared, Location


def _printable(text: str) -> str | None:
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in text.strip()):
        raise ValueError("it holds a control character")
    return text.strip() or None


Label = Annotated[str, Field(max_length=4096), AfterValidator(_printable)]


class _Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class CodingContext(_Wire):
    project_id: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
    branch: Label | None = None
    root_path: Label | None = None
    default_branch: Label | None = None


class Addressed(_Wire):
    """The ways in which any call, even a GET, can say which project it is about."""

    cwd: Label | None = None
    origin_url: Label | None = None
    project_id: Label | None = None
    project_tag: Label | None = None
    branch: Label | None = None
    session_key: Label | None = None
    namespace: Label | None = None

    def location(self) -> Location:
        """Return the location that this call names, if it names one."""
        if self.cwd:
            if not os.path.isabs(folder := os.path.expanduser(self.cwd)):
                raise RemnicError("cwd must be an absolute path.")
            return Path(folder)
        if self.origin_url:
            return Declared(names.origin_project(canonical_origin(self.origin_url)), self.branch)
        if self.project_id:
            return Declared(names.declared_project(self.project_id), self.branch)
        return Declared(names.tag_project(self.project_tag)) if self.project_tag else None


class Located(Addressed):
    coding_context: CodingContext | None = None

    @property
    def clears_context(self) -> bool:
        return "coding_context" in self.model_fields_set and self.coding_context is None

    def location(self) -> Location:
        if self.cwd or not (context := self.coding_context):
            # As upstream has it, a null codingContext outranks a projectTag.
            is_cleared = self.clears_context and not (
                self.cwd or self.origin_url or self.project_id
            )
            return None if is_cleared else super().location()
        root = Path(context.root_path or "")
        return Declared(
            names.declared_project(context.project_id or ""),
            context.branch,
            context.default_branch,
            root if root.is_absolute() else None,
        )


class Recall(Located):
    query: str
    top_k: Annotated[int, Field(ge=0, le=MAX_RESULTS)] | None = None
    as_of: Label | None = None
    since: Label | None = None
    mode: Label | None = None


class Search(Recall):
    max_results: Annotated[int, Field(ge=0, le=MAX_RESULTS)] | None = None


class Part(_Wire):
    kind: str | None = None
    tool_name: str | None = None
    file_path: Label | None = None


class Message(_Wire):
    role: str
    content: str
    parts: Annotated[list[Part], Field(max_length=1000, fail_fast=True)] | None = None


class Observe(Located):
    session_key: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
    messages: Annotated[list[Message], Field(max_length=20_000, fail_fast=True)]
    skip_extraction: bool | None = None


class Store(Located):
    content: str
    category: str | None = None
    entity_refs: Annotated[list[str], Field(max_length=MAX_REFS, fail_fast=True)] | None = None
    entity_ref: str | None = None
    tags: Annotated[list[str], Field(max_length=MAX_TAGS, fail_fast=True)] | None = None
    when: Annotated[list[str], Field(max_length=MAX_CUES, fail_fast=True)] | str | None = None
    always: bool | None = None
    scope: Level | None = None
    supersedes: Label | None = None
    dry_run: bool | None = None


class ById(Located):
    memory_id: str = Field(validation_alias=AliasChoices("memoryId", "id"))


def problems(error: ValidationError) -> str:
    """Name the fields and what is wrong, never the values: those may hold secrets."""
    return " ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5])
