"""Checks that models and services answer, and that files and vectors agree with the records."""

from collections.abc import Awaitable

from videoevolve.core.errors import Damaged, VideoEvolveError
from videoevolve.core.memory.versions import load_memory
from videoevolve.core.ports import Services
from videoevolve.core.videos import Video
from videoevolve.library.catalog import Catalog
from videoevolve.library.model_checks import served_model_checks
from videoevolve.library.repair import lacks_keyframes
from videoevolve.library.views import Diagnosis, DoctorCheck, valid_text
from videoevolve.settings import Settings


class DoctorFault(VideoEvolveError):
    """Something that `doctor` found."""


async def diagnose(services: Services, settings: Settings, catalog: Catalog, try_models: bool) -> Diagnosis:
    """Runs the checks of `doctor`. With `try_models`, each model server is sent real requests, which may cost money."""
    checks = [
        DoctorCheck("settings", True, f"profile {settings.profile}, {settings.retrieval.policy} policy"),
        await _check("writer", _writer(services)),
        await _check("retrieval model", _policy(services)),
    ]
    if try_models and all(check.ok for check in checks):
        checks += [await _check(subject, run()) for subject, run in served_model_checks(services, settings).items()]
    checks += [
        await _check("embedding", _embedding(services)),
        await _check("store", _store(services)),
        await _check("files", _files(services)),
    ]
    try:
        checks += [await _check(video.name, _video(services, video)) async for video in catalog.all_stored()]
    except VideoEvolveError as error:
        checks.append(DoctorCheck("videos", False, str(error)))
    return Diagnosis(all(check.ok for check in checks), tuple(checks))


async def _check(subject: str, finding: Awaitable[str]) -> DoctorCheck:
    """Runs one check, which returns a description of what it found or raises what is wrong."""
    try:
        return DoctorCheck(subject, True, await finding)
    except VideoEvolveError as error:
        return DoctorCheck(subject, False, valid_text(str(error)))


async def _writer(services: Services) -> str:
    card = await services.writer.describe()
    return f"{card.writer}; speech: {card.speech or 'off'}"


async def _policy(services: Services) -> str:
    card = await services.policy.describe("retrieval")
    return f"{card.model}, {card.context} tokens of context"


async def _embedding(services: Services) -> str:
    names = await services.embedding.describe()
    return f"text: {names.text}; keyframes: {names.image or 'off'}"


async def _store(services: Services) -> str:
    if problems := await services.store.problems():
        raise DoctorFault("; ".join(problems))
    return f"{len(await services.store.unfinished())} jobs waiting or running"


async def _files(services: Services) -> str:
    """Checks that every stored media folder belongs to a video in the store."""
    held = set(await services.frames.held()) - set(await services.frames.unclaimed(0.0))
    if strays := held - set(await services.store.video_ids()):
        raise DoctorFault(
            f"no record refers to the files of {', '.join(sorted(strays))}; restore the store if it was lost,"
            " or else add them again or remove them by id"
        )
    return f"{len(held)} videos"


async def _video(services: Services, video: Video) -> str:
    """Checks one video's file, memory, keyframes and vectors."""
    from videoevolve.core.construction.indexing import missing_vectors

    holding = await services.frames.holding(video.id, thorough=True)
    remedy = f"`videoevolve rebuild {video.id[:12]}` mends it from its file, and `videoevolve remove` forgets it"
    if holding.damage:
        raise DoctorFault(f"{holding.damage}; {remedy}")
    if video.published is None:
        if video.progress.error_code == Damaged.code:
            raise DoctorFault(video.progress.error)
        if video.progress.error:
            raise DoctorFault(f"the build failed: {video.progress.error}")
        return "no memory yet"
    version = await services.store.get_version(video.published.version_id)
    memory = await load_memory(services.store, version)
    keyframes = list(dict.fromkeys(keyframe.id for macro in memory.base.macros for keyframe in macro.keyframes))
    if await lacks_keyframes(services, video.id, keyframes):
        raise DoctorFault(f"keyframes are missing; {remedy}")
    if missing := await missing_vectors(services.store, version, memory):
        raise DoctorFault(f"{missing} vectors are missing; run `videoevolve reindex`")
    finding = f"{len(memory.base.macros)} Macros and {len(keyframes)} keyframes, all indexed"
    return f"{finding}; memory-only, since {holding.problem}" if holding.problem else finding
