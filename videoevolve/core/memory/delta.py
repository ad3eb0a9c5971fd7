"""The Delta: the records that augmentation adds to a Base by taking closer looks (A.1.2)."""

from dataclasses import dataclass
from typing import Literal

Strategy = Literal["none", "uniform", "random", "learned"]
Region = Literal["full", "head", "middle", "tail", "boundary"]
Focus = Literal["action_state", "appearance_spatial", "text_alignment", "general"]


@dataclass(frozen=True, slots=True)
class Claim:
    """A record as the Writer proposed it, before any check."""

    description: str
    start: float
    end: float
    frame_ids: tuple[str, ...] = ()
    cue_ids: tuple[str, ...] = ()
    conflict: bool = False
    """Whether the Writer says that this contradicts what the memory already holds."""
    screen_text: bool = False


@dataclass(frozen=True, slots=True)
class DeltaRecord:
    """A claim that passed acceptance, owned by the Macro that holds its midpoint."""

    id: str
    macro_id: str
    claim: Claim
    tokens: int


@dataclass(frozen=True, slots=True)
class Visit:
    """One closer look. `frames` counts the pictures sent to the Writer, again for a repair; `accepted` the records."""

    macro_id: str
    region: Region
    level: int
    focus: tuple[Focus, ...]
    start: float
    end: float
    frames: int
    accepted: int


@dataclass(frozen=True, slots=True)
class Delta:
    """All that one augmentation found. It is immutable, and its `id` is a hash of its content.

    `conflicts` are claims that contradict the memory. They are kept apart and never searched.
    """

    id: str
    base_id: str
    strategy: Strategy
    tokenizer: str
    records: tuple[DeltaRecord, ...] = ()
    conflicts: tuple[DeltaRecord, ...] = ()
    visits: tuple[Visit, ...] = ()
