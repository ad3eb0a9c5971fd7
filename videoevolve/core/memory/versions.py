"""A memory is a Base and at most one Delta (Eq. 2); a version is a memory with its index."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from videoevolve.core.codec import FORMAT_VERSION, content_id
from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.records import Base
from videoevolve.core.memory.tracks import track_keys

if TYPE_CHECKING:
    from videoevolve.core.ports.store import Memories


@dataclass(frozen=True, slots=True)
class Memory:
    base: Base
    delta: Delta | None = None


@dataclass(frozen=True, slots=True)
class Embedders:
    """Model names. Without `image`, keyframes have no vectors."""

    text: str
    image: str = ""


@dataclass(frozen=True, slots=True)
class LiveSpan:
    """The part of a live source that a version holds. `origin` is the Unix time at which its clock reads zero."""

    origin: float
    start: float
    end: float
    watching: bool


@dataclass(frozen=True, slots=True)
class Version:
    """Immutable: `id` comes from the other fields.

    A draft is a snapshot of a build under way; `coverage` is the share of the video that the Writer has seen.
    """

    id: str
    video_id: str
    base_id: str
    base_key: str
    delta_id: str | None
    embedders: Embedders
    draft: bool = False
    coverage: float = 1.0
    track_keys: tuple[str, ...] = ()
    """The names of its tracks' saved parts, which are kept for as long as it is."""
    format: int = 1
    """The format in which it was indexed."""
    live: LiveSpan | None = None


def version_of(memory: Memory, embedders: Embedders, draft: bool = False, coverage: float = 1.0) -> Version:
    base, delta = memory.base, memory.delta
    fields = (base.video_id, base.id, base.key, delta.id if delta else None, embedders, draft, float(coverage))
    return Version(content_id(*fields), *fields, track_keys(base), FORMAT_VERSION)


def with_own_id(memory: Memory) -> Memory:
    """The memory after its Base was changed: that gets the id of its new content, and the Delta goes with it."""
    base = replace(memory.base, id=content_id(replace(memory.base, id="")))
    delta = memory.delta
    if delta and delta.base_id != base.id:
        delta = replace(delta, id="", base_id=base.id)
        delta = replace(delta, id=content_id(delta))
    return Memory(base, delta)


async def load_memory(store: "Memories", version: Version) -> Memory:
    base = await store.get_base(version.video_id, version.base_id)
    return Memory(base, await store.get_delta(version.video_id, version.delta_id) if version.delta_id else None)
