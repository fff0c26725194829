#!/usr/bin/env python3
"""Set up `.venv` with the locked versions, and run the tests. Arguments go to pytest."""

import subprocess
import sys

from install import CHECKOUT, install_into


def main() -> int:
    programs = install_into(
        CHECKOUT / ".venv", "--group", "dev", "--editable", ".[postgres,server]"
    )
    pytest = [programs / "python", "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4"]
    return subprocess.run([*pytest, *sys.argv[1:]], cwd=CHECKOUT).returncode


if __name__ == "__main__":
    sys.exit(main())
