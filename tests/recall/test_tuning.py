"""A small project, model-written, on which each of the ranker's terms decides some answer."""

from dataclasses import fields, replace

import pytest

from remnic.recall import tuning
from remnic.recall.search import search
from remnic.registry import log_key
from remnic.workspace import open_workspace
from tests.recall.test_search import diff_of
from tests.support import write_lines

MEMORIES = {
    "pause": {
        "content": "Time.timeScale 0 stops every coroutine that waits with WaitForSeconds.",
        "when": ["pausing the game", "timer frozen in the menu"],
    },
    "saves": {
        "content": "Bump SaveData.version whenever a serialized field is renamed.",
        "when": ["old save files fail to load", "changing player progress storage"],
    },
    "push": {"content": "Never push; the user does that.", "always": True},
    "broad": "Make changes step by step, run the tests and explain what the code does.",
    "atlas": "Sprites outside the atlas each cost a draw call on mobile.",
    "shader": "The water shader needs the depth texture, which is off on low quality.",
    "foam": "The foam shader is compiled only for desktop.",
    "audio": "Footstep sounds go through the mixer's effects group.",
    "music": "Background music is streamed from disk.",
    "steam": "Steam achievements unlock only after the overlay has started.",
    "lfs": "Large textures are kept in Git LFS.",
    "boss": "The ferryman boss reuses the kraken rig.",
    "terse": "Enemy spawning changed.",
    "spawn": "Enemy spawning is driven by wave tables in Resources, which designers edit in a"
    " spreadsheet and export nightly, so edits by hand are overwritten.",
    "remote": "The remote is mirrored every night.",
    "old": {"content": "Tuned the jump arc.", "entityRefs": ["Jump.cs"], "createdAt": "2020-01-01"},
    "new": {"content": "Tuned the landing.", "entityRefs": ["Jump.cs"]},
    "owner": {"content": "Ask the art team first.", "entityRefs": ["Hud.cs"]},
}
LONG = (
    "I am writing a blog post about the history of mobile games: sprites on early phones, music"
    " from chips, large textures, water effects, achievements, famous bosses, sounds of footsteps,"
    " app stores, adverts, pricing, reviews, piracy, marketing and festivals. Outline it."
)
FIRST = {
    "who is the ferryman?": "boss",
    "kraken on low quality mobile water": "shader",
    "loud noises are kept where?": "lfs",
    "commit and wrap up": "push",
    "spawning data": "spawn",
    "is the foam right in @Hud.cs": "owner",
    diff_of("Jump.cs"): "new",
    diff_of("Song.cs", "soundtrack = melody"): "music",
}
SHOWN = {
    "add a pause menu": {"pause"},
    "players lose their progress after the update": {"saves"},
    "performance is poor on phones, too many draw calls": {"atlas"},
    "achievement never pops": {"steam"},
    "which shader needs the depth texture?": {"shader"},
    "write the onboarding page; mention the spreadsheet that designers export nightly": {"spawn"},
    "fix the failing tests": set(),
    "yes, do it": set(),
    "what is the capital of Peru?": set(),
    LONG: set(),
}
TERMS = {field.name for field in fields(tuning.Tuning)}
TESTED_ELSEWHERE = {"crowding", "eagerness", "note"}


def wrong_answers(workspace):
    def ids(prompt, **options):
        workspace.stores.sessions.forget_project("", log_key(workspace.scope))
        return [memory.id for memory in search(workspace, prompt, **options).memories]

    first = {prompt: ids(prompt)[0] for prompt in FIRST}
    shown = {prompt: set(ids(prompt, limit=3, unasked=True)) for prompt in SHOWN}
    return {p: answer for p, answer in (first | shown).items() if answer != (FIRST | SHOWN)[p]}


@pytest.fixture
def workspace(api, model, cli, home):
    lines = [
        {"id": id_} | (given if isinstance(given, dict) else {"content": given})
        for id_, given in MEMORIES.items()
    ]
    cli(api, "import", write_lines(home / "in.jsonl", lines))
    return open_workspace(None, api)


def test_every_answer_is_right(workspace):
    assert wrong_answers(workspace) == {}


def test_no_term_can_be_removed_unnoticed(workspace, monkeypatch):
    shipped, unnoticed = tuning.TUNING, []
    for term in sorted(TERMS - TESTED_ELSEWHERE):
        without = replace(shipped, **{term: 9 if term == "near_the_best" else 0})
        monkeypatch.setattr(tuning, "TUNING", without)
        unnoticed += [] if wrong_answers(workspace) else [term]
    assert unnoticed == []
