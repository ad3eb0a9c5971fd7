"""Talking to a generative model, and the record of it that training needs."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["retrieval", "controller"]


@dataclass(frozen=True, slots=True)
class Part:
    """A piece of a message: text, or one picture. An engine never reads a special token in the text."""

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
    """What a reply is held to: a JSON schema, a list of whole legal replies, or nothing.

    The schema is kept as text, because the order of its keys matters.
    """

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
    """A request to a model. `want_tokens` asks for the `Tokens` of its reply, which training needs.

    `previous` holds the tokens up to the end of the last assistant turn, so that only later messages are tokenized.
    """

    messages: tuple[Message, ...]
    constraint: Constraint = Constraint()
    max_tokens: int = 512
    temperature: float = 0.0
    seed: int = 0
    want_tokens: bool = False
    previous: Tokens | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's reply. `cut_off` says that it ran into a length limit."""

    text: str
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    weight_version: str = ""
    tokens: Tokens | None = None


@dataclass(frozen=True, slots=True)
class ModelCard:
    """What a model can do. `image_tokens` is the most that a frame costs; `gives_tokens` whether RL can use it."""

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
    """How an episode's replies are sampled. Each decision draws a seed of its own from `seed`."""

    temperature: float = 0.0
    seed: int = 0
    want_tokens: bool = False
