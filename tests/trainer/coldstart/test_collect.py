import json
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np
import pytest

from tests.scripted.engine import CARD, ScriptedEngine, text_of
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_wiring
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.retrieval.answers import Question
from videoevolve.evaluation.items import Item
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.coldstart.collect import Collection, guided_teacher, read_chats, served_teacher
from videoevolve.trainer.config import Stage
from videoevolve.trainer.progress import Tracker

SEARCH = {"name": "search_nodes", "query": "scene", "node_types": None, "top_k": None, "weight_preset": None}
ANSWER = {"name": "answer", "answer": "It is red", "option": "A", "citations": ["ev_1"]}
COLOUR = Question("What colour is the scene?", ("red", "blue"))


@asynccontextmanager
async def classroom(folder, teacher, engine, questions=(COLOUR,), **stage):
    """A second video is broken, as some of a large download are."""
    make_video(folder / "clip.mp4", 6, draw=lambda _: np.full((96, 160, 3), (255, 0, 0), np.uint8))
    (folder / "broken.mp4").write_bytes(b"not a video")
    items = [
        Item(f"q{number}", folder / "clip.mp4", asked, ("A",) if asked.options else (), short_answers=("Crimson.",))
        for number, asked in enumerate(questions)
    ]
    videos = [items, [replace(items[0], video=folder / "broken.mp4")]]
    async with scripted_wiring(folder / "home", engine=engine) as wiring:
        [video] = await build_bases(wiring, videos, False, Tracker(), skip_unusable=True)
        stage = Stage(name="one", questions=folder, **stage)
        yield Collection(wiring.services, wiring.settings, stage, CARD, teacher, folder / "saved"), video


async def test_a_video_on_which_the_writer_fails_is_left_out_unless_all_are(tmp_path, caplog):
    class Runaway(ScriptedWriter):
        async def write_macro(self, video_id, window, cues, duration):
            if duration < 5:
                raise BadReply("The Writer's reply was cut off")
            return await super().write_macro(video_id, window, cues, duration)

    videos = [[Item("q", make_video(tmp_path / f"{seconds}.mp4", seconds), COLOUR, ("A",))] for seconds in (3, 6)]
    async with scripted_wiring(tmp_path / "home", writer=Runaway()) as wiring:
        [kept] = await build_bases(wiring, videos, False, Tracker(), skip_unusable=True)
        assert kept.name == "6.mp4"
        assert "3.mp4 is left out: The Writer's reply was cut off" in caplog.text
        for chosen, skip in ((videos[:1], True), (videos, False)):
            with pytest.raises(BadReply):
                await build_bases(wiring, chosen, False, Tracker(), skip_unusable=skip)


async def test_a_served_teachers_decisions_are_compacted_and_collected_once(tmp_path):
    replies = [{"reason": "first, search", "action": SEARCH}, {"reason": "seen", "action": ANSWER}]
    engine = ScriptedEngine(lambda prompt: json.dumps(replies[len(prompt.messages) > 2], indent=2))
    async with classroom(tmp_path, served_teacher, engine) as (collection, video):
        [verdict] = await collection.collect(video)
        assert await collection.collect(video) == [verdict]
    assert (verdict.flaw, verdict.path, len(engine.prompts)) == (None, ("search_nodes",), 2)
    first, second = read_chats(tmp_path / "saved", verdict.name)
    assert second[: len(first)] == first
    assert [chat[-1].parts[0].text for chat in (first, second)] == [
        json.dumps(reply, separators=(",", ":")) for reply in replies
    ]


async def test_the_guided_policy_teaches_in_the_agents_format(tmp_path):
    engine = ScriptedEngine(scores=lambda messages, prefill, choices: [9.0] + [0.0] * (len(choices) - 1))
    async with classroom(tmp_path, guided_teacher, engine) as (collection, video):
        [verdict] = await collection.collect(video)
    actions = [json.loads(chat[-1].parts[0].text)["action"] for chat in read_chats(tmp_path / "saved", verdict.name)]
    assert verdict.flaw is None
    assert [action["name"] for action in actions] == [*verdict.path, "answer"]


@pytest.mark.parametrize(
    ("error", "flaw"), [(ContextOverflow, "too long for the teacher"), (BadReply, "refused by the teacher's server")]
)
async def test_a_question_that_the_teacher_cannot_take_is_counted_and_passed_over(tmp_path, error, flaw):
    def fail(_):
        raise error("no")

    async with classroom(tmp_path, served_teacher, ScriptedEngine(fail)) as (collection, video):
        assert [verdict.flaw for verdict in await collection.collect(video)] == [flaw]


@pytest.mark.parametrize(("verdict", "flaw"), [("yes", None), ("no", "wrong answer")])
async def test_an_open_answer_is_graded_apart_from_the_trajectory(tmp_path, verdict, flaw):
    def reply(prompt):
        answer = {key: value for key, value in ANSWER.items() if key != "option"}
        action = answer if len(prompt.messages) > 2 else SEARCH
        return verdict if prompt.constraint.choices else json.dumps({"reason": "", "action": action})

    engine = ScriptedEngine(reply)
    async with classroom(tmp_path, served_teacher, engine, [Question(COLOUR.text)]) as (collection, video):
        assert [review.flaw for review in await collection.collect(video)] == [flaw]
    assert ["Crimson" in text_of(prompt.messages) for prompt in engine.prompts] == [False, False, True]
    assert "It is red" in text_of(engine.prompts[-1].messages)


async def test_drawn_conditions_give_one_trajectory_a_question_and_both_modes(tmp_path):
    engine = ScriptedEngine(lambda _: json.dumps({"reason": "", "action": ANSWER | {"citations": []}}))
    questions = [replace(COLOUR, text=f"What colour is part {number}?") for number in range(20)]
    stage = {"strategies": ("none", "uniform"), "memory_only": True, "draw_one": True}
    async with classroom(tmp_path, served_teacher, engine, questions, **stage) as (collection, video):
        assert len(await collection.collect(video)) == len(engine.prompts) == 20
    assert {"view_video" in prompt.constraint.schema for prompt in engine.prompts} == {True, False}
