"""A question, its answer, and the episode that led there."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Any, Literal

from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.generation import Decision
from videoevolve.core.limits import MAX_OPTION_CHARS, MAX_OPTIONS, MAX_QUESTION_CHARS, MAX_TURNS
from videoevolve.core.media import Gap
from videoevolve.core.memory.records import Source
from videoevolve.core.retrieval.evidence import NodeType, ToolCall


@dataclass(frozen=True, slots=True)
class CitedSpan:
    """Where an earlier answer pointed. Without a `video_id`, it is in the video that is being asked."""

    start: float
    end: float
    video_id: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.end < math.inf:
            raise InputError("a citation in the history must have a start from 0, and an end that is not before it")


@dataclass(frozen=True, slots=True)
class ChatTurn:
    """An earlier question of a conversation with its answer, which is empty after an abstention."""

    question: str
    answer: str = ""
    citations: tuple[CitedSpan, ...] = ()


@dataclass(frozen=True, slots=True)
class Question:
    """Options come without their letters."""

    text: str
    options: tuple[str, ...] = ()
    memory_only: bool = False
    history: tuple[ChatTurn, ...] = ()
    """The earlier turns of the conversation, oldest first."""
    schema: str = ""
    """A JSON schema, as text, for the answer's `data`."""
    utc_offset: int | None = None
    """The minutes by which the asker's clock is ahead of UTC. None where the asker has this machine's clock."""

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise InputError("the question is empty")
        if not self.options and not any(map(str.isalnum, self.text)):
            raise InputError("the question has no words")
        if len(self.history) > MAX_TURNS:
            raise TooLarge(f"the history has more than {MAX_TURNS} turns; only the last few are read, so send those")
        if len(self.text) > MAX_QUESTION_CHARS:
            raise TooLarge(f"the question is longer than {MAX_QUESTION_CHARS} characters")
        if len(self.options) == 1 or len(self.options) > MAX_OPTIONS:
            raise InputError(f"a question takes no options, or 2 to {MAX_OPTIONS}; it has {len(self.options)}")
        if not all(option.strip() for option in self.options):
            raise InputError("an option is empty")
        if any(len(option) > MAX_OPTION_CHARS for option in self.options):
            raise TooLarge(f"an option is longer than {MAX_OPTION_CHARS} characters")


def schema_text(schema: Mapping[str, Any] | None) -> str:
    """A schema as a `Question` holds it. Letters are not escaped, since its words are read and compared."""
    if schema is None:
        return ""
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(schema, Mapping):
            return json.dumps(dict(schema), ensure_ascii=False, allow_nan=False).encode().decode()
    raise InputError("the schema must be a JSON object, with no NaN, Infinity or broken character in it")


@dataclass(frozen=True, slots=True)
class Citation:
    """Observed evidence. `id` is its `ev_*` in the episode, `doc_id` its id in the memory.

    A citation of speech may be narrowed to the sentences that hold the answer; `speaker` is who said them.
    """

    id: str
    doc_id: str
    type: NodeType
    source: Source
    start: float
    end: float
    text: str
    keyframe_id: str | None = None
    video_id: str = ""
    speaker: str = ""
    video_name: str = ""
    wall_start: str | None = None
    wall_end: str | None = None
    """For a live source: the same times on the wall clock, in ISO 8601."""


@dataclass(frozen=True, slots=True)
class Step:
    """One used slot: a tool call and the evidence that it showed, or an invalid action and its feedback."""

    index: int
    call: ToolCall | None
    summary: str
    evidence: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Usage:
    tool_calls: int = 0
    invalid_actions: int = 0
    raw_frames: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(own + more for own, more in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class Check:
    """How an answer was checked against its evidence: the method, and the models' scores by their names."""

    method: str
    scores: dict[str, float]
    trust: float = 1.0
    """How far the question asks for this kind of answer. It multiplies the confidence."""


@dataclass(frozen=True, slots=True)
class Answer:
    """On an abstention `answer` says what is unresolved and `citations` are the nearest moments.

    `examined` is the share of the video behind an answer about all of it. `draft` and `coverage` are the version's.
    `confidence` is the chance that the answer is right, or on an abstention that the withheld one was. It is made
    from `check`, and is `calibrated` only where the numbers behind it were fitted for the models that ran.
    """

    answer: str
    option: str | None
    abstained: bool
    policy: Literal["guided", "agent"]
    citations: tuple[Citation, ...]
    steps: tuple[Step, ...]
    usage: Usage
    video_id: str
    version_id: str
    examined: float | None = None
    draft: bool = False
    coverage: float = 1.0
    gaps: tuple[Gap, ...] = ()
    confidence: float = 0.0
    calibrated: bool = False
    check: Check | None = None
    notices: tuple[str, ...] = ()
    """Plain sentences on what has happened to the video's files since its memory was written."""
    data: Any = None
    """The answer in the shape of the question's schema. None without a schema, and on an abstention."""

    def as_turn(self, question: str) -> ChatTurn:
        """This answer as history for the next question. An abstention's nearest moments are no place to go on from."""
        if self.abstained:
            return ChatTurn(question)
        return ChatTurn(question, self.answer, tuple(CitedSpan(it.start, it.end, it.video_id) for it in self.citations))


@dataclass(frozen=True, slots=True)
class Episode:
    """`valid` is false where the policy ended with neither an answer nor an abstention."""

    answer: Answer
    decisions: tuple[Decision, ...]
    valid: bool = True
