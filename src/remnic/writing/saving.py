"""Save a new memory in the right space, once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from remnic import registry
from remnic.errors import RemnicError
from remnic.memory import GLOBAL, MAX_CUES, Level, Memory, changed, space_fields, space_of
from remnic.recall.block import OPEN
from remnic.recall.echoes import echoes, without_own_output
from remnic.recall.indexing import embedding_of
from remnic.scope.rules import with_aliases, write_space
from remnic.sources import Source, policy
from remnic.store.sql import Store
from remnic.store.types import Selection
from remnic.text.display import one_line, shorten
from remnic.workspace import Workspace
from remnic.writing.authority import check_may_replace
from remnic.writing.gate import admit, write
from remnic.writing.refs import with_refs


@dataclass(frozen=True)
class Saved:
    memory: Memory
    masked: list[str]
    is_new: bool = True
    similar: Memory | None = None
    cues_left_out: int = 0
    replaced: Memory | None = None

    def remarks(self) -> list[str]:
        """Return what the writer should know besides the id."""
        remarks = []
        if self.masked:
            remarks.append(f"Secrets were masked before saving: {', '.join(self.masked)}.")
        if self.similar:
            near = f'{self.similar.id}, "{shorten(one_line(self.similar.content[:400]), 150)}"'
            remarks.append(f"It is close to {near}; supersede or forget that if it is outdated.")
        if self.cues_left_out:
            remarks.append(f"It has its {MAX_CUES} cues, so {self.cues_left_out} were left out.")
        if self.memory.awaits_keep:
            remarks.append(
                f"It becomes a standing rule once the user runs `remnic keep {self.memory.id}`."
            )
        return remarks


def save(
    workspace: Workspace,
    content: str,
    *,
    source: Source,
    category: str = "fact",
    refs: Sequence[str] = (),
    tags: Sequence[str] = (),
    when: Sequence[str] = (),
    always: bool = False,
    level: Level | None = None,
    supersedes: str | None = None,
    session: str | None = None,
    dry_run: bool = False,
) -> Saved:
    for echoed in echoes(workspace, content).values():
        is_here = echoed.status == "active" and space_of(echoed) in workspace.readable
        if is_here and not supersedes and not without_own_output(workspace, content).strip():
            if not (when or always):
                return Saved(echoed, [], is_new=False)
            content = echoed.content
    checkout = workspace.checkout
    space = write_space(workspace.scope, level)
    store = workspace.stores.for_writing(space, source)
    in_project = space != GLOBAL  # a global memory is read everywhere, so it tells of no project
    # A rule for every project is too much for an agent to set by itself.
    awaits_keep = always and source == "agent" and space == GLOBAL
    draft, masked = admit(
        Memory(
            content=content,
            category=category,
            entity_refs=tuple(refs),
            tags=tuple(tags),
            when=tuple(when),
            always=always and not awaits_keep,
            awaits_keep=awaits_keep,
            source=source,
            session=session if in_project and not workspace.stores.is_shared(space) else None,
            author=workspace.author,
            branch=workspace.scope.branch if in_project else None,
            commit=checkout.commit[:12] if checkout and checkout.commit and in_project else None,
            **space_fields(space),
        )
    )
    if source == "agent":
        _check_agent_write(draft)
    memory = with_refs(workspace, draft)
    older = _superseded(workspace, supersedes, memory) if supersedes else None
    if older and source == "agent":
        check_may_replace("agent", older[1], workspace.author)
    if dry_run:
        return Saved(memory, masked)
    embedder = workspace.embedder()
    embedding = embedding_of(embedder, memory) if embedder else None
    with store.transaction(space):
        same = same_text(store, memory)
        if same:
            memory, embedding = merged(same, memory), None
        admitted = admit(memory)
        if memory != same:
            write(store, [admitted], embedding)
        if older and older[0] is store:
            supersede(*older, memory)
    if older and older[0] is not store:
        supersede(*older, memory)
    if checkout and space.project:
        registry.record_folder(workspace.stores.home, checkout)
    if same and same.when != memory.when and embedder:
        store.set_embeddings([(admitted.memory, embedding_of(embedder, admitted.memory))])
    if same or older:
        left_out = len(set(draft.when) - set(memory.when))
        replaced = older[1] if older and older[1].id != memory.id else None
        return Saved(admitted.memory, masked, not same, cues_left_out=left_out, replaced=replaced)

    from remnic.writing.duplicates import near_duplicate  # numpy, which `list` must not wait for

    readable = embedder and embedder.familiarity(memory.content) > 0.5
    similar = near_duplicate(store, memory, embedding if readable else None)
    return Saved(admitted.memory, masked, similar=similar)


def _check_agent_write(memory: Memory) -> None:
    if space_of(memory) == GLOBAL and (memory.category != "preference" or memory.entity_refs):
        raise RemnicError(
            "Scope global is read in every project, so it is only for the user's own preferences.",
            fix="Use category preference and no refs, or leave scope out.",
        )
    if OPEN in memory.content:
        raise RemnicError("That text holds recalled notes, which are saved already.")


def _superseded(workspace: Workspace, memory_id: str, newer: Memory) -> tuple[Store, Memory]:
    space = space_of(newer)
    store, older = workspace.find(memory_id)
    if space_of(older) not in with_aliases(workspace.scope, space):
        raise RemnicError(
            f"Memory {older.id} is in {older.namespace}, and a memory supersedes only one in its"
            f" own namespace ({space.namespace}).",
            fix="Save with the older memory's scope, or without supersedes.",
        )
    twin = same_text(workspace.stores.for_writing(space, newer.source), newer)
    is_repeated = twin and twin.id == older.superseded_by
    if older.status == "superseded" and not is_repeated:
        raise RemnicError(f"Memory {older.id} is already superseded by {older.superseded_by}.")
    return store, older


def supersede(store: Store, older: Memory, newer: Memory) -> None:
    if older.id == newer.id:
        return
    with store.transaction(space_of(older)):
        for present in store.get([older.id]):
            retired = changed(present, status="superseded", superseded_by=newer.id)
            write(store, [admit(retired)])


def same_text(store: Store, memory: Memory) -> Memory | None:
    """Return another active memory of its space with this one's text, spacing aside."""
    selection = Selection(statuses=("active",), same_text_as=memory.content)
    found = store.select(space_of(memory), selection)
    return next((other for other in found if other.id != memory.id), None)


def merged(kept: Memory, repeated: Memory) -> Memory:
    """Add a repetition's refs, tags and cues. Said on purpose, a learned memory stops being one."""
    # An agent may propose that someone else's words become a rule, and may not make them one.
    only_proposes = repeated.source == "agent" != kept.source
    always = kept.always or (repeated.always and not only_proposes)
    is_adopted = policy(kept.source).automatic and not (only_proposes and kept.always)
    memory = replace(
        kept,
        entity_refs=tuple(dict.fromkeys([*kept.entity_refs, *repeated.entity_refs])),
        tags=tuple(dict.fromkeys([*kept.tags, *repeated.tags])),
        when=tuple(dict.fromkeys([*kept.when, *repeated.when]))[:MAX_CUES],
        always=always,
        awaits_keep=(kept.awaits_keep or repeated.awaits_keep or repeated.always) and not always,
        anchors={**kept.anchors, **repeated.anchors},
        source=repeated.source if is_adopted else kept.source,
    )
    return memory if memory == kept else changed(memory)
