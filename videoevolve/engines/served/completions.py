"""The OpenAI chat-completions route. Servers differ in which of its optional fields they accept."""

import json
import re
from functools import partial

from videoevolve.core.errors import BadReply
from videoevolve.core.generation import Message
from videoevolve.core.sent_pictures import with_pictures_sent_once
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.engines.failures import AccessDenied
from videoevolve.engines.served.chat import Completion, chat_messages, post_for, with_note
from videoevolve.engines.served.discovery import ServerFacts
from videoevolve.engines.served.schemas import BOUNDS, without_bounds
from videoevolve.settings import ModelSettings, merge

TEMPLATE_SERVERS = ("vllm", "llamacpp", "sglang")
"""Servers that pass `chat_template_kwargs` to the model's template, and refuse a prompt that is too long."""
DISPENSABLE = (
    "max_tokens",
    "temperature",
    "seed",
    "logprobs",
    "reasoning_effort",
    "chat_template_kwargs",
    "response_format",
)
"""The fields that a request can do without, or say in another way, if the server refuses them."""
UNSUPPORTED = re.compile(
    r"unsupported|not support|deprecated|unknown|unrecognized|unavailable|not (permitted|allowed|enabled)"
    r"|must be (one of|')",
    re.I,
)


class CompletionsApi:
    """Sends chat requests. When the server refuses a field, that request and all later ones go without it.

    Fields that the user set are always sent.
    """

    def __init__(self, endpoint: Endpoint, server: ServerFacts, settings: ModelSettings) -> None:
        self._endpoint = endpoint
        self.may_truncate = server.kind not in TEMPLATE_SERVERS
        self._thinking_fields: Json = {}
        if server.kind in TEMPLATE_SERVERS:
            self._thinking_fields = {"chat_template_kwargs": {"enable_thinking": settings.wants_thinking}}
        elif server.kind == "library":  # Ollama, behind a proxy that hides its own API
            self._thinking_fields = {"reasoning_effort": "none"}
        effort = {"reasoning_effort": settings.reasoning_effort} if settings.reasoning_effort else {}
        self._user_fields = effort | settings.extra_body
        self._names_pictures = settings.vllm
        self._refused: set[str] = set()
        self._takes_bounds = True

    async def send(self, messages: tuple[Message, ...], fields: Json) -> Completion:
        if self._names_pictures:
            return await with_pictures_sent_once(messages, partial(self._send, messages, fields), miss=BadReply)
        return await self._send(messages, fields, None)

    async def _send(self, messages: tuple[Message, ...], fields: Json, answered: int | None) -> Completion:
        fields = self._thinking_fields | fields
        bounded = self._takes_bounds
        while True:
            body = self._body(messages, fields, bounded, answered)
            try:
                completion = await post_for(self._endpoint, "/v1/chat/completions", body, Completion)
            except AccessDenied as error:  # how OpenAI refuses log-probabilities for its reasoning models
                if not (field := self._refused_field(body, str(error))):
                    raise
                self._refused.add(field)
            except BadReply as error:
                field = self._refused_field(body, str(error))
                names_a_bound = any(keyword in str(error) for keyword in BOUNDS)
                # Gemini refuses a schema's bounds without naming them, so any unexplained refusal may be that.
                if _has_bounds(body) and bounded and (names_a_bound or not field):
                    bounded = False
                elif field:
                    self._refused.add(field)
                else:
                    raise
            else:
                self._takes_bounds &= bounded
                return completion

    def _body(self, messages: tuple[Message, ...], fields: Json, bounded: bool, answered: int | None) -> Json:
        body = {name: value for name, value in fields.items() if name.removeprefix("top_") not in self._refused}
        if "max_tokens" not in body:
            body["max_completion_tokens"] = fields["max_tokens"]
        if "response_format" in fields:
            schema = fields["response_format"]["json_schema"]["schema"]
            if "response_format" not in body:
                messages = with_note(
                    messages, f"Reply with nothing but JSON that fits this schema: {json.dumps(schema)}"
                )
            elif not bounded:
                body["response_format"] = response_format(without_bounds(schema))
        return merge(body, self._user_fields) | {"messages": chat_messages(messages, answered)}

    def _refused_field(self, body: Json, error: str) -> str:
        """The field that the error names as one that the server lacks, if it can be left out."""
        error = error.lower().replace("json_schema", "response_format")
        if not UNSUPPORTED.search(error) or "invalid schema" in error:
            return ""
        ours = body.keys() - self._user_fields.keys()
        return next((name for name in DISPENSABLE if name in ours and name in error), "")


def response_format(schema: Json) -> Json:
    return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}


def _has_bounds(body: Json) -> bool:
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    return bool(schema != without_bounds(schema))
