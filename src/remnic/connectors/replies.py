"""What the user says through a tool: answers to questions, rejections and approved plans."""

from remnic.connectors.loose_json import object_in, objects_in, text_at
from remnic.events import Replied

REJECTED = "The user doesn't want"
_WITH_A_REASON = "To tell you how to proceed, the user said:\n"
_CODEX_TYPED = "user_note: "


def reason_for_rejecting(result: str) -> str:
    reason = result.partition(_WITH_A_REASON)[2] if result.startswith(REJECTED) else ""
    return reason.partition("\n\nNote: The user's")[0]


def reply_in(tool: str, result: object) -> Replied | None:
    if tool == "ExitPlanMode":
        return Replied(agreed=text_at(result, "plan"))
    if tool not in ("AskUserQuestion", "request_user_input"):
        return None
    asked = object_in(result)
    questions = objects_in(asked.get("questions"))
    offered = tuple(text_at(o, "label") for q in questions for o in objects_in(q.get("options")))
    typed, chosen = [], []
    for question, given in object_in(asked.get("answers")).items():
        answers = given.get("answers") if isinstance(given, dict) else [given]
        for answer in map(str, answers if isinstance(answers, list) else ()):
            if answer.startswith(_CODEX_TYPED) or (offered and not answer.startswith(offered)):
                typed.append(answer.removeprefix(_CODEX_TYPED))
            elif answer != "None of the above":
                chosen.append(f"{question} {answer}")
    return Replied("\n".join(typed), "\n".join(chosen))
