"""A model behind any OpenAI-compatible server."""

import asyncio
import io
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from videoevolve.core.errors import BadReply, ContextOverflow, Forbidden, ModelRejected, Unavailable
from videoevolve.core.generation import Constraint, Message, ModelCard, Part, Prompt, Reply, Weights
from videoevolve.core.metering import record_tokens
from videoevolve.core.tokens import estimate_tokens
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.engines.failures import AccessDenied, PromptTruncated, TooManyImages
from videoevolve.engines.scoring import check_choices, continued
from videoevolve.engines.served.chat import Completion, choice_logprobs, unfenced, with_note
from videoevolve.engines.served.completions import CompletionsApi, response_format
from videoevolve.engines.served.discovery import DEFAULT_CONTEXT, ServerFacts, discover, offer_of
from videoevolve.engines.served.ollama import OllamaApi
from videoevolve.engines.served.schemas import PortableSchema
from videoevolve.engines.served.truncation import SHORT, TruncationCheck
from videoevolve.settings import ModelSettings

IMAGE_TOKENS = 1026
"""The assumed cost of a frame, unless the settings give one. It is that of a square frame in Qwen2.5-VL."""
BRIEF = {"max_tokens": 16}
"""The reply limit of a probe, which is a request made only to see how the server reacts."""
MORE_CONTEXT = {
    "ollama": "raise the model's `context` setting",
    "llamacpp": "start llama-server with a larger --ctx-size",
    "vllm": "start vLLM with a larger --max-model-len",
}
"""The advice for each kind of server when a prompt is too long."""


class OpenAIEngine:
    """The `Engine` for a chat server. It learns what the server can do from its replies and refusals."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(
            settings.url, settings.api_key, concurrency=settings.concurrency, timeout=settings.timeout
        )
        self._describing: asyncio.Task[ModelCard] | None = None
        self._server = ServerFacts()
        self._api: CompletionsApi | OllamaApi = CompletionsApi(self._endpoint, self._server, settings)
        self._truncation = TruncationCheck()
        # What replies and refusals have shown so far:
        self._has_seen_a_picture = False
        self._thinks = settings.wants_thinking
        self._max_images = settings.max_images

    async def describe(self) -> ModelCard:
        """The model's card. Its `max_images` falls when the server refuses that many pictures.

        Concurrent callers share one request to the server. After a failure, the next caller tries again.
        """
        task = self._describing
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = self._describing = asyncio.create_task(self._describe())
        return replace(await asyncio.shield(task), max_images=self._max_images)

    async def sample(self, prompt: Prompt) -> Reply:
        completion, text = await self._complete(prompt, {})
        version = (await self.describe()).weight_version
        return Reply(text, completion.cut_off, completion.input_tokens, completion.output_tokens, version)

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        """The log-probability of each choice as the reply.

        A chat server cannot score given text, so these come from the top log-probabilities of one constrained reply.
        """
        check_choices(choices)
        await self.describe()
        fields: Json = {"logprobs": True, "top_logprobs": 20}
        if prefill and self._server.kind == "vllm":
            choices = tuple(continued(prefill, choice).removeprefix(prefill) for choice in choices)
            messages = (*messages, Message.of("assistant", prefill))
            fields |= {"continue_final_message": True, "add_generation_prompt": False}
        else:
            choices = tuple(choice.strip() for choice in choices)
            messages = with_note(messages, prefill)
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

    async def _describe(self) -> ModelCard:
        settings = self._settings
        server = self._server = await discover(self._endpoint, settings)
        self._api = (OllamaApi if server.kind == "ollama" else CompletionsApi)(self._endpoint, server, settings)
        if server.key_refused:  # a wrong key should stop the work now, and not after an hour of speech recognition
            with suppress(BadReply):
                await self._api.send(SHORT, {"model": server.model} | BRIEF)
        if server.slots and "concurrency" not in settings.model_fields_set:  # more would only wait in its queue
            self._endpoint.slots.cap(server.slots)
        return ModelCard(
            server.model,
            min(filter(None, (settings.context, server.context)), default=DEFAULT_CONTEXT),
            settings.max_output,
            sees_images=server.sees_images is not False,
            image_tokens=settings.image_tokens or IMAGE_TOKENS,
            concurrency=settings.concurrency,
        )

    async def _standing_fields(self) -> Json:
        """The fields that every request has."""
        return {"model": (await self.describe()).model}

    async def _constrain(self, constraint: Constraint) -> tuple[Json, PortableSchema | None]:
        """The request's fields for a constraint, and what turns the reply back if its shape was changed."""
        if constraint.choices and self._server.kind == "vllm":
            return {"structured_outputs": {"choice": constraint.choices}}, None
        if not (constraint.schema or constraint.choices):
            return {}, None
        portable = _portable(constraint)
        return {"response_format": response_format(portable.schema)}, portable

    async def _complete(self, prompt: Prompt, more_fields: Json) -> tuple[Completion, str]:
        """The server's reply, and its text in the shape that the prompt asked for."""
        card, server = await self.describe(), self._endpoint.name
        if _count_pictures(prompt) and not card.sees_images:
            raise ModelRejected(f"{card.model} at {server} is text-only, and this work needs pictures")
        constraint, portable = await self._constrain(prompt.constraint)
        fields = {"temperature": prompt.temperature, "seed": prompt.seed % 2**31} | constraint

        async def ask(thinking_room: int) -> Completion:
            limit = {"max_tokens": prompt.max_tokens + thinking_room}
            return await self._send_or_explain(prompt, fields | more_fields | limit, probe_fields=fields | BRIEF)

        async def count(messages: tuple[Message, ...]) -> int:
            return (await self._send(messages, fields | BRIEF)).input_tokens

        room = self._thinking_room(prompt, card)
        completion = await ask(room)
        if completion.shows_thinking and not room:
            self._thinks = True
            if completion.cut_off and (room := self._thinking_room(prompt, card)):
                completion = await ask(room)
        if (reason := completion.choices[0].finish_reason) in ("abort", "error"):
            raise Unavailable(f"{server} gave up on a reply half way")
        if reason == "content_filter":
            raise BadReply(f"The content filter at {server} withheld the reply")
        if self._api.may_truncate and await self._truncation.truncated(prompt.messages, completion.input_tokens, count):
            raise PromptTruncated(
                f"{server} read only {completion.input_tokens} tokens of a longer prompt: "
                "raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH)"
            )
        text = completion.text(json_wanted=bool(constraint))
        if not text and completion.shows_thinking:
            limit = "context" if room < self._settings.reasoning_tokens and completion.cut_off else "`reasoning_tokens`"
            raise BadReply(
                f"{card.model} only thought, for {completion.output_tokens} tokens, and gave no answer: "
                f"lower its `reasoning_effort`, raise its {limit}, or use an instruct model"
            )
        text = unfenced(text) if constraint else text
        return completion, portable.restore(text) if portable else text

    def _thinking_room(self, prompt: Prompt, card: ModelCard) -> int:
        """Tokens to allow beyond the answer's own, since servers count a model's thinking against the same limit."""
        if not self._thinks:
            return 0
        if not (self._server.context or self._settings.context):
            return self._settings.reasoning_tokens
        parts = (part for message in prompt.messages for part in message.parts)
        used = sum(card.image_tokens if part.jpeg else estimate_tokens(part.text) for part in parts)
        return max(0, min(self._settings.reasoning_tokens, card.context - used - prompt.max_tokens))

    async def _send_or_explain(self, prompt: Prompt, fields: Json, probe_fields: Json) -> Completion:
        """Sends the prompt. If it is refused, a harmless request shows whether others would be refused too."""
        pictures = _count_pictures(prompt)
        try:
            completion = await self._send(prompt.messages, fields)
        except TooManyImages as error:
            allowed = error.limit if error.limit and error.limit < pictures else pictures // 2
            if not allowed:
                raise ModelRejected(f"The model takes no pictures, and this work needs them: {error}") from None
            self._max_images = min(allowed, self._max_images or allowed)
            raise
        except ContextOverflow as error:
            advice = MORE_CONTEXT.get(self._server.kind)
            raise ContextOverflow(f"{error}: {advice}" if advice else str(error)) from None
        except AccessDenied as error:
            await self._send(SHORT, probe_fields)
            raise BadReply(f"The key works, but this content was refused: {error}") from None
        except BadReply:
            if pictures and not self._has_seen_a_picture:
                await self._require_sight(probe_fields)
            raise
        self._has_seen_a_picture |= pictures > 0
        return completion

    async def _require_sight(self, fields: Json) -> None:
        """Raises ModelRejected if the model is text-only.

        Servers word that refusal in many ways, so this tries a short text with a blank picture and without one.
        """
        from PIL import Image

        blank = io.BytesIO()
        Image.new("RGB", (224, 224)).save(blank, "JPEG")
        try:
            await self._send((Message("user", (Part(jpeg=blank.getvalue()), *SHORT[0].parts)),), fields)
        except BadReply as error:
            await self._send(SHORT, fields)
            raise ModelRejected(f"The model is text-only, and this work needs pictures: {error}") from None
        self._has_seen_a_picture = True

    async def _send(self, messages: tuple[Message, ...], fields: Json) -> Completion:
        try:
            completion = await self._api.send(messages, await self._standing_fields() | fields)
        except ModelRejected as error:
            raise type(error)(f"{error}{offer_of(self._server.other_models)}") from None
        record_tokens(completion.input_tokens, completion.output_tokens)
        return completion


@lru_cache(64)
def _portable(constraint: Constraint) -> PortableSchema:
    return PortableSchema(constraint)


def _count_pictures(prompt: Prompt) -> int:
    return sum(bool(part.jpeg) for message in prompt.messages for part in message.parts)
