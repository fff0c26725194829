"""Fit the direction that tells a request for a review, and measure it on prompts it has not seen.

Both files of prompts are model-written and model-labelled.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from sandbox import fetched_model

from remnic.config import Config
from remnic.recall import review
from remnic.text.model import load_model

_RIDGE = 0.5


def prompts(name: str) -> list[dict]:
    return json.loads(Path(__file__).with_name(f"review-{name}.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true", help="write the direction first")
    embedder = load_model(Config(model_path=fetched_model()))
    if parser.parse_args().fit:
        examples = prompts("examples")
        vectors = np.array([embedder.embed(each["prompt"].lower()) for each in examples])
        labels = np.array([1 if each["review"] else -1 for each in examples])
        weights = np.linalg.solve(vectors @ vectors.T + _RIDGE * np.eye(len(labels)), labels)
        direction = [round(float(value), 3) for value in weights @ vectors]
        review.DIRECTIONS.write_text(json.dumps({embedder.id: direction}) + "\n")
    for wanted in (True, False):
        said = [each["prompt"] for each in prompts("held-out") if each["review"] == wanted]
        taken = sum(review.asks_for_review(prompt, embedder) for prompt in said)
        print(f"{'requests' if wanted else 'others'} taken for a review: {taken} of {len(said)}")


if __name__ == "__main__":
    main()
