"""Talking to a generative model, and the record of it that training needs."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["retrieval", "controller"]


@dataclass(frozen=True, slots=True)
class Part:
    """Text, or one picture. Text is only ever text: an engine never reads a special token in it."""

    text: str = ""
    jpeg: bytes = b""


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    parts: tuple[Part, ...]

    @staticmethod
    def of(role: Literal["system", "user", "assistant"], text: str) -> "Message":
        return Message(role, (Part(text),))


@dataclass(frozen=True, slots=True)
class Constraint:
    """A JSON schema (as text, since key order matters), or whole legal replies, or neither."""

    schema: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Tokens:
    """Exactly what a sampler saw and drew.

    `input_ids` has its image placeholders expanded, and `output_ids` ends with the stop token where one was drawn.
    `logprobs` are normalised after the grammar's mask and the temperature, which counts as 1 for a greedy reply.
    `grammar` is EBNF, empty if unconstrained.
    """

    input_ids: tuple[int, ...]
    output_ids: tuple[int, ...]
    logprobs: tuple[float, ...]
    grammar: str
    temperature: float


@dataclass(frozen=True, slots=True)
class Prompt:
    """With `previous`, the tokens of the last assistant turn, only the messages after that turn are tokenised."""

    messages: tuple[Message, ...]
    constraint: Constraint = Constraint()
    max_tokens: int = 512
    temperature: float = 0.0
    seed: int = 0
    want_tokens: bool = False
    previous: Tokens | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """`cut_off` says that the reply ran into a length limit; the caller decides whose failure that is."""

    text: str
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    weight_version: str = ""
    tokens: Tokens | None = None


@dataclass(frozen=True, slots=True)
class ModelCard:
    """`image_tokens` is an upper bound for one frame; `gives_tokens` says whether RL can use this engine."""

    model: str
    context: int
    max_output: int
    sees_images: bool
    image_tokens: int
    gives_tokens: bool = False
    weight_version: str = ""
    concurrency: int = 16
    max_images: int | None = None
    """The most pictures in one prompt, where the server has a limit besides its context."""


@dataclass(frozen=True, slots=True)
class Weights:
    """A checkpoint folder that the engine can read: whole safetensors weights, or a LoRA adapter."""

    path: str
    version: str
    kind: Literal["full", "lora"] = "full"


@dataclass(frozen=True, slots=True)
class Decision:
    """One turn of a policy: what it was shown, what it was allowed to say, and what it said."""

    messages: tuple[Message, ...]
    constraint: Constraint
    reply: Reply
    valid: bool = True


@dataclass(frozen=True, slots=True)
class Decoding:
    """How an episode samples. Each decision draws its own seed from `seed`."""

    temperature: float = 0.0
    seed: int = 0
    want_tokens: bool = False
