"""Running one of the trainer's commands where its config says: here, on a Ray cluster, or as a Ray job."""

import asyncio
import importlib.util
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TypeVar

from rich.progress import Progress

from videoevolve.core.errors import InputError
from videoevolve.trainer.cluster import ray_session, run_as_job
from videoevolve.trainer.config import TrainConfig, load_config
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.state import read_json, write_json

T = TypeVar("T")

Work = Callable[[TrainConfig, Tracker], Awaitable[T]]


def require_extra() -> None:
    if missing := [name for name in ("ray", "peft", "tensorboard", "matplotlib") if not importlib.util.find_spec(name)]:
        raise InputError(f"training needs {missing[0]}: pip install 'videoevolve[train]'")


def launch(command: str, path: Path, address: str | None, work: Work[T], result: type[T], bars: Progress) -> T:
    """The result is also left in the run's folder, which is how it comes back from a Ray job."""
    config = load_config(path)
    if address:
        config = config.model_copy(update={"ray": config.ray.model_copy(update={"enabled": True, "address": address})})
    saved = config.out / "results" / f"{command}.json"
    if config.ray.enabled and config.ray.address.startswith(("http://", "https://")):
        asyncio.run(run_as_job(config.ray.address, command, path))
    else:
        write_json(saved, execute(config, work, bars))
    return read_json(saved, result)


def execute(config: TrainConfig, work: Work[T], bars: Progress | None = None) -> T:
    async def main() -> T:
        return await work(config, Tracker(bars))

    with ray_session(config.ray.address) if config.ray.enabled else nullcontext(), bars or nullcontext():
        return asyncio.run(main())
