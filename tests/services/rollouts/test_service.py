import asyncio
import json
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.scripted.engine import ScriptedEngine, text_of
from tests.scripted.remote import WIRINGS, reached, rpc_settings
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.errors import Conflict, InputError, NotFound, Unavailable
from videoevolve.core.generation import Reply, Tokens
from videoevolve.core.media import Transcript
from videoevolve.core.ports.rollouts import Rollout, Task
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.evaluation.memories import build_memory
from videoevolve.rpc.server import serving
from videoevolve.services.rollouts.service import RolloutService

SEEN = Task("seen", Question("Is there a flash?", ("yes", "no")), ("A",))
UNSEEN = Task("unseen", Question("Is all calm?", ("no", "yes")), ("B",))
OPTIONS = {
    "retrieval": RetrievalOptions("agent", slots=4, frames_per_question=8, terse=True, terse_hits=16),
    "augment": AugmentOptions("learned", frame_budget=4, token_budget=100, terse=True),
}


class Players:
    """The Controller follows `moves`. Retrieval revisits if it may, else searches, and says A if it read of a flash."""

    def __init__(self):
        self.moves = []
        self.fault = None
        self.go = asyncio.Event()
        self.go.set()

    async def __call__(self, prompt):
        await self.go.wait()
        if self.fault:
            raise self.fault
        if prompt.constraint.choices:
            text = self.moves.pop(0) if self.moves else "stop"
        elif len(prompt.messages) > 1:
            option = "A" if "flash at" in text_of(prompt.messages) else "B"
            text = json.dumps({"name": "answer", "option": option, "citations": []})
        elif "view_video" in prompt.constraint.schema:
            text = json.dumps({"name": "view_video", "start_sec": 0, "end_sec": 6, "frames": 2})
        else:
            text = json.dumps({"name": "search_nodes", "query": "flash"})
        tokens = Tokens((1, 2), (3,), (-0.5,), "root ::= x", prompt.temperature) if prompt.want_tokens else None
        return Reply(text, weight_version="v1", tokens=tokens)


@asynccontextmanager
async def arena(folder, how):
    players, red = Players(), np.full((96, 160, 3), (255, 0, 0), np.uint8)
    engine = ScriptedEngine(players)
    make_video(folder / "clip.mp4", 6, fps=10, draw=lambda _: red)
    async with scripted_wiring(folder / "home", engine=engine) as wiring:
        media = await wiring.link(folder / "clip.mp4")
        memory = await build_memory(wiring.services, wiring.settings, media, "clip", Transcript(), "test")
        service = RolloutService(wiring.services)
        async with reached("rollouts", service, how) as rollouts:

            def job(kind, *tasks, **changes):
                return replace(Rollout("job", kind, memory.version_id, tasks, (1,), **OPTIONS), **changes)

            async def play(rollout):
                await rollouts.submit(rollout)
                group = [trajectory async for trajectory in rollouts.results(rollout.id, 0)]
                await rollouts.cancel(rollout.id)
                return group

            yield SimpleNamespace(rollouts=rollouts, players=players, prompts=engine.prompts, job=job, play=play)
        await service.close()


@pytest.fixture(params=WIRINGS)
async def world(request, tmp_path):
    async with arena(tmp_path, request.param) as opened:
        yield opened


async def test_a_candidate_is_rewarded_for_rescues_less_regressions(world):
    world.players.moves = ["m0", "head 2 general"]
    job = world.job("construction", SEEN, replace(SEEN, id="again"), UNSEEN, regression_penalty=0.5)
    [one] = await world.play(job)
    assert (one.accuracy, one.reward) == pytest.approx((2 / 3, 2 / 3 - 0.5 / 3))
    assert (one.frames, one.cost, one.eligible) == (2, pytest.approx((2 * 2 / 4 + 6 / 100) / 3), True)
    assert [turn.text for turn in one.turns] == ["m0", "head 2 general", "stop"]
    assert one.turns[0].tokens == Tokens((1, 2), (3,), (-0.5,), "root ::= x", 0.7)
    assert not any("view_video" in prompt.constraint.schema for prompt in world.prompts)
    assert not any("Is " in text_of(prompt.messages) for prompt in world.prompts if prompt.constraint.choices)


async def test_the_reference_is_the_given_version_and_candidates_start_from_its_base(world):
    world.players.moves = ["m0", "head 2 general"]
    [built] = await world.play(world.job("construction"))
    [idle] = await world.play(world.job("construction", SEEN, version_id=built.version_id))
    assert (idle.reward, idle.cost, idle.eligible) == (-1, 0, False)


async def test_an_invalid_decision_is_scored_and_not_sampled_again(world):
    world.players.moves = ["nonsense"]
    [one] = await world.play(world.job("construction", SEEN))
    assert (one.valid, one.reward, one.eligible, len(one.turns)) == (False, -0.2, False, 1)


async def test_equal_memories_are_scored_once_for_each_scorer(world):
    async def scorings(**changes):
        world.prompts.clear()
        await world.play(world.job("construction", SEEN, seeds=(1, 2, 3), **changes))
        return sum(not prompt.constraint.choices for prompt in world.prompts) // 2

    assert [await scorings(retrieval_version="v1"), await scorings(retrieval_version="v1")] == [1, 0]
    assert [await scorings(), await scorings()] == [1, 1]


async def test_the_papers_pass_takes_18504_scorer_episodes_where_all_memories_differ(world):
    looks = [f"{region} {level} general" for region in ("full", "head", "middle", "tail") for level in (2, 4)]
    tasks = [replace(SEEN, id=str(number)) for number in range(4)]
    for look in looks:
        world.players.moves = ["m0", look]
        await world.play(world.job("construction", *tasks, retrieval_version="v1"))
    assert 514 * sum(len(one.messages) == 1 and not one.constraint.choices for one in world.prompts) == 18_504


async def test_a_probe_pairs_both_conditions_and_pictures_travel_once(world):
    group = await world.play(world.job("probe", UNSEEN, seeds=(17, 29)))
    outcomes = sorted((one.seed, one.memory_only, one.frames, one.cost, one.reward) for one in group)
    assert outcomes == [(z, *rest) for z in (17, 29) for rest in [(False, 2, 0.25, 1), (True, 0, 0.125, 1)]]
    revisit = next(one for one in group if one.frames)
    assert ([turn.images for turn in revisit.turns], len(revisit.images)) == ([(), (0, 0)], 1)


async def test_ids_are_idempotent_and_a_reader_can_reconnect(world):
    job = world.job("retrieval", SEEN, seeds=(1, 2, 3))
    await world.rollouts.submit(job)
    whole = [one async for one in world.rollouts.results("job", 0)]
    await world.rollouts.submit(job)
    assert [one async for one in world.rollouts.results("job", 1)] == whole[1:]
    assert len(world.prompts) == 6
    with pytest.raises(Conflict):
        await world.rollouts.submit(replace(job, seeds=(4,)))


async def test_cancelling_ends_readers_and_forgets_the_job(world):
    world.players.go.clear()
    await world.rollouts.submit(world.job("retrieval", SEEN))
    reader = asyncio.ensure_future(anext(world.rollouts.results("job", 0)))
    while not world.prompts:
        await asyncio.sleep(0.01)
    await world.rollouts.cancel("job")
    await world.rollouts.cancel("job")
    with pytest.raises(NotFound):
        await reader


async def test_a_technical_failure_voids_the_group_and_the_same_id_runs_it_again(world):
    job = world.job("retrieval", SEEN, seeds=(1, 2))
    world.players.fault = Unavailable("the model server is down")
    with pytest.raises(Unavailable, match="model server is down"):
        await world.play(job)
    world.players.fault = None
    assert len(await world.play(job)) == 2


@pytest.mark.parametrize("role", ["controller", "retrieval"])
async def test_a_reply_from_other_weights_is_refused(world, role):
    with pytest.raises(Conflict, match=f"{role} policy replied with weights 'v1', not 'v2'"):
        await world.play(world.job("construction", SEEN, **{f"{role}_version": "v2"}))


async def test_malformed_jobs_are_refused_at_once(world):
    for changes in ({"seeds": (1, 1)}, {"tasks": ()}, {"tasks": (replace(SEEN, answers=("C",)),)}, {"id": ""}):
        with pytest.raises(InputError):
            await world.rollouts.submit(world.job("retrieval", SEEN, **changes))


async def test_the_example_runs_in_another_process_behind_the_token(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDEOEVOLVE_API_KEY", token := "a-token-for-this-test-only")
    example = Path(__file__).parents[3] / "examples/remote_rollouts.py"
    async with (
        arena(tmp_path, "embedded") as world,
        serving("rollouts", world.rollouts, rpc_settings(api_key=token)) as address,
    ):
        arguments = (example, address, world.job("probe").version_id)
        process = await asyncio.create_subprocess_exec(sys.executable, *arguments, stdout=asyncio.subprocess.PIPE)
        printed = (await process.communicate())[0].decode()
    assert sorted(line.split(":")[0] for line in printed.splitlines()) == ["seed 1", "seed 2", "seed 3", "seed 4"]
