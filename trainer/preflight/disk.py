"""Whether the disk has room for a command's checkpoints and optimiser states."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from videoevolve.core.generation import Role
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.cycle import rounds
from videoevolve.trainer.preflight.findings import CheckResult, Command
from videoevolve.trainer.preflight.sizes import ModelSize, gigabytes


def peak_disk(config: TrainConfig, command: Command, sizes: Mapping[Role, ModelSize]) -> int:
    """The most bytes of weights that the command's folder holds at one time."""
    if command == "coldstart":  # a new optimiser state is written before the last one is deleted
        return len(config.coldstart.active) * sizes["retrieval"].checkpoint + 2 * sizes["retrieval"].optimiser
    total = sum(size.checkpoint + size.sampler_copy + size.optimiser for size in sizes.values())
    if command == "prepare":
        return total
    turns = [role for roles in rounds(config) for role in roles]
    total += sum(sizes[role].checkpoint for role in turns)
    if "controller" in turns:  # the initial Controller stays, for the final comparison
        total += sizes["controller"].sampler_copy + sizes["controller"].optimiser
    copies = 4 if config.overlap else 2
    return total + max((copies * sizes[role].sampler_copy + sizes[role].optimiser for role in turns), default=0)


def check_disk(config: TrainConfig, command: Command, sizes: Mapping[Role, ModelSize]) -> CheckResult:
    folder = (config.coldstart_folder if command == "coldstart" else config.out).absolute()
    if command == "coldstart":
        stages = map(config.stage_folder, range(len(config.coldstart.active)))
        written = _bytes_in(path for stage in stages for path in (stage, stage.with_name(f"{stage.name}.partial")))
    else:
        written = _bytes_in((folder / "weights", folder / "checkpoints"))
    needed = max(0, peak_disk(config, command, sizes) - written)
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    detail = f"weights will take up to {gigabytes(needed)} more in {folder}, which has {gigabytes(free)} free"
    return CheckResult("ok" if needed <= free else "problem", "disk", detail)


def _bytes_in(folders: Iterable[Path]) -> int:
    return sum(file.stat().st_size for folder in folders for file in folder.rglob("*.safetensors"))
