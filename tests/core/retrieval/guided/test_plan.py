import random

import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.media import Cue

OPENINGS = [
    "What is", "What is written on", "What does he say about", "When is", "Is there", "How many", "How many times is",
    "What colour is", "Who is", "Summarise", "Which is not", "What is the title of", "Wo ist", "",
]  # fmt: skip
SUBJECTS = ["the red scene", "a blue backdrop passing", "the gate number", '"GATE"', "an elephant", "it", "?"]
PLACES = [
    "", "", "first", "last", "at 0:00", "at 0:20", "at 9:00", "after 0:20", "before 0:00", "from 0:02 to 0:19",
    "after the red scene", "before the red scene", "after the blue scene", "while green", "after the title",
]  # fmt: skip
OPTIONS = [(), (), (), ("red", "blue"), ("a red scene", "a blue scene", "?"), ("1", "2")]


@pytest.mark.parametrize("kind", ["pictures", "no keyframe vectors", "speech", "empty"])
async def test_any_question_gets_an_answer_within_any_budget(memory, kind):
    if kind in ("speech", "empty"):
        ask = await memory(duration=20, cues=[Cue(1, 4, "The red gate is number 4.")] if kind == "speech" else [])
    else:
        embedding = HashEmbedding(image="hash-image" if kind == "pictures" else "")
        ask = await memory(("red", "blue"), writer=ScriptedWriter(texts=[(2, 8, "GATE 47")]), embedding=embedding)
    draw = random.Random(kind)
    for _ in range(120):
        text = f"{draw.choice(OPENINGS)} {draw.choice(SUBJECTS)} {draw.choice(PLACES)}?"
        options = draw.choice(OPTIONS)
        budgets = {"slots": draw.choice([0, 1, 2, 12, 12, 12]), "frames_per_question": draw.choice([0, 3, 10])}
        answer = await ask(text, *options, memory_only=draw.random() < 0.3, **budgets)
        assert answer.answer and (answer.option is None) == (answer.abstained or not options)
        assert answer.examined is None or 0 <= answer.examined <= 1


async def test_the_length_comes_from_the_root(memory):
    assert (await (await memory(duration=95))("How long is this video?")).answer == "It lasts 01:35."
