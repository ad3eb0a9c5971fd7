"""Whether each model server that a command needs is named, answers, and takes as many pictures as it will be sent."""

import asyncio
import io
import math
from collections.abc import Awaitable
from contextlib import AsyncExitStack

from PIL import Image

from videoevolve.core.construction.actions import LEVELS
from videoevolve.core.errors import ContextOverflow, InputError
from videoevolve.core.generation import Message, Part, Prompt, Role
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.ports import Engine
from videoevolve.engines import open_engine
from videoevolve.engines.checkup import check_served_model
from videoevolve.engines.failures import TooManyImages
from videoevolve.settings import ModelSettings, Settings
from videoevolve.settings.profiles import PAPER
from videoevolve.trainer.coldstart.stages import teaching_settings
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.preflight.findings import CheckResult, attempt
from videoevolve.wiring import Wiring

PAPER_MODELS = {model["name"] for model in PAPER["models"].values()}


async def check_servers(
    config: TrainConfig, wiring: Wiring, roles: tuple[Role, ...], teacher: bool
) -> list[CheckResult]:
    """The Writer's and the embedder's servers, those of `roles`, and with `teacher` the cold start's."""
    settings = wiring.settings
    checks: list[tuple[str, Awaitable[str]]] = []
    if settings.writer.style != "text":
        if settings.services.writer and not settings.models.writer.url:
            checks.append(("writer", wiring.writer.check_model()))
        else:
            frames = max(*LEVELS, math.ceil(MACRO_SECONDS / settings.sampling.interval))
            pictures = frames if settings.writer.style == "records" else 1
            checks += _model_checks("writer", "models.writer", settings.models.writer, pictures)
    for role in roles:
        model = getattr(config.base_settings().models, role)
        if settings.services.policy:
            checks.append((f"{role} service", _check_policy_service(wiring, role)))
        if model.url or not settings.services.policy:
            checks += _model_checks(role, f"models.{role}", model, episode_pictures(settings) * (role == "retrieval"))
    if teacher and config.coldstart.teacher:
        model = teaching_settings(
            config, max(config.coldstart.active, key=lambda stage: stage.context)
        ).models.retrieval
        shares_writer = not config.coldstart.teacher.url and model.name == settings.models.writer.name
        key = "models.writer" if shares_writer else "coldstart.teacher"
        checks += _model_checks("teacher", key, model, episode_pictures(settings))
    if settings.embedding.url or settings.services.embedding:
        checks.append(("embedder", _check_embedder(wiring)))
    results = list(await asyncio.gather(*(attempt(subject, check) for subject, check in checks)))
    if settings.embedding.model == PAPER["embedding"]["model"] and "embedder" not in dict(checks):
        detail = (
            f"{settings.embedding.model} has no server, so it loads in this process: set VIDEOEVOLVE_EMBEDDING__URL"
        )
        results.append(CheckResult("warning", "embedder", detail))
    return results


def episode_pictures(settings: Settings) -> int:
    """The most pictures in an episode's last prompt: every slot may bring a full call of stored or raw ones."""
    options = settings.retrieval
    if not options.tools or "get_keyframes" in options.tools:
        return options.slots * options.frames_per_call
    if "view_video" in options.tools:
        return min(options.slots * options.frames_per_call, options.frames_per_question)
    return 0


def _model_checks(subject: str, key: str, model: ModelSettings, pictures: int) -> list[tuple[str, Awaitable[str]]]:
    """One check for each replica. `key` is the model's place in the settings."""
    if not model.url:
        return [(subject, _check_unserved(key, model))]
    replicas = [model.model_copy(update={"url": url, "replicas": "", "trainable": False}) for url in model.urls]
    return [(subject, _check_server(subject, key, replica, pictures)) for replica in replicas]


async def _check_unserved(key: str, model: ModelSettings) -> str:
    if model.vllm and model.name in PAPER_MODELS:
        variable = f"VIDEOEVOLVE_{key.upper().replace('.', '__')}__URL"
        raise InputError(
            f"{model.name} has no server: set {variable}, or set {key}.vllm = false to load it in this process"
        )
    return "it runs in this process"


async def _check_server(subject: str, key: str, model: ModelSettings, pictures: int) -> str:
    async with AsyncExitStack() as stack:
        engine = open_engine(model)
        stack.push_async_callback(engine.close)
        card = await engine.describe()
        if subject in ("writer", "teacher"):
            await check_served_model(card, engine.sample, needs_pictures=subject == "writer")
        elif not card.gives_tokens:
            raise InputError(f"its server gives no token ids: RL needs vLLM ({key}.vllm = true) or no URL")
        else:
            await engine.sample(Prompt((Message.of("user", "Hello"),), max_tokens=1))
        seen = f"{card.model} answers, with {card.context:,} tokens of context"
        # Other servers may charge for the pictures, and the work learns their limit from the first refusal.
        if not (model.vllm and pictures):
            return seen
        return f"{seen} and {await _try_pictures(engine, key, min(pictures, model.max_images or pictures))} pictures"


async def _try_pictures(engine: Engine, key: str, wanted: int) -> int:
    """Sends small pictures, as many as are wanted or as the context holds, and returns how many were taken."""
    Image.new("RGB", (64, 64)).save(file := io.BytesIO(), "JPEG")
    count = wanted
    while count:
        try:
            await engine.sample(Prompt((Message("user", (Part(jpeg=file.getvalue()),) * count),), max_tokens=1))
        except TooManyImages as error:
            raise InputError(
                f"its server takes {error.limit or f'fewer than {count}'} pictures a prompt, and may be sent {wanted}: "
                f"""start vLLM with --limit-mm-per-prompt '{{"image":{wanted}}}', or set {key}.max_images"""
            ) from None
        except ContextOverflow:
            count = count * 3 // 4
        else:
            break
    return count


async def _check_policy_service(wiring: Wiring, role: Role) -> str:
    card = await wiring.policy.describe(role)
    if not card.gives_tokens:
        raise InputError(f"{card.model} gives no token ids: RL needs vLLM (models.{role}.vllm) or no URL")
    return f"it has {card.model}"


async def _check_embedder(wiring: Wiring) -> str:
    model = (await wiring.embedding.describe()).text
    vectors = await wiring.embedding.embed_queries(model, ("Hello",))
    return f"{model} answers, with vectors of {vectors.shape[1]:,} numbers"
