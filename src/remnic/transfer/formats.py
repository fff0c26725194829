"""Tell which format a file or folder is in, and read it."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from remnic.errors import RemnicError
from remnic.transfer import claude_memory, cursor_rules, upstream
from remnic.transfer.front_matter import read_document
from remnic.transfer.lines import Incoming, read_json_lines
from remnic.transfer.markdown import passages_in
from remnic.workspace import Workspace

_MARKDOWN = (".md", ".markdown", ".mdc")
_NOT_NOTES = (".git", "node_modules", ".venv")


def read_path(
    workspace: Workspace, path: Path, on_unplaced: Callable[[str], None]
) -> Iterator[Incoming]:
    if not path.is_dir():
        is_text = _is_markdown(path) or path.suffix.lower() == ".txt"
        yield from _read_markdown(workspace, path) if is_text else read_json_lines(path)
    elif upstream.is_upstream(path):
        yield from upstream.read_upstream(path, on_unplaced)
    else:
        for file in _markdown_files(path):
            try:
                yield from list(_read_markdown(workspace, file, file.relative_to(path)))
            except RemnicError as error:
                on_unplaced(str(error))


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() in _MARKDOWN or path.name.lower() == ".cursorrules"


def _markdown_files(folder: Path) -> Iterator[Path]:
    """Another repository inside the folder has notes of its own."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if name not in _NOT_NOTES and not os.path.lexists(Path(parent, name, ".git"))
        )
        files = (Path(parent, name) for name in sorted(names))
        yield from (file for file in files if _is_markdown(file) and file.is_file())


def _read_markdown(
    workspace: Workspace, path: Path, name: Path | None = None
) -> Iterator[Incoming]:
    document = read_document(path)
    if claude_memory.is_claudes(document):
        return claude_memory.memories_in(workspace, document)
    if path.suffix.lower() == ".mdc":
        return cursor_rules.rules_in(document)
    # In a folder, `never-do.md` may be all the heading that a file has.
    is_named = name and path.suffix and not re.search(r"(?m)^(?:#+ |=+$|-{3,}$)", document.body)
    by_name = (
        re.sub("[-_]", " ", " > ".join(name.with_suffix("").parts)) if name and is_named else ""
    )
    return passages_in(document, document.text("title") or by_name)
