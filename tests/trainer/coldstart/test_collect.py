import json
from contextlib import asynccontextmanager

import numpy as np

from tests.scripted.engine import CARD, ScriptedEngine
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.errors import ContextOverflow
from videoevolve.core.retrieval.answers import Question
from videoevolve.evaluation.items import Item
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.coldstart.collect import Collection, guided_teacher, served_teacher
from videoevolve.trainer.config import Stage
from videoevolve.trainer.progress import Tracker

SEARCH = {"name": "search_nodes", "query": "scene", "node_types": None, "top_k": None, "weight_preset": None}
ANSWER = {"name": "answer", "answer": "It is red", "option": "A", "citations": ["ev_1"]}


@asynccontextmanager
async def classroom(folder, teacher, engine):
    make_video(folder / "clip.mp4", 6, draw=lambda _: np.full((96, 160, 3), (255, 0, 0), np.uint8))
    item = Item("q", folder / "clip.mp4", Question("What colour is the scene?", ("red", "blue")), ("A",))
    async with scripted_wiring(folder / "home", engine=engine) as wiring:
        [video] = await build_bases(wiring, [[item]], False, Tracker())
        stage = Stage(name="one", questions=folder)
        yield Collection(wiring.services, wiring.settings, stage, CARD, teacher, folder / "saved"), video


async def test_a_served_teachers_decisions_are_compacted_and_collected_once(tmp_path):
    replies = [{"reason": "first, search", "action": SEARCH}, {"reason": "seen", "action": ANSWER}]
    engine = ScriptedEngine(lambda prompt: json.dumps(replies[len(prompt.messages) > 2], indent=2))
    async with classroom(tmp_path, served_teacher, engine) as (collection, video):
        [verdict] = await collection.collect(video)
        assert await collection.collect(video) == [verdict]
    assert (verdict.flaw, verdict.path, len(engine.prompts)) == (None, ("search_nodes",), 2)
    first, second = collection.chats(verdict.name)
    assert second[: len(first)] == first
    assert [chat[-1].parts[0].text for chat in (first, second)] == [
        json.dumps(reply, separators=(",", ":")) for reply in replies
    ]


async def test_the_guided_policy_teaches_in_the_agents_format(tmp_path):
    engine = ScriptedEngine(scores=lambda messages, prefill, choices: [9.0] + [0.0] * (len(choices) - 1))
    async with classroom(tmp_path, guided_teacher, engine) as (collection, video):
        [verdict] = await collection.collect(video)
    actions = [json.loads(chat[-1].parts[0].text)["action"] for chat in collection.chats(verdict.name)]
    assert verdict.flaw is None
    assert [action["name"] for action in actions] == [*verdict.path, "answer"]


async def test_a_question_that_overflows_the_teacher_is_counted_and_passed_over(tmp_path):
    def overflow(_):
        raise ContextOverflow("too long")

    async with classroom(tmp_path, served_teacher, ScriptedEngine(overflow)) as (collection, video):
        assert [verdict.flaw for verdict in await collection.collect(video)] == ["too long for the teacher"]
