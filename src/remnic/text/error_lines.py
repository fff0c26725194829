"""Pick the lines of a command's output that report trouble.

An exit code cannot be relied on: Codex sends none, and `| tail` hides it.
"""

from remnic.patterns import regex
from remnic.text.display import printable

_READ_CHARS, _MOST_LINES, _LONGEST_LINE = 8000, 12, 400
_TROUBLE = regex(
    r"(?i:err(?:or|no|!|_)|exception|fail|fatal|panic|abort|denied|refused|reject|invalid|missing"
    r"|can(?:no|')t|could(?: no|n')t|unable|not found|no such|timed out|killed)|\bE[A-Z]{4,}\b"
)


def error_lines(output: str, is_failure: bool) -> list[str]:
    """Return the lines that report trouble and, of a command known to have failed, its last."""
    if len(output) > 2 * _READ_CHARS:
        output = f"{output[:_READ_CHARS]}\n{output[-_READ_CHARS:]}"
    lines = [line[:_LONGEST_LINE] for line in printable(output).split("\n") if line.strip()]
    found = list(
        dict.fromkeys([*filter(_TROUBLE.search, lines), *(lines[-3:] if is_failure else ())])
    )
    half = _MOST_LINES // 2
    return found if len(found) <= _MOST_LINES else found[:half] + found[-half:]
