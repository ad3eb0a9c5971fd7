"""A model on vLLM, with what training needs: token ids in and out, log-probabilities, and new weights."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from pydantic import BaseModel, Field

from videoevolve.core.errors import BadReply, ContextOverflow, Forbidden, ModelRejected, TechnicalError, Unavailable
from videoevolve.core.generation import Constraint, Message, ModelCard, Prompt, Reply, Tokens, Weights
from videoevolve.core.metering import record_tokens
from videoevolve.core.sent_pictures import picture_digest, with_pictures_sent_once
from videoevolve.core.tokens import estimate_tokens
from videoevolve.engines.endpoint import Json
from videoevolve.engines.hub import import_transformers
from videoevolve.engines.served.admission import EpisodeQueue
from videoevolve.engines.served.chat import Logprobs, data_url, post_for
from videoevolve.engines.served.engine import OpenAIEngine
from videoevolve.settings import ModelSettings

if TYPE_CHECKING:
    from videoevolve.engines.template import Template

T = TypeVar("T")

UNTRUNCATED = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0, "presence_penalty": 0.0}
"""Sampling parameters that leave the distribution as it is. Without them, vLLM uses the model's own defaults."""
QWEN_IMAGE_TOKENS = 786


class WeightVersion(BaseModel):
    version: str


class Drawn(BaseModel):
    token_ids: list[int]
    logprobs: Logprobs
    finish_reason: str | None = None
    weight_versions: list[WeightVersion] | None = None


class Generation(BaseModel):
    choices: list[Drawn] = Field(min_length=1)
    prompt_token_ids: list[int]


class VLLMEngine(OpenAIEngine):
    """The `Engine` for vLLM. A prompt is sent as token ids if tokens are wanted or the weights may change, else as
    chat.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._thread = ThreadPoolExecutor(1, "tokenizer")
        self._queue = EpisodeQueue(settings)
        self._image_tokens = settings.image_tokens or QWEN_IMAGE_TOKENS
        self._version = ""
        self._adapter = ""
        self._processed = False

    async def describe(self) -> ModelCard:
        card = await super().describe()
        return replace(card, image_tokens=self._image_tokens, gives_tokens=True, weight_version=self._version)

    async def sample(self, prompt: Prompt) -> Reply:
        if prompt.want_tokens or prompt.previous or self._settings.trainable:
            await self.describe()
            template = await self._aside(lambda: self._template)
            ids, short = await self._aside(lambda: _token_ids(template, prompt))
            async with self._queue.turn(prompt.messages, len(ids)):
                return await self._sample_tokens(prompt, template, ids, short)
        async with self._queue.turn(prompt.messages, self._estimate(prompt.messages)):
            return await super().sample(prompt)

    async def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> tuple[float, ...]:
        async with self._queue.turn(messages, self._estimate(messages)):
            return await super().score(messages, prefill, choices)

    async def update_weights(self, weights: Weights) -> None:
        if not self._settings.trainable:
            raise Forbidden(f"{self._settings.name} refuses new weights, since it is not set to be `trainable`")
        await self.describe()
        async with self._queue.alone():  # so that no reply straddles two versions
            # vLLM's prefix cache is keyed by the adapter's name, so no name is used twice.
            old, new = self._adapter, f"videoevolve-{uuid4().hex}" if weights.kind == "lora" else ""
            try:
                if new:
                    await self._endpoint.post("/v1/load_lora_adapter", {"lora_name": new, "lora_path": weights.path})
                else:
                    await self._reload(weights)
            except ModelRejected as error:
                needs = "--enable-lora and VLLM_ALLOW_RUNTIME_LORA_UPDATING=1" if new else "VLLM_SERVER_DEV_MODE=1"
                raise ModelRejected(f"{error}; to load {weights.path}, vLLM needs to see it, and {needs}") from None
            self._adapter, self._version = new, weights.version
            await self._unload(old)

    async def close(self) -> None:
        await self._unload(self._adapter)
        await super().close()
        self._thread.shutdown(wait=False)

    def _estimate(self, messages: Sequence[Message]) -> int:
        parts = (part for message in messages for part in message.parts)
        return sum(self._image_tokens if part.jpeg else estimate_tokens(part.text) for part in parts)

    async def _reload(self, weights: Weights) -> None:
        """Pauses the server and loads full weights into it."""
        post = self._endpoint.post
        try:
            await post("/pause?mode=wait", {})
            # If loading fails half way, what the server then holds must not pass for the old version.
            self._version = f"incomplete {weights.version}"
            await post("/update_weight_version", {"new_version": self._version})
            await post("/collective_rpc", {"method": "reload_weights", "kwargs": {"weights_path": weights.path}})
            if not (await post("/reset_prefix_cache", {})).get("success"):
                raise Unavailable(f"{self._endpoint.name} kept a prefix cache made with the old weights")
            await post("/update_weight_version", {"new_version": weights.version})
        finally:
            await post("/resume", {})

    async def _unload(self, adapter: str) -> None:
        with suppress(TechnicalError):  # a restarted server no longer has it
            if adapter:
                await self._endpoint.post("/v1/unload_lora_adapter", {"lora_name": adapter})

    async def _standing_fields(self) -> Json:
        return {"model": self._adapter or (await self.describe()).model} | UNTRUNCATED

    async def _constrain(self, constraint: Constraint) -> tuple[Json, None]:
        """The request's fields for a constraint.

        It goes as a grammar, so the server's own schema conversion is not used.
        """
        grammar = await self._aside(lambda: _grammar(constraint))
        return {"structured_outputs": {"grammar": grammar}} if grammar else {}, None

    async def _sample_tokens(self, prompt: Prompt, template: "Template", ids: list[int], short: list[int]) -> Reply:
        card = await self.describe()
        if len(ids) >= card.context:
            raise ContextOverflow(f"The prompt has {len(ids)} tokens, and {card.model} takes {card.context}")
        if prompt.want_tokens and not self._processed:
            await self._require_processed(template)
        constraint, _ = await self._constrain(prompt.constraint)
        # These are the tokens that the learner masks. Before 0.33, vLLM lets special tokens into a grammar's strings.
        banned = sorted(template.special_ids - set(template.stop_ids)) if constraint else template.placeholders
        sampling = constraint | {"logit_bias": dict.fromkeys(map(str, banned), -100)}
        sampling |= {"max_tokens": min(prompt.max_tokens, card.context - len(ids)), "temperature": prompt.temperature}
        sampling |= {"seed": prompt.seed % 2**63, "logprobs": 0}
        generation = await self._generate_with_pictures(prompt.messages, short, sampling)
        if generation.prompt_token_ids != ids:
            raise ModelRejected(
                f"{self._endpoint.name} made {len(generation.prompt_token_ids)} tokens of a prompt that has "
                f"{len(ids)} here: its image processor is set differently (--mm-processor-kwargs)"
            )
        drawn = generation.choices[0]
        if drawn.finish_reason not in ("stop", "length"):
            raise Unavailable(f"{self._endpoint.name} gave up on a reply half way")
        record_tokens(len(ids), len(drawn.token_ids))
        logprobs = tuple(token.logprob for token in drawn.logprobs.content or ())
        grammar = constraint["structured_outputs"]["grammar"] if constraint else ""
        tokens = Tokens(tuple(ids), tuple(drawn.token_ids), logprobs, grammar, prompt.temperature)
        # The version that the server states is believed, since it may have restarted. It states none for an adapter.
        stated = "+".join(span.version for span in drawn.weight_versions or ())
        version = self._version
        if stated and not self._adapter:
            version = "" if stated == "default" else stated
        return Reply(
            template.decode(drawn.token_ids),
            cut_off=drawn.finish_reason == "length",
            input_tokens=len(ids),
            output_tokens=len(drawn.token_ids),
            weight_version=version,
            tokens=tokens if prompt.want_tokens else None,
        )

    async def _require_processed(self, template: "Template") -> None:
        """Checks that vLLM's log-probabilities reflect the temperature.

        By default they do not, which would bias training.
        """
        # A prompt of one token stops vLLM's CPU server on a model with linear attention, such as Qwen3.5.
        body, likeliest = {"token_ids": template.stop_ids[:1] * 4}, []
        for temperature in (0.5, 2.0):
            # vLLM lists the drawn token first, so the likeliest one is only sure to be among two.
            generation = await self._generate(body, {"max_tokens": 1, "temperature": temperature, "logprobs": 2})
            first = (generation.choices[0].logprobs.content or [])[0]
            likeliest.append(max(token.logprob for token in (first, *(first.top_logprobs or ()))))
        if likeliest[0] - likeliest[1] < 0.1 * abs(likeliest[1]):
            raise ModelRejected(f"Start vLLM at {self._endpoint.name} with --logprobs-mode processed_logprobs")
        self._processed = True

    async def _generate_with_pictures(self, messages: Sequence[Message], ids: list[int], sampling: Json) -> Generation:
        async def generate(answered: int) -> Generation:
            parts = await self._aside(lambda: _picture_parts(messages, answered))
            return await self._generate({"token_ids": ids, "content_parts": parts}, sampling)

        return await with_pictures_sent_once(messages, generate, miss=BadReply)

    async def _generate(self, body: Json, sampling: Json) -> Generation:
        model = (await self._standing_fields())["model"]
        request = body | {"model": model, "sampling_params": UNTRUNCATED | sampling, "return_token_ids": True}
        try:
            return await post_for(self._endpoint, "/inference/v1/generate", request, Generation)
        except ModelRejected as error:
            raise ModelRejected(f"{error}; for token ids, vLLM needs --enable-scale-out") from None

    @cached_property
    def _template(self) -> "Template":
        import_transformers()
        from videoevolve.engines.template import Template

        # The served name may be an alias, and the source that the server reports may be a path on its own disk.
        source = self._server.source
        if not source or (Path(source).is_absolute() and not Path(source).is_dir()):
            source = self._server.model
        return Template(source)

    async def _aside(self, work: Callable[[], T]) -> T:
        """Runs blocking work, such as tokenizing, on the engine's thread."""
        return await asyncio.wrap_future(self._thread.submit(work))


def _grammar(constraint: Constraint) -> str:
    if constraint == Constraint():
        return ""
    import_transformers()
    from videoevolve.engines.grammar import ebnf

    return ebnf(constraint)


def _token_ids(template: "Template", prompt: Prompt) -> tuple[list[int], list[int]]:
    """The ids that the model will read, and the same with one placeholder a picture, which the server expands."""
    from videoevolve.engines.template import pictures

    jpegs = pictures(prompt.messages)
    ids = template.encode(prompt.messages, prompt.previous)
    short = list(ids)
    for start, end in reversed(list(template.spans(ids, jpegs))):
        short[start:end] = [template.image_id]
    return ids, short


def _picture_parts(messages: Sequence[Message], answered: int) -> list[Json]:
    """The request's pictures.

    Those of the first `answered` messages go by id only, since the server has cached them.
    """
    return [
        {"type": "image_url", "uuid": picture_digest(part.jpeg)}
        | ({"url": data_url(part.jpeg)} if index >= answered else {})
        for index, message in enumerate(messages)
        for part in message.parts
        if part.jpeg
    ]
