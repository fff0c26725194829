"""The real Gemini CLI, Copilot CLI and opencode, wired only by `connectors install`.

Each turn takes many seconds, so one scenario covers every occasion.
"""

import json
import shutil

import pytest

from tests.real_clients import driver
from tests.support import at, commit, need, run_remnic, texts, write

NAMES = {"gemini": "gemini-cli", "copilot": "copilot-cli", "opencode": "opencode"}
FACT = "Refunds are keyed by the zanzibar ledger id."


@pytest.mark.parametrize("client", NAMES)
def test_every_occasion_reaches_the_model_and_no_other_repository(
    api, web, home, model, make_repo, isolation, client
):
    need(shutil.which(client), f"the {client} CLI on PATH")
    assert run_remnic("connectors", "install", NAMES[client]).returncode == 0

    def run(folder, prompt, *steps):
        result = driver.run(client, prompt, steps, repo=folder, home=home)
        assert (result.returncode, result.unused_steps) == (0, []), result.stderr
        return result

    memory, long = at(api), " Do so." * 40
    memory.remember("Never push the narwhal.", always=True)
    memory.remember("The walrus_cache is tiny." + long, refs=["docs/"])
    memory.remember("Ask the quokka." + long, refs=["src/pay.py"])
    memory.remember("Mind the okapi." + long, refs=["README.md"])
    memory.remember("ERR_POOL_EXHAUSTED: restart the tapir." + long, refs=["db/"])
    for number in range(80):  # these fill the brief, and leave no room for the others
        text = f"Decision {number:02}. " + "移行の前に必ず検証を実行する。" * 5
        memory.remember(text, category="decision")
    brief = json.loads(run_remnic("brief", "--json", cwd=api).stdout)["memories"]
    commit(api, {"README.md": "old\n"})
    write(api, {"README.md": "new\n"})
    first = run(
        api,
        "Raise the timeout of the walrus_cache.",
        {"read": "src/pay.py"},
        {"shell": "git diff"},
        {"shell": "sh -c 'echo Error: ERR_POOL_EXHAUSTED; python3 -c \"exit(3)\"'"},
        {"edit": "src/app.py", "old": "TIMEOUT = 30", "new": "TIMEOUT = 60"},
        {
            "tool": "mcp__remnic__remnic_memory_store",
            "args": {"content": FACT, "category": "decision"},
        },
        {"say": "Doubled it for the gnu."},
    )
    roles = [message["role"] for message in first.requests[0].get("messages", ())]
    assert roles.count("system") <= 1
    shown = ["narwhal", brief[-1]["id"], "is tiny", "quokka", "okapi", "tapir", "Undo: remnic"]
    assert [first.first_seen(text) for text in shown] == [0, 0, 0, 1, 2, 3, None]
    assert texts(memory.list(limit=2)) == [
        "Asked: Raise the timeout of the walrus_cache. Done: Doubled it for the gnu.",
        FACT,
    ]
    clone = run(make_repo("https://github.com/acme/api"), "Where were we?")
    assert clone.first_seen(FACT) == clone.first_seen("Doubled it for the gnu.") == 0
    other = run(web, "How are refunds keyed in the ledger?")
    assert other.first_seen("save it with remnic_memory_store") == 0
    assert [other.first_seen(text) for text in ("zanzibar", "gnu.", "narwhal")] == [None] * 3
