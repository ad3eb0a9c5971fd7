"""Ollama's own chat API.

Its OpenAI-compatible route cannot set the context, and drops the first messages of a prompt that is too long without
saying so. Its own route takes the context with each request, and can be told to refuse instead.
"""

import base64

from pydantic import BaseModel, Field

from videoevolve.core.generation import Message
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.engines.served.chat import (
    AssistantMessage,
    Choice,
    Completion,
    Logprobs,
    Token,
    TokenCounts,
    pieces_of,
    post_for,
)
from videoevolve.engines.served.discovery import ServerFacts
from videoevolve.settings import ModelSettings, merge

REFUSES_SINCE = (0, 12, 6)
"""The first version that takes `truncate`."""
SCHEMA_WITHOUT_THINKING_SINCE = (0, 31, 2)
"""Earlier versions apply a thinking model's schema only once it has thought, so never if thinking is off."""
THINKS_IN_LEVELS = ("gptoss", "gpt-oss")
"""Architectures whose thinking cannot be turned off, and which take `low`, `medium` or `high`."""


class OllamaMessage(BaseModel):
    content: str = ""
    thinking: str = ""


class OllamaReply(BaseModel):
    """A reply from /api/chat, which fills `message`, or from /api/generate, which fills `response`."""

    done: bool
    done_reason: str = ""
    message: OllamaMessage = OllamaMessage()
    response: str = ""
    logprobs: list[Token] | None = None
    prompt_eval_count: int = 0
    eval_count: int = 0

    def as_completion(self) -> Completion:
        message = AssistantMessage(content=self.response or self.message.content, reasoning=self.message.thinking)
        # Ollama ends a reply that repeats one token 30 times, and leaves it unfinished. That is repaired like a cut.
        reason = self.done_reason if self.done else "length"
        return Completion(
            choices=[Choice(message=message, finish_reason=reason, logprobs=Logprobs(content=self.logprobs))],
            usage=TokenCounts(prompt_tokens=self.prompt_eval_count, completion_tokens=self.eval_count),
        )


class RenderedPrompt(BaseModel):
    rendered_template: str


class RenderReply(BaseModel):
    info: RenderedPrompt = Field(alias="_debug_info")


class OllamaApi:
    def __init__(self, endpoint: Endpoint, server: ServerFacts, settings: ModelSettings) -> None:
        self._endpoint, self._server, self._settings = endpoint, server, settings
        self.may_truncate = server.version < REFUSES_SINCE

    async def send(self, messages: tuple[Message, ...], fields: Json) -> Completion:
        """`fields` are those of a chat-completions request."""
        body, chat = self._body(fields), _ollama_messages(messages)
        reply = None
        if "format" in body and body.get("think") is False and self._withholds_schema:
            reply = await self._render_then_generate(body, chat)
        if reply is None:
            reply = await post_for(self._endpoint, "/api/chat", body | {"messages": chat}, OllamaReply)
        return reply.as_completion()

    def _body(self, fields: Json) -> Json:
        options: Json = {name: fields[name] for name in ("temperature", "seed") if name in fields}
        options |= {"num_ctx": self._server.context, "num_predict": fields["max_tokens"]}
        # Without `shift`, a reply that fills the context ends there instead of pushing the prompt's start out.
        body: Json = {"model": fields["model"], "stream": False, "truncate": False, "shift": False, "options": options}
        body |= {name: fields[name] for name in ("logprobs", "top_logprobs") if name in fields}
        if "response_format" in fields:
            body["format"] = fields["response_format"]["json_schema"]["schema"]
        if self._server.thinks:
            body["think"] = self._think()
        return merge(body, self._settings.extra_body)

    def _think(self) -> bool | str:
        effort = self._settings.reasoning_effort
        if self._server.architecture in THINKS_IN_LEVELS:
            return effort if effort in ("medium", "high") else "low"
        return self._settings.wants_thinking

    @property
    def _withholds_schema(self) -> bool:
        return REFUSES_SINCE <= self._server.version < SCHEMA_WITHOUT_THINKING_SINCE

    async def _render_then_generate(self, body: Json, chat: list[Json]) -> OllamaReply | None:
        """Has the chat route apply the model's template, and the raw route, which always applies a schema, run it.

        The field that asks for the prompt is meant for debugging. It is sent only to past versions, which all have it.
        The raw route puts each picture at its tag, so there is no reply if the rendered prompt lacks one.
        """
        request = body | {"messages": chat, "_debug_render_only": True}
        prompt = (await post_for(self._endpoint, "/api/chat", request, RenderReply)).info.rendered_template
        images = [image for message in chat for image in message.get("images", ())]
        if not all(f"[img-{number}]" in prompt for number in range(len(images))):
            return None
        raw = body | {"prompt": prompt, "images": images, "raw": True}
        return await post_for(self._endpoint, "/api/generate", raw, OllamaReply)


def _ollama_messages(messages: tuple[Message, ...]) -> list[Json]:
    """A message has one text and a list of pictures, so each piece gets its own, to keep labels beside their frames."""
    chat: list[Json] = []
    for message in messages:
        for piece in pieces_of(message) or [""]:
            if isinstance(piece, str):
                chat.append({"role": message.role, "content": piece})
            else:
                chat.append({"role": message.role, "content": "", "images": [base64.b64encode(piece).decode()]})
    return chat
