"""Running one of the trainer's commands where its config says: here, on a Ray cluster, or as a Ray job."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

from rich.progress import Progress

from videoevolve.core.errors import InputError
from videoevolve.trainer.cluster import ray_session, run_as_job
from videoevolve.trainer.config import TrainConfig, load_config
from videoevolve.trainer.preflight.check import check_command
from videoevolve.trainer.preflight.findings import CheckResult, Command, refuse_problems
from videoevolve.trainer.preflight.gpus import freest, visible_gpus
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.state import read_json, write_json

log = logging.getLogger(__name__)

T = TypeVar("T")

Work = Callable[[TrainConfig, Tracker], Awaitable[T]]

LOG_LEVELS = {"ok": logging.INFO, "warning": logging.WARNING, "problem": logging.ERROR}


def launch(command: Command, path: Path, address: str | None, work: Work[T], result: type[T], bars: Progress) -> T:
    """Checks the setup, and then does the command's work."""

    async def checked(config: TrainConfig, tracker: Tracker) -> T:
        results = await check_command(config, command)
        for found in results:
            log.log(LOG_LEVELS[found.status], "check: %s", found)
        refuse_problems(results)
        return await work(config, tracker)

    return _run((command,), path, address, checked, result, bars)


def check_only(command: Command, path: Path, address: str | None) -> list[CheckResult]:
    """Checks the setup for a command, where that command would run."""

    async def check(config: TrainConfig, _: Tracker) -> list[CheckResult]:
        return await check_command(config, command, thorough=True)

    return _run((command, "--check"), path, address, check, list[CheckResult], None)


def _run(
    words: tuple[str, ...], path: Path, address: str | None, work: Work[T], result: type[T], bars: Progress | None
) -> T:
    """`words` are the command and its flags. The result comes back from a Ray job through the run's folder."""
    config = load_config(path)
    if address:
        config = config.model_copy(update={"ray": config.ray.model_copy(update={"enabled": True, "address": address})})
    saved = config.out / "results" / f"{''.join(words)}.json"
    if config.ray.enabled and config.ray.address.startswith(("http://", "https://")):
        saved.unlink(missing_ok=True)
        try:
            asyncio.run(run_as_job(config.ray.address, words[0], path, *words[1:]))
        except InputError:
            if not saved.exists():  # a check that finds problems fails its job, and still has results to show
                raise
    else:
        write_json(saved, execute(config, work, bars))
    return read_json(saved, result)


def execute(config: TrainConfig, work: Work[T], bars: Progress | None = None) -> T:
    async def main() -> T:
        return await work(config, Tracker(bars))

    with _ray(config), bars or nullcontext():
        return asyncio.run(main())


def _ray(config: TrainConfig) -> AbstractContextManager[None]:
    """Ray takes no notice of other programs, so a local one is given only the GPUs with the most free memory."""
    if not config.ray.enabled:
        return nullcontext()
    chosen = [] if config.ray.address else freest(visible_gpus(), config.learner.workers)
    return ray_session(config.ray.address, [gpu.uuid for gpu in chosen])
