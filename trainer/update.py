"""One policy's turn in a cycle: sample, score and step until its instances are used up (A.4).

With `overlap`, the next batch is sampled while the learner works, so it comes from weights that are one step old:

    sampler   batch 1 by W0 | batch 2 by W0 | batch 3 by W1 | batch 4 by W2
    learner                 | 1 gives W1    | 2 gives W2    | 3 gives W3

A batch has one version, so timing never changes what is learned. With `inflight_updates` as well, batch 3 begins as
soon as W1 is written, and what is left of batch 2 is then sampled by W1 too. No token is ever more than one step old.
"""

import logging
from contextlib import aclosing
from statistics import fmean

from torch.utils.tensorboard import SummaryWriter

from videoevolve.core.errors import Conflict, InputError
from videoevolve.core.generation import Role
from videoevolve.core.ports.rollouts import Trajectory
from videoevolve.trainer.batches import BatchSampler, SampledBatch
from videoevolve.trainer.learner.rows import TrainingRow, trajectory_rows
from videoevolve.trainer.objective.advantages import advantages
from videoevolve.trainer.run import TrainingRun
from videoevolve.trainer.worker_group import WorkerGroup, open_worker_group

log = logging.getLogger(__name__)

MAX_SAMPLER_GAP = 0.25
"""How far sampler and learner may differ in a log-probability. Rounding gives far less; a wrong model more."""
MAX_STALE_GAP = 1.0
"""The same for a batch that is one step old, where the difference includes that step."""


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
        self._sampler = BatchSampler(run, role)
        self._latest = ""  # the version of the learner's weights, which may not be served yet

    async def train(self) -> None:
        run, role, state = self._run, self._role, self._state
        if state.plan is None:
            state.plan = self._sampler.plan()
        self._latest = state.snapshot
        async with open_worker_group(run.config, run.config.initial_model(role), "policy") as worker_group:
            await worker_group.restore(run.weights(state.snapshot))
            async with aclosing(self._sampler):
                await self._follow_plan(worker_group, state.plan)
            await self._sampler.serve(self._latest)
            state.plan, state.next_sampled_by, state.cycles = None, "", state.cycles + 1
            await _keep(run, role, worker_group)

    async def _follow_plan(self, worker_group: WorkerGroup, plan: list[str]) -> None:
        run, state, sampler = self._run, self._state, self._sampler
        sampler.follow(plan)
        if run.config.overlap:
            sampler.begin_batch(state.next_sampled_by or self._latest)
        sampler.begin_batch(self._latest)
        with run.tracker.bar(f"{self._role} groups", len(plan)) as advance:
            while state.plan:
                batch = await sampler.next_batch()
                stepped = await self._learn(worker_group, batch)
                sampler.begin_batch(self._latest)
                state.plan = state.plan[len(batch.names) :]
                advance(len(batch.names))
                if stepped and state.steps % run.config.save_every == 0:
                    await worker_group.save(run.weights(self._latest))
                    state.snapshot, state.next_sampled_by = self._latest, next(iter(sampler.versions), "")
                    run.save()
                run.sweep(self._latest, *sampler.versions)

    async def _learn(self, worker_group: WorkerGroup, batch: SampledBatch) -> bool:
        """Updates the policy and writes its weights. Returns False where no group had anything to teach."""
        run, role = self._run, self._role
        if not (rows := self._rows(batch)):
            return False
        if not run.config.ray.enabled:
            # Loading a model changes torch's default dtype for a moment, so it must be over before this process steps.
            await self._sampler.serve(self._latest)
        metrics = await worker_group.step(rows, run.config.evolver(role).learning_rate)
        self._check_gap(metrics["sampler_gap"], is_stale=batch.version != self._latest)
        self._state.steps += 1
        self._log(batch, metrics)
        self._latest = await run.export(role, worker_group)
        return True

    def _rows(self, batch: SampledBatch) -> list[TrainingRow]:
        """Records what each group showed, and returns the rows of those that have something to teach."""
        state, objective = self._state, self._run.config.objective
        taught: list[tuple[Trajectory, float]] = []
        state.groups += len(batch.names)
        for name, group in zip(batch.names, batch.groups, strict=True):
            if not group:
                state.voided_groups += 1
                continue
            state.history.record(self._role, name, group)
            if any(values := advantages(group, objective.beta, objective.variant)):
                taught += zip(group, values, strict=True)
            else:
                state.skipped_groups += 1
        return [row for one, advantage in taught for row in trajectory_rows(one, advantage, len(taught))]

    def _check_gap(self, gap: float, is_stale: bool) -> None:
        if gap > (MAX_STALE_GAP if is_stale else MAX_SAMPLER_GAP):
            or_else = ", or one step moves the policy too far for `overlap`" if is_stale else ""
            raise Conflict(
                f"the {self._role} sampler and learner differ by {gap:.2f} nats a token; the server must run "
                f"{self._run.config.initial_model(self._role)} and report processed log-probabilities{or_else}"
            )

    def _log(self, batch: SampledBatch, metrics: dict[str, float]) -> None:
        everyone = [trajectory for group in batch.groups for trajectory in group]
        for name in ("reward", "accuracy", "cost", "valid", "frames"):
            metrics[name] = fmean(getattr(trajectory, name) for trajectory in everyone)
        for name, value in metrics.items():
            self._board.add_scalar(f"{self._role}/{name}", value, self._state.steps)
        log.debug("%s step %d: %s", self._role, self._state.steps, {name: round(v, 3) for name, v in metrics.items()})


async def _keep(run: TrainingRun, role: Role, worker_group: WorkerGroup) -> None:
    """A checkpoint that stays, and the point from which the next update goes on."""
    state = run.state.roles[role]
    folder = run.config.out.absolute() / "checkpoints" / f"{role}-{state.cycles}"
    await worker_group.export(folder, standalone=True)
    await run.snapshot(role, worker_group)
    state.checkpoint = str(folder)
