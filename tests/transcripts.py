"""Write transcripts as the clients do."""

import json
from datetime import UTC, datetime

from tests.support import API, write_lines


class Claude:
    """Writes a transcript as Claude Code does."""

    def __init__(self, folder, name="past", day=1):
        self.folder, self.branch, self.clock = folder, "main", 1767225600 + 86400 * day
        self.path = folder.home() / ".claude/projects/any" / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, kind, content, **more):
        self.clock += 1
        record = {"type": kind, "cwd": str(self.folder), "gitBranch": self.branch, **more}
        record["timestamp"] = datetime.fromtimestamp(self.clock, UTC).isoformat()
        with self.path.open("a") as file:
            print(json.dumps(record | {"message": {"content": content}}), file=file)
        return self

    def tool(self, name, given, output="", failed=False):
        self.add("assistant", [{"type": "tool_use", "id": "1", "name": name, "input": given}])
        result = {"type": "tool_result", "tool_use_id": "1", "content": output, "is_error": failed}
        return self.add("user", [result])

    def turn(self, prompt, *paths, answer="Done."):
        self.add("user", prompt)
        for path in paths:
            self.tool("Edit", {"file_path": str(self.folder / path)})
        return self.add("assistant", [{"type": "text", "text": answer}]) if answer else self


def codex(home, folder, *payloads, origin=API, started="2026-01-02T00:00:00Z", bare=False):
    meta = {"id": "thread", "cwd": str(folder), "git": {"repository_url": origin, "branch": "main"}}
    path = home / ".codex/sessions/2026/01/02/rollout-thread.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [meta, *payloads] if bare else [{"payload": item} for item in (meta, *payloads)]
    stamps = [started] + [record.get("payload", {}).get("at", started) for record in records[1:]]
    write_lines(path, [r | {"timestamp": t} for r, t in zip(records, stamps, strict=True)])


def patched(path):
    call = {"type": "custom_tool_call", "name": "apply_patch", "call_id": "1"}
    output = {"type": "custom_tool_call_output", "call_id": "1", "output": "Success."}
    return call | {"input": f"*** Begin Patch\n*** Update File: {path}\n"}, output
