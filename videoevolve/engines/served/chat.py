"""The chat-completions format: our messages as a server takes them, and what its answer says."""

import base64
import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from videoevolve.core.errors import Unavailable
from videoevolve.core.generation import Message, Part
from videoevolve.core.sent_pictures import picture_digest
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.engines.scoring import normalised

ReplyType = TypeVar("ReplyType", bound=BaseModel)

BREAK = "\u200b"
"""A zero-width space. Put inside what looks like a special token, it makes the server read that as plain text."""
MARKUP = re.compile(
    r"<(?=[|｜/]?[A-Za-z_][\w▁.:-]*[|｜]?>)|\[(?=/?(INST|IMG|img[\]-]|SYSTEM_PROMPT|TOOL_|AVAILABLE_TOOLS))"
)
"""The start of anything shaped like a special token. Shapes are matched, since the server's tokenizer is unknown."""
THOUGHT = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.S)
FENCED = re.compile(r"[^{`]*```(?:json)?(.*)```[^`]*", re.S | re.I)
UNSEEN = 1e-9
"""The probability of a choice that the server did not list."""


class Token(BaseModel):
    token: str = ""
    logprob: float
    top_logprobs: list["Token"] | None = None


class Logprobs(BaseModel):
    content: list[Token] | None = None


class AssistantMessage(BaseModel):
    """A reply's message. Servers that separate thinking from the answer put it in one of the last two fields."""

    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class Choice(BaseModel):
    message: AssistantMessage
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class OutputDetails(BaseModel):
    reasoning_tokens: float | None = None


class TokenCounts(BaseModel):
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    total_tokens: float | None = None
    completion_tokens_details: OutputDetails | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: TokenCounts | None = None

    def text(self, json_wanted: bool) -> str:
        """The answer, without the thinking before it.

        If the answer is empty and the thinking is a JSON object, that is returned. A model that is held to a schema
        from its first token never closes its thinking, so Ollama and LM Studio file its whole reply as thinking.
        """
        text = THOUGHT.sub("", self.choices[0].message.content or "")
        if json_wanted and not text.strip():
            with suppress(ValueError, RecursionError):
                if isinstance(json.loads(self._reasoning, strict=False), dict):
                    text = self._reasoning
        return text.replace(f"<{BREAK}", "<").replace(f"[{BREAK}", "[").strip()

    @property
    def cut_off(self) -> bool:
        return self.choices[0].finish_reason in ("length", "model_length", "max_tokens")

    @property
    def shows_thinking(self) -> bool:
        """Whether the model spent tokens on thinking. Hosted APIs hide the thinking itself, and only count it."""
        content, usage = self.choices[0].message.content or "", self.usage or TokenCounts()
        counted = usage.completion_tokens_details and usage.completion_tokens_details.reasoning_tokens
        uncounted = usage.completion_tokens is not None and self.output_tokens > usage.completion_tokens
        return bool(self._reasoning or THOUGHT.match(content) or counted or uncounted or (self.cut_off and not content))

    @property
    def input_tokens(self) -> int:
        return int((self.usage and self.usage.prompt_tokens) or 0)

    @property
    def output_tokens(self) -> int:
        """The reply's tokens, including its thinking, which Gemini counts only in the total."""
        usage = self.usage or TokenCounts()
        return int(max(usage.completion_tokens or 0, (usage.total_tokens or 0) - self.input_tokens))

    @property
    def _reasoning(self) -> str:
        message = self.choices[0].message
        return str(message.reasoning or message.reasoning_content or "").strip()


async def post_for(endpoint: Endpoint, path: str, body: Json, reply_type: type[ReplyType]) -> ReplyType:
    """Posts a request, and parses the reply as `reply_type`."""
    try:
        return reply_type.model_validate(await endpoint.post(path, body))
    except ValidationError:
        raise Unavailable(f"What {endpoint.name} sent from {path} is not a model's reply") from None


def unfenced(text: str) -> str:
    """The reply without the Markdown code block that a model may wrap it in if its server ignores the constraint."""
    return fenced[1].strip() if (fenced := FENCED.fullmatch(text)) else text


def data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def pieces_of(message: Message) -> list[str | bytes]:
    """The message's pictures, and the texts between them with anything like a special token broken up."""
    pieces: list[str | bytes] = []
    for shown, parts in groupby(message.parts, lambda part: bool(part.jpeg)):
        if shown:
            pieces += [part.jpeg for part in parts]
        elif text := "".join(part.text for part in parts).encode(errors="replace").decode():
            pieces.append(MARKUP.sub(rf"\g<0>{BREAK}", text))
    return pieces


def chat_messages(messages: Sequence[Message], answered: int | None = None) -> list[Json]:
    """The messages as JSON. One without pictures is a plain string, which every server takes in every role."""
    chat: list[Json] = []
    for index, message in enumerate(messages):
        is_sent = None if answered is None else index < answered
        pieces = pieces_of(message)
        texts = [piece for piece in pieces if isinstance(piece, str)]
        content = "".join(texts) if len(texts) == len(pieces) else [_content_part(one, is_sent) for one in pieces]
        chat.append({"role": message.role, "content": content})
    return chat


def with_note(messages: tuple[Message, ...], note: str) -> tuple[Message, ...]:
    """The messages, with `note` as a last paragraph of the last one."""
    if not note:
        return messages
    *earlier, last = messages
    return (*earlier, Message(last.role, (*last.parts, Part(f"\n\n{note}"))))


def _content_part(piece: str | bytes, is_sent: bool | None) -> Json:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    part: Json = {"type": "image_url", "image_url": None if is_sent else {"url": data_url(piece)}}
    return part if is_sent is None else part | {"uuid": picture_digest(piece)}


def choice_logprobs(tokens: Sequence[Token], picked: str, choices: Sequence[str]) -> tuple[float, ...]:
    """An estimate of each choice's log-probability, from one reply that spelled the choice `picked`.

    At each token of that reply, the server lists its likeliest alternatives. An alternative that would have led to
    another choice adds its probability to that choice. If the server lists none, `picked` gets all the probability.
    """
    text = "".join(token.token for token in tokens)
    start = text.rfind(picked)
    closing = text[start + len(picked) :][:1]
    mass = dict.fromkeys(choices, UNSEEN)
    before, path = "", 0.0  # the reply's text so far, and the log-probability of the part that spells the choice
    for token in tokens if start >= 0 else ():
        if start < len(before + token.token) and len(before) <= start + len(picked):
            for other in token.top_logprobs or ():
                turned = before + other.token
                if other.token == token.token or len(turned) <= start or not turned.startswith(text[:start]):
                    continue
                said = turned[start:]
                towards = [
                    choice
                    for choice in choices
                    if (choice + closing).startswith(said) or said.startswith(choice + closing)
                ]
                for choice in towards:
                    mass[choice] += math.exp(path + other.logprob) / len(towards)
            path += token.logprob
        before += token.token
    mass[picked] += math.exp(path)
    return normalised([math.log(mass[choice]) for choice in choices])
