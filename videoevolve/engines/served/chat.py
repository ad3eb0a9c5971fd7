"""The chat-completions format: our messages as a server takes them, and what its answer says."""

import base64
import math
import re
from collections.abc import Sequence
from itertools import groupby

from pydantic import BaseModel, Field

from videoevolve.core.generation import Message
from videoevolve.engines.endpoint import Json
from videoevolve.engines.scoring import normalised

BREAK = "\u200b"
MARKUP = re.compile(r"<(?=[|｜/]?[A-Za-z_][\w▁.:-]*[|｜]?>)|\[(?=/?(INST|IMG|SYSTEM_PROMPT|TOOL_|AVAILABLE_TOOLS))")
"""The shapes of special tokens. The server's tokenizer is unknown, so an invisible break goes into each."""
THOUGHT = re.compile(r"\A\s*<think>.*?</think>", re.S)
FENCED = re.compile(r"[^{`]*```(?:json)?(.*)```[^`]*", re.S | re.I)
UNSEEN = 1e-9
"""The probability of a choice that the server did not list."""


class Token(BaseModel):
    token: str = ""
    logprob: float
    top_logprobs: list["Token"] | None = None


class Logprobs(BaseModel):
    content: list[Token] | None = None


class Said(BaseModel):
    content: str | None = None


class Choice(BaseModel):
    message: Said
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class Usage(BaseModel):
    prompt_tokens: float | None = None
    completion_tokens: float | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None

    @property
    def text(self) -> str:
        text = THOUGHT.sub("", self.choices[0].message.content or "")
        return text.replace(f"<{BREAK}", "<").replace(f"[{BREAK}", "[").strip()

    @property
    def input_tokens(self) -> int:
        return int((self.usage and self.usage.prompt_tokens) or 0)

    @property
    def output_tokens(self) -> int:
        return int((self.usage and self.usage.completion_tokens) or 0)


def unfenced(text: str) -> str:
    """Where a server ignores the constraint, its model may put the reply in a code block, with words around it."""
    return fenced[1].strip() if (fenced := FENCED.fullmatch(text)) else text


def data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def chat_messages(messages: Sequence[Message]) -> list[Json]:
    """A message with no picture is a plain string, which every server takes in every role."""
    chat = []
    for message in messages:
        content: list[Json] = []
        for shown, parts in groupby(message.parts, lambda part: bool(part.jpeg)):
            if shown:
                content += [{"type": "image_url", "image_url": {"url": data_url(part.jpeg)}} for part in parts]
            elif text := "".join(part.text for part in parts).encode(errors="replace").decode():
                content.append({"type": "text", "text": MARKUP.sub(rf"\g<0>{BREAK}", text)})
        plain = not any(part.jpeg for part in message.parts)
        chat.append({"role": message.role, "content": "".join(item["text"] for item in content) if plain else content})
    return chat


def choice_logprobs(tokens: Sequence[Token], picked: str, choices: Sequence[str]) -> tuple[float, ...]:
    """Each choice gets the probability of the listed alternatives that turn from the reply towards it.

    Without log-probabilities, the choice that was picked gets everything.
    """
    text = "".join(token.token for token in tokens)
    start = text.rfind(picked)
    closing = text[start + len(picked) :][:1]
    mass = dict.fromkeys(choices, UNSEEN)
    before, path = "", 0.0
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
