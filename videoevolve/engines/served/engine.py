"""A model behind any OpenAI-compatible server."""

import asyncio
import io
import json
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from videoevolve.core.errors import BadReply, ContextOverflow, Forbidden, ModelRejected, Unavailable
from videoevolve.core.generation import Constraint, Message, ModelCard, Part, Prompt, Reply, Weights
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.engines.scoring import check_choices, continued
from videoevolve.engines.served.chat import Completion, chat_messages, choice_logprobs, unfenced
from videoevolve.engines.served.schemas import Portable
from videoevolve.engines.served.shortening import SHORT, ShorteningCheck
from videoevolve.settings import ModelSettings

Shape = TypeVar("Shape", bound=BaseModel)

CONTEXT, IMAGE_TOKENS = 32_768, 1026
"""Where neither the settings nor the server say. The second is a square frame in Qwen2.5-VL's 28-pixel cells."""
NO_THINKING: dict[str, Json] = {
    "vllm": {"chat_template_kwargs": {"enable_thinking": False}},
    "llamacpp": {"chat_template_kwargs": {"enable_thinking": False}},
    "sglang": {"chat_template_kwargs": {"enable_thinking": False}},
    "library": {"reasoning_effort": "none"},  # Ollama
}
"""By the `owned_by` that each kind of server gives its models."""
DISPENSABLE = (
    "max_tokens",
    "temperature",
    "seed",
    "logprobs",
    "reasoning_effort",
    "chat_template_kwargs",
    "response_format",
)
UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecognized|unavailable|not (permitted|allowed|enabled)|must be (one of|')", re.I
)


class OpenAIEngine:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(
            settings.url, settings.api_key, concurrency=settings.concurrency, timeout=settings.timeout
        )
        self._describing: asyncio.Task[ModelCard] | None = None
        self._listing: Json = {}
        self._offered: list[str] = []
        self._refused: set[str] = set()
        self._check = ShorteningCheck()
        self._sees = False

    async def describe(self) -> ModelCard:
        """Concurrent callers share one request, and its failure."""
        task = self._describing
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = self._describing = asyncio.create_task(self._describe())
        return await asyncio.shield(task)

    async def sample(self, prompt: Prompt) -> Reply:
        completion, text = await self._complete(prompt, {})
        cut_off = completion.choices[0].finish_reason in ("length", "model_length", "max_tokens")
        version = (await self.describe()).weight_version
        return Reply(text, cut_off, completion.input_tokens, completion.output_tokens, version)

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        """From the log-probabilities of one constrained reply, since chat servers score no given text."""
        check_choices(choices)
        await self.describe()
        fields: Json = {"logprobs": True, "top_logprobs": 20}
        if prefill and self._is_vllm:
            choices = tuple(continued(prefill, choice).removeprefix(prefill) for choice in choices)
            messages = (*messages, Message.of("assistant", prefill))
            fields |= {"continue_final_message": True, "add_generation_prompt": False}
        else:
            choices = tuple(choice.strip() for choice in choices)
            messages = _with_note(messages, prefill)
        longest = max(len(choice.encode(errors="replace")) for choice in choices)
        prompt = Prompt(messages, Constraint(choices=choices), max(self._settings.max_output, longest + 16))
        completion, text = await self._complete(prompt, fields)
        said = text.removeprefix(prefill).strip(" *.()")
        picked = next((choice for choice in choices if choice.strip() in (text, said)), None)
        if picked is None:
            raise BadReply(f"{self._endpoint.name} answered with none of the choices that it was held to")
        logprobs = completion.choices[0].logprobs
        return choice_logprobs((logprobs and logprobs.content) or [], picked, choices)

    async def update_weights(self, weights: Weights) -> None:
        raise Forbidden("A served model takes new weights only if it is set to be `vllm` and `trainable`")

    async def close(self) -> None:
        if self._describing:
            self._describing.cancel()
        await self._endpoint.close()

    @property
    def _is_vllm(self) -> bool:
        return self._settings.vllm or self._listing.get("owned_by") == "vllm"

    async def _describe(self) -> ModelCard:
        try:
            data = (await self._endpoint.get("/v1/models", optional=True)).get("data")
        except Unavailable as error:
            if not self._settings.name or self._settings.vllm or "(HTTP 500:" not in str(error):
                raise
            data = []  # the server is up, and a named model needs no listing
        models = map(_object, data if isinstance(data, list) else ())
        listed = {str(model["id"]): model for model in models if "id" in model}
        self._offered = [name for name, model in listed.items() if not model.get("parent")]
        name = self._settings.name
        if not name and len(self._offered) != 1:
            raise ModelRejected(f"Name the model to use at {self._endpoint.name} (VIDEOEVOLVE_MODEL){self._choices()}")
        name = name or self._offered[0]
        # A name that is not listed may still work: servers take aliases, and llama.cpp takes any name.
        self._listing = listed.get(name) or listed.get(f"{name}:latest") or {}
        stated = self._listing | _object(self._listing.get("meta"))
        sizes = [str(stated.get(key)) for key in ("max_model_len", "context_length", "context_window", "n_ctx")]
        limits = [int(size) for size in sizes if size.isdecimal()]
        context = min(filter(None, (self._settings.context, *limits)), default=CONTEXT)
        return ModelCard(
            name,
            context,
            self._settings.max_output,
            sees_images="image" in (_object(stated.get("architecture")).get("input_modalities") or ["image"]),
            image_tokens=self._settings.image_tokens or IMAGE_TOKENS,
            concurrency=self._settings.concurrency,
        )

    def _choices(self) -> str:
        more = f" and {len(self._offered) - 12} more" if len(self._offered) > 12 else ""
        return f"; it offers {', '.join(map(repr, self._offered[:12]))}{more}" if self._offered else ""

    async def _constrain(self, constraint: Constraint) -> tuple[Json, Portable | None]:
        """The request's fields for a constraint, and what turns the reply back if its shape was changed."""
        if constraint.choices and self._is_vllm:
            return {"structured_outputs": {"choice": constraint.choices}}, None
        if not (constraint.schema or constraint.choices):
            return {}, None
        portable = _portable(constraint)
        schema = {"name": "reply", "strict": True, "schema": portable.schema}
        return {"response_format": {"type": "json_schema", "json_schema": schema}}, portable

    async def _complete(self, prompt: Prompt, fields: Json) -> tuple[Completion, str]:
        await self.describe()
        constraint, portable = await self._constrain(prompt.constraint)
        sampling = {"max_tokens": prompt.max_tokens, "temperature": prompt.temperature, "seed": prompt.seed % 2**31}
        pictured = any(part.jpeg for message in prompt.messages for part in message.parts)
        brief = sampling | constraint | {"max_tokens": 16}

        async def count(messages: tuple[Message, ...]) -> int:
            return (await self._chat(messages, brief)).input_tokens

        try:
            completion = await self._chat(prompt.messages, sampling | constraint | fields)
        except BadReply:
            if pictured and not self._sees:
                await self._require_sight(brief)
            raise
        self._sees |= pictured
        if (reason := completion.choices[0].finish_reason) in ("abort", "error"):
            raise Unavailable(f"{self._endpoint.name} gave up on a reply half way")
        if reason == "content_filter":
            raise BadReply(f"The content filter at {self._endpoint.name} withheld the reply")
        if not self._is_vllm and await self._check.shortened(prompt.messages, completion.input_tokens, count):
            raise ContextOverflow(
                f"{self._endpoint.name} read only {completion.input_tokens} tokens of a longer prompt: "
                "raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH)"
            )
        text = unfenced(completion.text) if constraint else completion.text
        return completion, portable.restore(text) if portable else text

    async def _require_sight(self, fields: Json) -> None:
        """In whatever words it refuses: a model that takes a short text, but not with a blank picture, is text-only."""
        from PIL import Image

        blank = io.BytesIO()
        Image.new("RGB", (224, 224)).save(blank, "JPEG")
        try:
            await self._chat((Message("user", (Part(jpeg=blank.getvalue()), *SHORT[0].parts)),), fields)
        except BadReply as error:
            await self._chat(SHORT, fields)
            raise ModelRejected(f"The model is text-only, and this work needs pictures: {error}") from None
        self._sees = True

    async def _chat(self, messages: tuple[Message, ...], fields: Json) -> Completion:
        """Servers differ in the fields that they take. One that is refused by name is done without from then on."""
        fields = await self._standing_fields() | fields
        while True:
            body = {name: value for name, value in fields.items() if name.removeprefix("top_") not in self._refused}
            shown = messages
            if "max_tokens" not in body:
                body["max_completion_tokens"] = fields["max_tokens"]
            if "response_format" in fields and "response_format" not in body:
                schema = json.dumps(fields["response_format"]["json_schema"]["schema"])
                shown = _with_note(messages, f"Reply with nothing but JSON that fits this schema: {schema}")
            try:
                return await self._post("/v1/chat/completions", body | {"messages": chat_messages(shown)}, Completion)
            except BadReply as error:
                said = str(error).lower().replace("json_schema", "response_format")
                named = [name for name in DISPENSABLE if name in body and name in said]
                if not named or not UNSUPPORTED.search(said) or "invalid schema" in said:
                    raise
                self._refused.add(named[0])

    async def _standing_fields(self) -> Json:
        return {"model": (await self.describe()).model} | NO_THINKING.get(self._listing.get("owned_by", ""), {})

    async def _post(self, path: str, body: Json, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate(await self._endpoint.post(path, body))
        except ValidationError:
            raise Unavailable(f"What {self._endpoint.name} sent from {path} is not a model's reply") from None
        except ModelRejected as error:
            if self._listing:
                raise
            raise ModelRejected(f"{error}{self._choices()}") from None


@lru_cache(64)
def _portable(constraint: Constraint) -> Portable:
    return Portable(constraint)


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _with_note(messages: tuple[Message, ...], note: str) -> tuple[Message, ...]:
    return (
        (*messages[:-1], replace(messages[-1], parts=(*messages[-1].parts, Part(f"\n\n{note}")))) if note else messages
    )
