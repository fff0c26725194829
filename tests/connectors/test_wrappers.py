import pytest

from remnic.connectors.wrappers import prompted
from tests.support import (
    Session,
    at,
    texts,
)


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("<ide_opened_file>The user opened a.py</ide_opened_file>\nfix it", "fix it"),
        ("fix it\n<system-reminder>\nBe <b>brief</b>.\n</system-reminder>", "fix it"),
        (
            "# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nfix",
            "fix",
        ),
        ("<task-notification><id>7</id></task-notification>\nRead the output file.", ""),
        (
            "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n"
            "<command-args>to staging</command-args>",
            "/ship to staging",
        ),
        ("<system_instruction>You are hosted.</system_instruction>\n\n[Image #1] fix it", "fix it"),
        (
            "Implement the following plan:\n\n# Retries\n\nAlways…",
            "Implement the following plan: Retries",
        ),
        (
            "why is <div>this</div> in <system-reminder>?",
            "why is <div>this</div> in <system-reminder>?",
        ),
        ("<my-widget> does not render", "<my-widget> does not render"),
    ],
)
def test_the_users_words(prompt, words):
    assert prompted(prompt).text == words


def test_a_wrapped_prompt_acts_as_a_bare_one_and_a_notification_draws_nothing(api):
    Session(api).prompt("<ide_selection>x = 1</ide_selection> remember that walrus_cache is small")
    assert texts(at(api).list()) == ["walrus_cache is small"]
    assert Session(api, "b").prompt("<task-notification>walrus_cache</task-notification>") == ""
