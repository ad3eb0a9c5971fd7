"""One policy's turn in a cycle: draw its instances, then sample, score and step until they are used up (A.4)."""

import logging
from dataclasses import replace
from statistics import fmean

from torch.utils.tensorboard import SummaryWriter

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import Conflict, InputError, TechnicalError
from videoevolve.core.generation import Role
from videoevolve.core.ports.rollouts import Task, Trajectory
from videoevolve.trainer.bases import current
from videoevolve.trainer.budgets import even_passes
from videoevolve.trainer.dispatch import Voided
from videoevolve.trainer.feedback.bottleneck import group_count
from videoevolve.trainer.feedback.curriculum import draw
from videoevolve.trainer.learner.rows import trajectory_rows
from videoevolve.trainer.objective.advantages import advantages
from videoevolve.trainer.run import TrainingRun
from videoevolve.trainer.worker_group import WorkerGroup, open_worker_group

log = logging.getLogger(__name__)

MAX_VOIDED_IN_A_ROW = 16
MAX_SAMPLER_GAP = 0.25
"""How far sampler and learner may differ in a log-probability. Rounding gives far less; a wrong model more."""


async def start(run: TrainingRun, role: Role) -> None:
    """Serve the policy as RL begins, from the learner's own copy, and keep it as cycle 0's."""
    if not (await run.services.policy.describe(role)).gives_tokens:
        raise InputError(f"the {role} model's server gives no token ids: RL needs vLLM (models.{role}.vllm) or no URL")
    async with open_worker_group(run.config, run.config.initial_model(role), "policy") as worker_group:
        await run.release(role, worker_group)
        await _keep(run, role, worker_group)
    capabilities = sorted({name for video in run.pools["train"] for name in video.capabilities})
    run.state.roles[role].weights = dict.fromkeys(capabilities, 1 / len(capabilities))
    if role == "controller":
        run.state.initial_controller = run.serving[role]


class Update:
    def __init__(self, run: TrainingRun, role: Role, board: SummaryWriter) -> None:
        self._run, self._role, self._board = run, role, board
        self._state = run.state.roles[role]
        self._evolver = run.config.evolver(role)
        self._voided_in_a_row = 0
        self._instances: dict[str, tuple[str, tuple[Task, ...]]] = {}
        self._buckets: dict[str, dict[str, None]] = {}
        for video in run.pools["train"]:
            for task, capability in zip(video.tasks, video.capabilities, strict=True):
                name, tasks = (video.video_id, video.tasks) if role == "controller" else (task.id, (task,))
                self._instances[name] = video.video_id, tasks
                self._buckets.setdefault(capability, {})[name] = None

    async def train(self) -> None:
        run, role, state = self._run, self._role, self._state
        if state.plan is None:
            state.plan = self._plan()
        async with open_worker_group(run.config, run.config.initial_model(role), "policy") as worker_group:
            await worker_group.restore(run.weights(state.snapshot))
            with run.tracker.bar(f"{role} groups", len(state.plan)) as advance:
                while batch := state.plan[: self._evolver.groups_per_step]:
                    stepped = await self._step(worker_group, batch)
                    state.plan = state.plan[len(batch) :]
                    advance(len(batch))
                    if stepped and state.steps % run.config.save_every == 0:
                        await run.snapshot(role, worker_group)
                        run.save()
            state.plan, state.cycles = None, state.cycles + 1
            await _keep(run, role, worker_group)

    def _plan(self) -> list[str]:
        """The instances to train on: all of them the first time, then BEF's count (Eq. 20), drawn by CEF."""
        state, feedback = self._state, self._run.config.feedback
        random, names = self._run.random("plan", self._role, state.cycles), list(self._instances)
        if not state.cycles:
            return even_passes(names, len(names), random)
        count = group_count(self._run.state.share, self._role, len(names))
        if not feedback.cef:
            return even_passes(names, count, random)
        cap = feedback.video_cap if self._role == "controller" else None
        mixture = feedback.mixture if feedback.frontier else (0.0, 1.0, 0.0)
        buckets = {capability: list(bucket) for capability, bucket in self._buckets.items()}
        return draw(buckets, state.weights, state.history, count, random, mixture, cap)

    async def _step(self, worker_group: WorkerGroup, batch: list[str]) -> bool:
        """Plays one batch and updates the policy on it. Returns False where no group had anything to teach."""
        run, state, objective = self._run, self._state, self._run.config.objective
        played = await map_bounded(lambda pair: self._play(*pair), enumerate(batch), run.config.concurrency)
        taught: list[tuple[Trajectory, float]] = []
        state.groups += len(batch)
        for name, group in zip(batch, played, strict=True):
            if not group:
                state.voided_groups += 1
                continue
            state.history.record(self._role, name, group)
            if any(values := advantages(group, objective.beta, objective.variant)):
                taught += zip(group, values, strict=True)
            else:
                state.skipped_groups += 1
        rows = [row for one, advantage in taught for row in trajectory_rows(one, advantage, len(taught))]
        if not rows:
            return False
        metrics = await worker_group.step(rows, self._evolver.learning_rate)
        if metrics["sampler_gap"] > MAX_SAMPLER_GAP:
            raise Conflict(
                f"the {self._role} sampler and learner differ by {metrics['sampler_gap']:.2f} nats a token; "
                f"the server must run {run.config.initial_model(self._role)} and report processed log-probabilities"
            )
        state.steps += 1
        await run.release(self._role, worker_group)
        run.sweep()
        everyone = [trajectory for group in played for trajectory in group]
        for name in ("reward", "accuracy", "cost", "valid", "frames"):
            metrics[name] = fmean(getattr(trajectory, name) for trajectory in everyone)
        for name, value in metrics.items():
            self._board.add_scalar(f"{self._role}/{name}", value, state.steps)
        log.debug("%s step %d: %s", self._role, state.steps, {name: round(v, 3) for name, v in metrics.items()})
        return True

    async def _play(self, place: int, name: str) -> list[Trajectory]:
        """Plays one instance's group, and returns nothing where technical failures void it."""
        run, state = self._run, self._state
        video_id, tasks = self._instances[name]
        random = run.random("seeds", self._role, state.cycles, len(state.plan or ()) - place)
        seeds = tuple(random.sample(range(2**31), self._evolver.group_size))
        version_id = await current(run.services.store, run.state.namespace, video_id)
        rollout = run.rollout("construction", version_id, tasks, seeds)
        try:
            group = await run.dispatcher.play(
                rollout if self._role == "controller" else replace(rollout, kind="retrieval")
            )
        except Voided as error:
            self._voided_in_a_row += 1
            if self._voided_in_a_row >= MAX_VOIDED_IN_A_ROW:
                raise TechnicalError(f"{MAX_VOIDED_IN_A_ROW} groups in a row were voided: {error}") from None
            return []
        self._voided_in_a_row = 0
        return group


async def _keep(run: TrainingRun, role: Role, worker_group: WorkerGroup) -> None:
    """A checkpoint that stays, and the point from which the next update goes on."""
    state = run.state.roles[role]
    folder = run.config.out.absolute() / "checkpoints" / f"{role}-{state.cycles}"
    await worker_group.export(folder, standalone=True)
    await run.snapshot(role, worker_group)
    state.checkpoint = str(folder)
