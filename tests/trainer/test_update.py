"""One policy's turn, with a tiny real learner and scripted groups."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.trainer.sampling import sampled
from videoevolve.core.errors import Conflict, TechnicalError
from videoevolve.core.ports.rollouts import Task
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.videos import Published
from videoevolve.trainer.config import Feedback
from videoevolve.trainer.dispatch import Voided
from videoevolve.trainer.pools import Subject
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.run import ROLES, TrainingRun
from videoevolve.trainer.state import RoleState, RunState
from videoevolve.trainer.update import Update, start
from videoevolve.trainer.world.config import SIZES, world_config


def subject(name, capability):
    tasks = tuple(Task(f"{name}-{number}", Question("Which?", ("a", "b")), ("A",)) for number in range(2))
    return Subject(name, name, name, tasks, (capability,) * 2)


class Outside:
    """The store, the policy service, the dispatcher and TensorBoard. A video's memory has the video's name."""

    def __init__(self, group):
        self.group, self.played, self.versions = group, [], []

    async def get_video(self, namespace, video_id):
        return SimpleNamespace(published=Published(video_id))

    async def describe(self, role):
        return SimpleNamespace(gives_tokens=True)

    async def update_weights(self, role, weights):
        self.versions.append(weights.version)

    async def play(self, rollout):
        self.played.append(rollout)
        return self.group(rollout)

    def add_scalar(self, *_):
        pass


@pytest.fixture
async def pair(models):
    return await sampled(models("qwen3"))


@pytest.fixture
def turn(models, tmp_path):
    async def prepared(role, group, **feedback):
        config = world_config(SIZES["smoke"], 0, tmp_path, tmp_path)
        evolver = config.evolver(role).model_copy(update={"model": models("qwen3"), "groups_per_step": 20})
        cold = config.coldstart.model_copy(update={"stages": ()})
        config = config.model_copy(update={role: evolver, "coldstart": cold, "feedback": Feedback(**feedback)})
        outside = Outside(group)
        wiring = SimpleNamespace(
            settings=config.base_settings(), services=SimpleNamespace(store=outside, policy=outside)
        )
        videos = tuple(subject(f"v{number}", "rare" if number < 2 else "common") for number in range(20))
        state = RunState("run", {}, 0.75, {name: RoleState() for name in ROLES})
        run = TrainingRun(
            config, wiring, outside, Tracker(), state, {"train": videos, "probe": (subject("probe", "rare"),)}
        )
        await start(run, role)
        return Update(run, role, outside), outside, state.roles[role]

    return prepared


@pytest.mark.parametrize(("role", "full", "later"), [("controller", 20, 30), ("retrieval", 40, 20)])
async def test_a_full_pass_comes_first_and_then_befs_count_drawn_by_cef(turn, pair, role, full, later):
    update, outside, state = await turn(role, lambda _: pair)
    await update.train()
    asked = Counter(task.id for rollout in outside.played for task in rollout.tasks)
    assert (len(outside.played), len(asked), set(asked.values()), "probe-0" in asked) == (full, 40, {1}, False)
    assert (state.steps, state.skipped_groups, len(outside.versions)) == (0, full, 1)

    outside.played.clear()
    state.weights = {"rare": 0.999, "common": 0.001}
    await update.train()
    rare = sum(rollout.version_id in ("v0", "v1") for rollout in outside.played)
    assert (len(outside.played), rare) == (later, 4 if role == "controller" else later)


@pytest.mark.parametrize(("feedback", "rare", "favoured"), [({}, 20, True), ({"frontier": False}, 20, False)])
async def test_the_frontier_switch(turn, pair, feedback, rare, favoured):
    update, outside, state = await turn("retrieval", lambda _: pair, mixture=(1, 0, 0), **feedback)
    state.cycles, state.weights, state.history.varied = 1, {"rare": 1, "common": 0}, {"v0-0"}
    await update.train()
    assert sum(rollout.version_id in ("v0", "v1") for rollout in outside.played) == rare
    assert all(rollout.tasks[0].id == "v0-0" for rollout in outside.played) == favoured


async def test_without_cef_every_video_comes_once_before_any_comes_twice(turn, pair):
    update, outside, state = await turn("controller", lambda _: pair, cef=False)
    state.cycles, state.weights = 1, {"rare": 1, "common": 0}
    await update.train()
    uses = Counter(rollout.version_id for rollout in outside.played)
    assert (Counter(uses.values()), state.groups) == ({1: 10, 2: 10}, 30)


async def test_a_voided_group_leaves_no_trace_and_the_rest_make_a_step(turn, pair):
    def group(rollout):
        if rollout.version_id != "v3" and int(rollout.version_id[1:]) % 2:
            raise Voided("down")
        return [replace(pair[0], reward=1, accuracy=1), pair[1]]

    update, outside, state = await turn("controller", group)
    await update.train()
    assert (state.steps, state.voided_groups, len(state.history.varied), len(outside.versions)) == (1, 9, 11, 2)


async def test_a_run_of_voided_groups_stops_it(turn):
    def group(_):
        raise Voided("down")

    update, _, _ = await turn("controller", group)
    with pytest.raises(TechnicalError, match="16 groups in a row"):
        await update.train()


async def test_samples_from_another_model_release_no_weights(turn, pair):
    def doubted(one):
        return replace(one, tokens=replace(one.tokens, logprobs=(-3.0,) * len(one.tokens.logprobs)))

    foreign = replace(pair[0], reward=1, turns=tuple(map(doubted, pair[0].turns)))
    update, outside, _ = await turn("controller", lambda _: [foreign, pair[1]])
    with pytest.raises(Conflict, match="nats a token"):
        await update.train()
    assert len(outside.versions) == 1
