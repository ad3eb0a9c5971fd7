"""Running every check that a command needs, cheapest first."""

import asyncio
from pathlib import Path

from videoevolve.core.errors import VideoEvolveError
from videoevolve.core.generation import Role
from videoevolve.trainer.budgets import fixed_shares
from videoevolve.trainer.coldstart.stages import check_start, read_stages
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.pools import split
from videoevolve.trainer.preflight.disk import check_disk
from videoevolve.trainer.preflight.findings import CheckResult, Command, attempt, problems
from videoevolve.trainer.preflight.gpus import check_fit, learner_gpus
from videoevolve.trainer.preflight.reload import ReloadCheck
from videoevolve.trainer.preflight.servers import check_servers, episode_pictures
from videoevolve.trainer.preflight.sizes import model_size
from videoevolve.trainer.run import claimed, training_settings
from videoevolve.trainer.state import RunState, read_json
from videoevolve.wiring import Wiring, exclusive, wire

TRAINED: dict[Command, tuple[Role, ...]] = {
    "prepare": ("controller",),
    "coldstart": ("retrieval",),
    "train": ("controller", "retrieval"),
}
"""The policies for which each command starts a learner."""


async def check_command(config: TrainConfig, command: Command, thorough: bool = False) -> list[CheckResult]:
    """A reload takes minutes, so it is tried only before a policy's first use and if all else is well.

    With `thorough` it is tried whenever the servers and the machine allow it.
    """
    inputs = await _check_inputs(config, command)
    folders = map(config.stage_folder, range(len(config.coldstart.active)))
    if command == "coldstart" and all(map(Path.is_dir, folders)):
        return inputs
    served = () if command == "coldstart" else TRAINED[command]
    async with wire(training_settings(config)) as wiring:
        setup = await check_servers(config, wiring, served, teacher=command == "coldstart")
        setup += await _check_machine(config, command)
        if problems(setup) or (problems(inputs) and not thorough):
            return inputs + setup
        return inputs + setup + await _check_reloads(config, wiring, served if thorough else _unused(config, served))


async def _check_inputs(config: TrainConfig, command: Command) -> list[CheckResult]:
    async def stages() -> str:
        counts = zip(config.coldstart.active, read_stages(config), strict=True)
        return "; ".join(f"{stage.name} has {len(videos):,} videos" for stage, videos in counts)

    async def pools() -> str:
        if (config.out / "pools.json").exists():
            return "the pools are built"
        return "; ".join(f"{name} has {len(pool):,} videos" for name, pool in split(config.data, config.seed).items())

    async def start() -> str:
        check_start(config)
        return f"retrieval starts from {config.initial_model('retrieval')}"

    async def budgets() -> str:
        return f"the Controller's shares are {[round(share, 2) for share in fixed_shares(config)]}"

    results = [await attempt("questions", stages() if command == "coldstart" else pools())]
    if command == "train":
        results.append(await attempt("cold start", start()))
        if config.feedback.shares:
            results.append(await attempt("budgets", budgets()))
    return results


async def _check_machine(config: TrainConfig, command: Command) -> list[CheckResult]:
    try:
        gpus = await learner_gpus(config)
        sizes = {
            role: await asyncio.to_thread(model_size, config.untrained_model(role), config.learner, bool(gpus))
            for role in TRAINED[command]
        }
    except VideoEvolveError as error:
        return [CheckResult("problem", "learner", str(error))]
    results = []
    for role, size in sizes.items() if gpus else ():
        context = getattr(config.base_settings().models, role).context
        if command == "coldstart":
            context = max(stage.context for stage in config.coldstart.active)
        with_reference = command != "coldstart" and config.objective.kl_coefficient > 0
        results.append(check_fit(f"{role} learner", gpus, config.learner.workers, size, with_reference, context))
    return [*results, check_disk(config, command, sizes)]


def _unused(config: TrainConfig, roles: tuple[Role, ...]) -> tuple[Role, ...]:
    """The roles whose weights this run has not served yet. After that, every step compares log-probabilities."""
    path = config.out / "state.json"
    state = read_json(path, RunState) if path.exists() else None
    return tuple(role for role in roles if not (state and state.roles[role].snapshot))


async def _check_reloads(config: TrainConfig, wiring: Wiring, roles: tuple[Role, ...]) -> list[CheckResult]:
    settings, results = wiring.settings, []
    for role in roles:
        if not (getattr(settings.models, role).url or settings.services.policy):
            continue  # a policy in this process loads its weights with the learner's own code
        model = config.initial_model(role)
        if role == "retrieval" and config.coldstart.active and not Path(model).is_dir():
            model = config.untrained_model(role)
        pictures = role == "retrieval" and episode_pictures(settings) > 0
        # The locks keep this from changing the weights under a run that is using the servers.
        with claimed(config.out), exclusive(settings):
            check = ReloadCheck(config, wiring.policy, role, model, pictures)
            results.append(await attempt(f"{role} reload", check.run()))
    return results
