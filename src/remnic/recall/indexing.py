"""Give memories their vectors, at once or when the model has become available."""

from collections.abc import Callable, Iterable
from itertools import islice

from remnic.memory import Space
from remnic.store.protocol import Embedding, Selection
from remnic.workspace import Workspace

Progress = Callable[[int, int], None]
"""Told how much of how much is done."""

_BATCH = 100


def embed(workspace: Workspace, content: str) -> Embedding | None:
    embedder = workspace.embedder()
    return Embedding(embedder.id, embedder.embed(content).tobytes()) if embedder else None


def fill_vectors(
    workspace: Workspace,
    spaces: Iterable[Space],
    *,
    most: int | None = None,
    progress: Progress | None = None,
) -> int:
    """Embed active memories that have no vector from the present model; return how many."""
    if not (embedder := workspace.embedder()):
        return 0
    lacking = Selection(statuses=("active",), lacking_model=embedder.id)
    spaces = list(spaces)
    total = workspace.stores.count(spaces, lacking)
    total = total if most is None else min(total, most)
    done = 0
    for space in spaces:
        for store in workspace.stores.holding(space):
            waiting = islice(store.select(space, lacking), total - done)
            while batch := list(islice(waiting, _BATCH)):
                store.set_embeddings(
                    [
                        (m, Embedding(embedder.id, embedder.embed(m.content).tobytes()))
                        for m in batch
                    ]
                )
                done += len(batch)
                if progress:
                    progress(done, total)
    return done
