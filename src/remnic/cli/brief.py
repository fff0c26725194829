"""brief."""

from remnic.cli.invocation import Invocation, tell
from remnic.recall import block
from remnic.recall.asked import scope_warnings
from remnic.scope.rules import describe
from remnic.session.brief import budget_line, rules_and_brief


def brief(run: Invocation) -> None:
    workspace = run.workspace()
    rules, found = rules_and_brief(workspace)
    sections = {
        "Standing rules": rules.fitting,
        f"What is known of {describe(workspace.scope)}": found.fitting,
    }
    texts = (
        "\n".join([f"## {title}\n", *(block.bare_entry(workspace.scope, m) for m in memories)])
        for title, memories in sections.items()
        if memories
    )
    run.result(
        {
            "rules": [rule.to_json() for rule in rules.fitting],
            "memories": [memory.to_json() for memory in found.fitting],
            "chars": len(found.text),
            "budget": workspace.config.brief_chars,
            "leftOut": found.left_out,
        },
        "\n\n".join(texts),
    )
    tell(*scope_warnings(workspace), budget_line(workspace, found))
