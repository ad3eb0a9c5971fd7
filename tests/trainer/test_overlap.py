"""Sampling during learning, with a tiny real learner and a real sampler that loads its weights."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

from tests.trainer.groups import Killed, Killer
from tests.trainer.sampling import converse, engine_of
from videoevolve.core.errors import Conflict, Unavailable
from videoevolve.core.ports.rollouts import Task
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.videos import Published
from videoevolve.services.policy.service import PolicyService
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.pools import Subject
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.run import ROLES, TrainingRun
from videoevolve.trainer.state import RoleState, RunState, read_json
from videoevolve.trainer.update import Update, start

VIDEOS = tuple(
    Subject(name, name, name, (Task(name, Question("?", ("a", "b")), ("A",)),), ("any",)) for name in "abcde"
)


class Turn:
    """The Controller's turn, one group a step, resumed where `out` holds a state. It is also its own surroundings."""

    def __init__(self, model, out, overlap=True, save_every=2, inflight_updates=False):
        evolver = {"model": model, "learning_rate": 3e-4, "group_size": 2, "groups_per_step": 1}
        self.config = TrainConfig(
            out=out,
            overlap=overlap,
            save_every=save_every,
            data={"questions": "unused"},
            controller=evolver | {"inflight_updates": inflight_updates},
            retrieval=evolver,
            learner={"device": "cpu", "checkpointing": False},
            ray={"enabled": False},
            settings={"home": out / "home"},
        )
        self.engine, self.played = engine_of(model), []

    async def train(self, tracker=None):
        saved = self.config.out / "state.json"
        fresh = RunState("run", {}, 0.5, {name: RoleState() for name in ROLES})
        services = SimpleNamespace(store=self, policy=PolicyService({"controller": self.engine}))
        wiring = SimpleNamespace(settings=self.config.base_settings(), services=services)
        state = read_json(saved, RunState) if saved.exists() else fresh
        self.run = run = TrainingRun(self.config, wiring, self, tracker or Tracker(), state, {"train": VIDEOS})
        self.state = state.roles["controller"]
        try:
            await (run.serve("controller", self.state.snapshot) if saved.exists() else start(run, "controller"))
            run.save()
            await Update(run, "controller", self).train()
            run.save()
        finally:
            await self.engine.close()
        return self

    async def get_video(self, namespace, video_id):
        return SimpleNamespace(published=Published(video_id))

    def add_scalar(self, *_):
        pass

    async def play(self, rollout):
        group = [await converse(self.engine, seed, turns=1) for seed in rollout.seeds]
        versions = [one.turns[0].weight_version for one in group]
        assert rollout.controller_version is None or set(versions) == {rollout.controller_version}
        self.played.append((rollout.version_id, rollout.seeds, int(versions[0].split("-")[1])))
        return await self.scored([replace(group[0], reward=1), group[1]])

    async def scored(self, group):
        return group

    @property
    def sampled_by(self):
        """For each batch, how many steps the weights that sampled it had made."""
        return [step for *_, step in self.played]

    @property
    def weights(self):
        tensors = load_file(f"{self.state.checkpoint}/model.safetensors")
        return torch.cat([tensors[key].flatten() for key in sorted(tensors)])


@pytest.mark.parametrize(("overlap", "sampled_by"), [(False, [0, 1, 2, 3, 4]), (True, [0, 0, 1, 2, 3])])
async def test_batches_are_one_step_old_only_with_overlap(models, tmp_path, overlap, sampled_by):
    turn = await Turn(models("qwen3"), tmp_path, overlap).train()
    assert (turn.sampled_by, turn.state.steps, turn.state.groups) == (sampled_by, 5, 5)
    assert turn.run.serving["controller"].startswith("controller-5-")
    assert [folder.name for folder in (tmp_path / "weights").iterdir() if "-0-" not in folder.name] == [
        turn.state.snapshot
    ]


async def test_the_learner_steps_and_writes_its_weights_while_the_next_batch_is_sampled(models, tmp_path):
    class Patient(Turn):
        async def scored(self, group):
            async with asyncio.timeout(60):
                while not list(tmp_path.glob(f"weights/controller-{len(self.played) - 1}-*/model.safetensors")):
                    await asyncio.sleep(0.01)
            return group

    assert (await Patient(models("qwen3"), tmp_path).train()).state.steps == 5


@pytest.mark.parametrize(("save_every", "killed_at", "redone"), [(2, 1, 5), (2, 4, 3), (1, 5, 1)])
async def test_a_killed_run_ends_as_an_undisturbed_one(models, tmp_path, save_every, killed_at, redone):
    whole = await Turn(models("qwen3"), tmp_path / "whole").train()
    with pytest.raises(Killed):
        await Turn(models("qwen3"), tmp_path, save_every=save_every).train(Killer("controller groups", killed_at))
    resumed = await Turn(models("qwen3"), tmp_path).train()
    assert resumed.played == whole.played[-redone:]
    assert (resumed.state.steps, resumed.state.groups) == (5, 5)
    assert torch.allclose(resumed.weights, whole.weights, atol=1e-6)


async def test_a_batch_that_fails_beside_a_step_is_sampled_again_by_the_same_weights(models, tmp_path):
    class Failing(Turn):
        async def scored(self, group):
            if len(self.played) == 3:
                raise Unavailable("down")
            return group

    with pytest.raises(Unavailable):
        await Failing(models("qwen3"), tmp_path, save_every=1).train()
    resumed = await Turn(models("qwen3"), tmp_path).train()
    assert (resumed.sampled_by, resumed.state.groups) == ([1, 2, 3], 5)


async def test_with_inflight_updates_a_slow_episode_goes_on_with_the_next_weights(models, tmp_path):
    class Slow(Turn):
        """The second batch's episodes take their second turn only when the third batch has been played."""

        async def play(self, rollout):
            self.begun.append(rollout)
            is_slow, group = len(self.begun) == 2, await super().play(rollout)
            if not is_slow:
                return group
            async with asyncio.timeout(60):
                while len(self.played) < 3:
                    await asyncio.sleep(0.01)
            later = await converse(self.engine, 7, turns=1)
            self.straddling = replace(group[0], turns=group[0].turns + later.turns)
            return [self.straddling, group[1]]

    turn = Slow(models("qwen3"), tmp_path, inflight_updates=True)
    turn.begun = []
    await turn.train()
    assert [said.weight_version.split("-")[1] for said in turn.straddling.turns] == ["0", "1"]
    assert all(step >= place - 1 for place, step in enumerate(turn.sampled_by))
    assert turn.state.steps == 5


async def test_with_inflight_updates_a_killed_run_learns_from_every_group_once(models, tmp_path):
    whole = await Turn(models("qwen3"), tmp_path / "whole").train()
    with pytest.raises(Killed):
        await Turn(models("qwen3"), tmp_path, inflight_updates=True).train(Killer("controller groups", 4))
    resumed = await Turn(models("qwen3"), tmp_path, inflight_updates=True).train()
    assert sorted(group[:2] for group in resumed.played) == sorted(group[:2] for group in whole.played[2:])
    assert (resumed.state.steps, resumed.state.groups) == (5, 5)


async def test_with_inflight_updates_a_reply_from_unknown_weights_stops_the_run(models, tmp_path):
    class Restarted(Turn):
        async def scored(self, group):
            return [replace(one, turns=(replace(one.turns[0], weight_version=""),)) for one in group]

    with pytest.raises(Conflict, match="replied with weights ''"):
        await Restarted(models("qwen3"), tmp_path, inflight_updates=True).train()


async def test_a_run_that_is_resumed_without_overlap_is_on_policy_at_once(models, tmp_path):
    with pytest.raises(Killed):
        await Turn(models("qwen3"), tmp_path).train(Killer("controller groups", 3))
    assert (await Turn(models("qwen3"), tmp_path, overlap=False).train()).sampled_by == [2, 3, 4]


async def test_a_server_that_goes_wrong_after_a_reload_stops_the_run(models, tmp_path):
    class Corrupted(Turn):
        async def scored(self, group):
            [said] = group[0].turns
            tokens = replace(said.tokens, logprobs=tuple(value - 4 for value in said.tokens.logprobs))
            wrong = replace(group[0], turns=(replace(said, tokens=tokens),))
            return [wrong, group[1]] if self.sampled_by[-1] else group

    turn = Corrupted(models("qwen3"), tmp_path)
    with pytest.raises(Conflict, match=r"nats a token.*overlap"):
        await turn.train()
    assert turn.state.steps == 2
