"""Ask Codex's model one question, without the tools and instructions of a coding session."""

import json
from contextlib import suppress
from pathlib import Path

from remnic.connectors.documents import toml_document
from remnic.connectors.loose_json import object_in, text_at
from remnic.errors import RemnicError
from remnic.memory import Json
from remnic.model_call import ModelCall

_FEATURES_WITH_TOOLS = """
    apps browser_use code_mode_host computer_use goals hooks image_generation memories multi_agent
    multi_agent_v2 plugins shell_tool sleep_tool tool_suggest unified_exec view_image
""".split()


def model_call(folder: Path, scratch: Path) -> ModelCall:
    config: Json = {}
    with suppress(RemnicError):  # Codex will say what is wrong with the file
        config = toml_document(folder / "config.toml").data.unwrap()
    servers = (
        f"{json.dumps(name)} = {{enabled = false}}" for name in object_in(config.get("mcp_servers"))
    )
    (instructions := scratch / "instructions.md").write_text("Reply with JSON only.")
    # As settings and not as --disable, which fails for a feature that a version lacks.
    settings = [
        *(f"features.{feature}=false" for feature in _FEATURES_WITH_TOOLS),
        f"mcp_servers={{{', '.join(servers)}}}",
        f"model_instructions_file={json.dumps(str(instructions))}",
        'developer_instructions=""',
        "agents.enabled=false",
        "skills.include_instructions=false",
        "project_doc_max_bytes=0",
        'web_search="disabled"',
        "notify=[]",
    ]
    options = [word for setting in settings for word in ("-c", setting)]
    providers = object_in(config.get("model_providers")).values()
    return ModelCall(
        ["codex", "exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", *options, "-"],
        {"CODEX_HOME": str(_without_instructions(folder, config, scratch / "codex"))},
        [text_at(provider, "env_key") for provider in providers],
    )


def _without_instructions(folder: Path, config: Json, stand_in: Path) -> Path:
    """No setting keeps the global AGENTS.md out, so Codex gets a folder that lacks it."""
    is_in_a_keyring = config.get("cli_auth_credentials_store") in ("keyring", "auto")
    if is_in_a_keyring and not (folder / "auth.json").exists():
        return folder  # the sign-in is filed under this path
    stand_in.mkdir()
    for file in filter(Path.is_file, folder.glob("*")):
        if not file.name.startswith("AGENTS") and ".sqlite" not in file.name:
            (stand_in / file.name).symlink_to(file)
    return stand_in
