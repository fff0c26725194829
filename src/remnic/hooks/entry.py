"""`remnic-hook CLIENT [--config FILE]`: pass stdin to the daemon and print its answer.

This runs on every prompt and file access, so it imports only what the interpreter has loaded
already, and two small C modules. It always exits 0: exit code 2 would swallow the user's prompt.
"""

import _thread
import os
import sys
import time

from remnic.daemon_socket import (
    FAULT_LOG,
    config_path,
    connect,
    connect_or_start,
    data_folder,
    exchange,
)

DAEMON_WAIT_S = 1.2
GIVE_UP_S = 1.8
_TIME_TO_PRINT_S = 0.05
_LARGEST_EVENT = 64_000_000


_UNSURE = (
    "Remnic ran out of time, so it could not save anything that the user asked it to remember."
    " Save that with remnic_memory_store, or tell the user."
)
_client, _payload, _data_folder_in_use = "", b"", ""
_printing = _thread.allocate_lock()


def main() -> None:
    try:
        _thread.start_new_thread(_give_up, ())
        _print(_answer(time.monotonic() + DAEMON_WAIT_S))
    finally:
        os._exit(0)  # also skips the interpreter's shutdown, which takes longer than the hook


def _print(answer: bytes) -> None:
    if _printing.acquire(timeout=0.1):  # never released: a hook answers once
        while answer:
            answer = answer[os.write(1, answer) :]


def _give_up() -> None:
    time.sleep(GIVE_UP_S)
    try:
        _print(_last_words())
        if _data_folder_in_use:
            path = os.path.join(_data_folder_in_use, FAULT_LOG)
            line = time.strftime("%Y-%m-%dT%H:%M:%SZ A hook ran out of time.\n", time.gmtime())
            os.write(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), line.encode())
    finally:
        os._exit(0)


def _last_words() -> bytes:
    """A "remember that" must not vanish in silence, and by now there is no time for an import."""
    prompt = _payload.partition(b'"prompt"')[2].lower()
    spellings = (
        word.encode(code)
        for word in ("remember", "记住", "覚えて")
        for code in ("utf-8", "unicode_escape")
    )
    names = [
        n
        for n in ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt")
        if f'"{n}"'.encode() in _payload
    ]
    if not (names and any(word in prompt for word in spellings)):
        return b""
    context = f'"additionalContext": "{_UNSURE}"'
    if names[0] == "beforeSubmitPrompt":
        context = f'"continue": true, "additional_context": "{_UNSURE}"'
    elif _client != "copilot-cli":
        context = f'"hookSpecificOutput": {{"hookEventName": "{names[0]}", {context}}}'
    return f"{{{context}}}\n".encode()


def _answer(deadline: float) -> bytes:
    global _client, _payload, _data_folder_in_use
    arguments = [
        part
        for argument in sys.argv[1:]
        for part in argument.replace("--config=", "--config\0").split("\0")
    ]
    is_named = "--config" in arguments[:-1]
    config = config_path(arguments.pop(arguments.index("--config") + 1) if is_named else "")
    client = next((argument for argument in arguments if argument[:1] != "-"), "")
    payload = sys.stdin.buffer.read(_LARGEST_EVENT)
    if os.environ.get("REMNIC_HOOKS") == "off":  # in the program that distils
        return b""
    _client, _payload = client, payload
    gives_up = deadline - DAEMON_WAIT_S + GIVE_UP_S
    try:
        _data_folder_in_use = data_folder(config)
        try:
            connection = connect(_data_folder_in_use)
        except (FileNotFoundError, ConnectionRefusedError):
            os.makedirs(_data_folder_in_use, 0o700, exist_ok=True)
            connection = connect_or_start(_data_folder_in_use, config, deadline)
            # A new daemon gets all the time: starting its work over here could not overtake it.
            deadline = gives_up - _TIME_TO_PRINT_S
        return exchange(connection, client, config, payload, deadline)
    except Exception:  # whatever went wrong, the slow path finds it again and logs it
        from remnic.hooks.handler import respond_alone

        return respond_alone(gives_up - time.monotonic(), client, config, payload)
