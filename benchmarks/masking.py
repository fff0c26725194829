"""Measure masking's two error rates. docs/figures.md has the method."""

import argparse
import base64
import json
import random
import re
import string
import uuid
from collections.abc import Iterator
from pathlib import Path

from remnic.connectors.clients import past_sessions
from remnic.events import Stopped
from remnic.text.masking import mask_secrets

_LETTERS = string.ascii_letters + string.digits
_WORDS = "Summer Winter Dragon Welcome Admin Falcon Coffee Monkey".split()


def made_up(kind: str, chance: random.Random) -> str:
    return {
        "PW": "".join(chance.choices(_LETTERS + "!@#%^*_-", k=chance.randint(10, 16))),
        "HUMAN": f"{chance.choice(_WORDS)}{chance.randint(1, 2026)}{chance.choice(['!', '#', ''])}",
        "ALNUM": "".join(chance.choices(_LETTERS, k=chance.randint(24, 40))),
        "HEX": chance.randbytes(chance.randint(16, 32)).hex(),
        "B64": base64.b64encode(chance.randbytes(chance.randint(24, 32))).decode(),
        "UUID": str(uuid.UUID(bytes=chance.randbytes(16))),
    }[kind]


def missed(forms: list[str], tries: int) -> Iterator[str]:
    """Yield each filled-in form in which six characters of the secret survive in a row."""
    chance = random.Random(1)
    for form in forms * tries:
        before, kind, after = re.split(r"<<([A-Z0-9]+)>>", form, maxsplit=1)
        secret = made_up(kind, chance)
        masked = mask_secrets(before + secret + after)[0]
        if any(secret[at : at + 6] in masked for at in range(len(secret) - 5)):
            yield masked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", type=Path, help="a JSON list of texts with <<PW>> and the like")
    parser.add_argument("texts", type=Path, nargs="*", help="JSON Lines with content or prompt")
    parser.add_argument("--answers", action="store_true", help="also your clients' final answers")
    args = parser.parse_args()
    forms = json.loads(args.forms.read_bytes())
    print(
        f"masked: {1 - len(list(missed(forms, 10))) / (10 * len(forms)):.3f} of {len(forms)} forms"
    )
    rows = (json.loads(line) for path in args.texts for line in path.read_bytes().splitlines())
    texts = {row.get("content") or row["prompt"] for row in rows}
    if args.answers:
        said = (event.what for session in past_sessions() for event in session.events())
        texts |= {what.answer for what in said if isinstance(what, Stopped)}
    changed = [masked for text in texts if (masked := mask_secrets(text)[0]) != text]
    print(f"changed: {len(changed)} of {len(texts)} texts")
    for text in changed:
        print("   ", re.findall(r".{0,60}\[masked.{0,30}", text, re.DOTALL))


if __name__ == "__main__":
    main()
