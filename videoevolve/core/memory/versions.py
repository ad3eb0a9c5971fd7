"""A memory is a Base and at most one Delta (Eq. 2); a version is a memory with its index."""

from dataclasses import dataclass

from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.records import Base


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
