"""One training run's folder, services and state, which every phase works on."""

import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Literal, get_args

from filelock import FileLock, Timeout

from videoevolve.core.codec import FORMAT_VERSION, content_id
from videoevolve.core.errors import Conflict, InputError, UnknownFormat
from videoevolve.core.generation import Role, Weights
from videoevolve.core.ports import Services
from videoevolve.core.ports.rollouts import Rollout, Task
from videoevolve.settings import ModelSettings, Settings
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.dispatch import Dispatcher, open_dispatcher
from videoevolve.trainer.pools import Pools
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.state import RoleState, RunState, read_json, write_json
from videoevolve.trainer.worker_group import WorkerGroup
from videoevolve.wiring import Wiring, exclusive, wire

ROLES: tuple[Role, ...] = get_args(Role)


@dataclass
class TrainingRun:
    config: TrainConfig
    wiring: Wiring
    dispatcher: Dispatcher
    tracker: Tracker
    state: RunState
    pools: Pools = field(default_factory=dict)
    serving: dict[Role, str] = field(default_factory=dict)
    """The weight version that each policy must reply with."""

    @property
    def services(self) -> Services:
        return self.wiring.services

    def random(self, *purpose: object) -> Random:
        """A random generator that depends on the seed and the purpose alone, so a resumed run repeats its draws."""
        return Random(content_id(self.config.seed, *purpose))

    def rollout(
        self,
        kind: Literal["construction", "retrieval", "probe"],
        version_id: str,
        tasks: tuple[Task, ...],
        seeds: tuple[int, ...],
    ) -> Rollout:
        """A request to sample with this run's settings, pinned to the weights that are being served."""
        objective = self.config.objective
        return Rollout(
            id=secrets.token_hex(16),
            kind=kind,
            version_id=version_id,
            tasks=tasks,
            seeds=seeds,
            temperature=objective.temperature,
            retrieval=replace(
                self.wiring.settings.retrieval, policy="agent", extended_tools=False, abstain_early=False
            ),
            augment=replace(self.wiring.settings.augment, strategy="learned"),
            scorer_temperature=objective.scorer_temperature,
            regression_penalty=objective.regression_penalty,
            invalid_penalty=objective.invalid_penalty,
            controller_version=self.serving.get("controller"),
            retrieval_version=self.serving.get("retrieval"),
        )

    def weights(self, version: str) -> Path:
        return self.config.out.absolute() / "weights" / version

    async def serve(self, role: Role, version: str, folder: Path | None = None) -> None:
        """Have the policy service load a version of the weights.

        `folder` is for those kept elsewhere, such as a checkpoint.
        """
        kind: Literal["lora", "full"] = "lora" if self.config.learner.lora_rank else "full"
        await self.services.policy.update_weights(role, Weights(str(folder or self.weights(version)), version, kind))
        self.serving[role] = version

    async def ensure_served(self, role: Role, version: str) -> None:
        if self.serving.get(role) != version:
            await self.serve(role, version)

    async def export(self, role: Role, worker_group: WorkerGroup) -> str:
        """Write the learner's weights where the policy service can load them, and return their version."""
        # The name has a random part, because a step that is redone after a kill gives other weights.
        version = f"{role}-{self.state.roles[role].steps}-{secrets.token_hex(4)}"
        await worker_group.export(self.weights(version), standalone=False)
        return version

    async def release(self, role: Role, worker_group: WorkerGroup) -> None:
        """Give the learner's weights to the policy service."""
        await self.serve(role, await self.export(role, worker_group))

    async def snapshot(self, role: Role, worker_group: WorkerGroup) -> None:
        """Save the optimiser's state beside the served weights, as the point from which the run can resume."""
        if self.state.roles[role].snapshot != self.serving[role]:  # or a kill could tear the only saved optimiser
            await worker_group.save(self.weights(self.serving[role]))
            self.state.roles[role].snapshot = self.serving[role]

    def save(self) -> None:
        write_json(self.config.out / "state.json", self.state)
        self.sweep()

    def sweep(self, *also_kept: str) -> None:
        """Remove the weights that neither the policy service nor the saved state refers to."""
        saved = (version for role in self.state.roles.values() for version in (role.snapshot, role.next_sampled_by))
        kept = {*self.serving.values(), *saved, *also_kept}
        for folder in self.weights("").glob("*"):
            if folder.name not in {*kept, self.state.initial_controller}:
                shutil.rmtree(folder)


@asynccontextmanager
async def open_run(config: TrainConfig, tracker: Tracker) -> AsyncIterator[TrainingRun]:
    settings = training_settings(config)
    async with AsyncExitStack() as stack:
        stack.enter_context(claimed(config.out))
        state = _state(config)
        stack.enter_context(exclusive(settings))
        wiring = await stack.enter_async_context(wire(settings))
        dispatcher = await open_dispatcher(wiring, config, stack)
        yield TrainingRun(config, wiring, dispatcher, tracker, state)


def claimed(folder: Path) -> FileLock:
    """The lock of a run's folder. Raises Conflict if another command holds it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        with lock:
            return lock
    except Timeout:
        raise Conflict(f"another command is working in {folder}") from None


def training_settings(config: TrainConfig) -> Settings:
    """The settings for training: both policies accept new weights, and a local one starts as the learner does."""
    settings = config.base_settings()
    models: dict[str, ModelSettings] = {}
    for role in ROLES:
        model = getattr(settings.models, role)
        name = model.name if model.url else config.initial_model(role)
        models[role] = model.model_copy(update={"name": name, "trainable": True})
    return settings.model_copy(update={"models": settings.models.model_copy(update=models)})


def _state(config: TrainConfig) -> RunState:
    """The saved state of the run, or a new one. Raises if a setting that cannot change on resuming has changed."""
    fixed = {
        "seed": str(config.seed),
        "data": config.data.model_dump_json(),
        "schedule": config.schedule,
        "learner.lora_rank": str(config.learner.lora_rank),
        "the Controller's model": config.initial_model("controller"),
        "the retrieval policy's model": config.initial_model("retrieval"),
        # More cycles add to the end of any other schedule, but to the middle of this one.
        "cycles": str(config.cycles) if config.schedule == "sequential" else "",
    }
    path = config.out / "state.json"
    if not path.exists():
        roles = {role: RoleState() for role in ROLES}
        return RunState(f"train-{secrets.token_hex(8)}", fixed, config.feedback.initial_share, roles)
    state = read_json(path, RunState)
    if state.format > FORMAT_VERSION:
        raise UnknownFormat(f"{path} was written by a newer release")
    if changed := [name for name, value in fixed.items() if state.fixed.get(name) != value]:
        raise InputError(f"{changed[0]} has changed since the run in {config.out} began; restore it or set another out")
    return state
