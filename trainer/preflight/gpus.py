"""Which GPUs the learner gets, and whether it fits beside what already runs on them."""

import asyncio
import csv
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.errors import InputError, Unavailable
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.preflight.findings import CheckResult
from videoevolve.trainer.preflight.sizes import ModelSize, gigabytes

QUERY = ("nvidia-smi", "--query-gpu=index,uuid,memory.total,memory.used", "--format=csv,noheader,nounits")
RAY_WAIT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Gpu:
    """`total` and `used` are in bytes."""

    index: int
    uuid: str
    total: int
    used: int

    @property
    def free(self) -> int:
        return self.total - self.used


def visible_gpus() -> list[Gpu]:
    """The NVIDIA GPUs that this process may use, in CUDA's order, less any whose memory is not reported."""
    if not shutil.which(QUERY[0]):
        return []
    listing = subprocess.run(QUERY, capture_output=True, text=True, check=False)
    rows = csv.reader(listing.stdout.splitlines() if listing.returncode == 0 else (), skipinitialspace=True)
    gpus = [
        Gpu(int(index), uuid, int(total) * 2**20, int(used) * 2**20)
        for index, uuid, total, used in rows
        if total.isdecimal() and used.isdecimal()
    ]
    if (allowed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return gpus
    names = filter(None, map(str.strip, allowed.split(",")))
    return [gpu for name in names for gpu in gpus if name == str(gpu.index) or gpu.uuid.startswith(name)]


def freest(gpus: Sequence[Gpu], count: int) -> list[Gpu]:
    """Of equally free GPUs the last are taken, since a model in the trainer's own process loads on the first."""
    return sorted(gpus, key=lambda gpu: (gpu.free // 2**30, gpu.index), reverse=True)[:count]


async def learner_gpus(config: TrainConfig) -> list[Gpu]:
    """Every GPU on which a worker of the learner may be placed."""
    if config.learner.workers > 1 and not config.ray.enabled:
        raise InputError("learner.workers above 1 needs ray.enabled")
    if config.learner.device == "cpu":
        return []
    if not config.ray.enabled:
        return visible_gpus()[:1]
    import ray

    total, idle = (int(counts.get("GPU", 0)) for counts in (ray.cluster_resources(), ray.available_resources()))
    if (total or config.learner.device == "cuda") and idle < config.learner.workers:
        raise InputError(f"learner.workers is {config.learner.workers}, and Ray has {idle} of {total} GPUs free")
    # An actor holds its GPU until it is killed, so no two of these report the same one.
    actors = [ray.remote(num_cpus=0, num_gpus=1)(GpuReporter).remote() for _ in range(idle)]
    try:
        reports = await asyncio.wait_for(asyncio.gather(*(actor.report.remote() for actor in actors)), RAY_WAIT_SECONDS)
    except (TimeoutError, ray.exceptions.RayError) as error:
        raise Unavailable(f"Ray could not start a worker on each of its {idle} free GPUs: {error!r}") from None
    finally:
        for actor in actors:
            ray.kill(actor)
    return [gpu for report in reports for gpu in report]


class GpuReporter:
    def report(self) -> list[Gpu]:
        return visible_gpus()


def check_fit(
    subject: str, gpus: Sequence[Gpu], workers: int, size: ModelSize, with_reference: bool, context: int | None
) -> CheckResult:
    """A problem if the weights and the optimiser cannot fit, and a warning if the longest row may not."""
    fullest = min(gpus, key=lambda gpu: gpu.free)
    resident = size.resident(with_reference) // workers
    peak = resident + size.activations(context or 0)
    needs = f"each of {workers} workers holds {gigabytes(resident)}"
    needs += f", and about {gigabytes(peak)} on a row of {context:,} tokens" if context else ""
    if peak <= fullest.free:
        return CheckResult("ok", subject, f"{needs}; each GPU has at least {gigabytes(fullest.free)} free")
    lacking = resident if resident > fullest.free else peak
    if lacking <= fullest.total:
        advice = "a server or another program uses it; stop that, or give the learner other GPUs"
    else:
        advice = "use more learner.workers, learner.lora_rank or a shorter context"
    has = f"GPU {fullest.index} has {gigabytes(fullest.free)} of {gigabytes(fullest.total)} free"
    return CheckResult("problem" if resident > fullest.free else "warning", subject, f"{needs}, but {has}: {advice}")
