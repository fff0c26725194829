"""Show that import, export and masking grow in step with their input."""

import subprocess
import sys
import time

from corpus import Corpus
from sandbox import Sandbox, sandbox

from remnic.text.masking import mask_secrets

PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
NEARLY_SECRETS = [
    *("a", "a:", "://a:", "://a:b@", "eyJ", "eyJaaaaaaaaa.", "sk-", "password=", "password='"),
    *("token: ", "bearer a", "-----BEGIN PRIVATE KEY-----", "-u a", "1", " "),
    *("user ", "key=a", "password=a;a", "token for a ", "<token>", "sshpass ", "://a:b@a/"),
    *("pwd.", "Password", "pwd=1", "pwd("),
]


def cost(box: Sandbox, *args: object) -> tuple[float, float]:
    """Return a command's seconds and its peak resident megabytes."""
    start = time.perf_counter()
    # Through a small process, since a child's peak starts at the size of its parent.
    command = [sys.executable, "-c", PEAK_OF_CHILD, *box.command(*args)]
    peak = int(subprocess.check_output(command, cwd=box.home, env=box.env))
    return time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)


def masking_seconds(unit: str, chars: int) -> float:
    text = unit * (chars // len(unit))
    start = time.perf_counter()
    mask_secrets(text)
    return time.perf_counter() - start


def main() -> None:
    costs = []
    for count in (10_000, 100_000):
        with sandbox(None) as box:
            path = box.write_lines(Corpus(1).memories(count))
            costs.append(
                {"import": cost(box, "import", path), "export": cost(box, "export", "--all")}
            )
    for name in costs[0]:
        (small_s, small_mb), (large_s, large_mb) = (sized[name] for sized in costs)
        print(
            f"{name}, 100,000 / 10,000: {large_s:.1f} s / {small_s:.1f} s = "
            f"{large_s / small_s:.1f}; {large_mb:.0f} MB"
            f" / {small_mb:.0f} MB = {large_mb / small_mb:.2f}"
        )
    timed = {unit: [masking_seconds(unit, n) for n in (50_000, 500_000)] for unit in NEARLY_SECRETS}
    unit, (small_s, large_s) = max(timed.items(), key=lambda item: item[1][1])
    print(
        f"masking, 500,000 / 50,000 characters of {unit!r}, the slowest text:"
        f" {large_s:.2f} s / {small_s:.3f} s = {large_s / small_s:.1f}"
    )


if __name__ == "__main__":
    main()
