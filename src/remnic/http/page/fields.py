"""A memory as the fields of a form."""

from collections.abc import Mapping

from remnic.memory import Memory
from remnic.registry import digest_of


def fields_of(memory: Memory) -> dict[str, str]:
    return {
        "content": memory.content.replace("\r", "\n"),  # as a browser would
        "category": memory.category,
        "refs": "\n".join(memory.entity_refs),
        "tags": "\n".join(memory.tags),
        "when": "\n".join(memory.when),
        "always": "on" if memory.always else "",
    }


def typed_into(memory: Memory, form: Mapping[str, str]) -> dict[str, str]:
    """A form may have only some of the fields."""
    return {
        name: form.get(name, stored).replace("\r\n", "\n")
        for name, stored in fields_of(memory).items()
    }


def version_of(memory: Memory) -> str:

    return f"{digest_of(fields_of(memory)['content'])} {memory.updated_at.timestamp()}"


def is_retyped(text: str, version: str) -> bool:
    """Tell whether a text differs from the one that its form was opened with."""
    return not version.startswith(digest_of(text.replace("\r\n", "\n")))
