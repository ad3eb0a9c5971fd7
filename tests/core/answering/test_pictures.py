"""The guided policy on what is seen. Pictures are plain colours, and a test says what the detector finds in each."""

import cv2
import numpy as np
import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.reading import intent
from tests.scripted.writer import colour_of
from videoevolve.core.media import Frame
from videoevolve.core.ports.reading import Detections
from videoevolve.core.retrieval.evidence import Box
from videoevolve.services.tools.tracking import tracked

COLOURS = ["red", "green", "blue", "green"]


def naming_the_colour(prompt):
    return next(colour_of(part.jpeg) for part in prompt.messages[0].parts if part.jpeg)


@pytest.mark.parametrize("memory_only", [False, True])
async def test_a_question_about_a_time_looks_at_that_frame(memory, memory_only):
    ask = await memory(COLOURS, engine=ScriptedEngine(naming_the_colour))
    answer = await ask("What colour is it at 0:25?", meaning=intent("fact", "seen"), memory_only=memory_only)
    assert answer.answer.startswith("Blue") and 24 <= answer.citations[0].start <= 26


async def test_a_picture_does_not_answer_what_pictures_cannot_show(memory):
    ask = await memory(COLOURS, engine=ScriptedEngine(lambda _: "1000"))
    assert (await ask("How many people live on the green island?", meaning=intent("fact"))).abstained


async def test_a_no_rests_on_having_looked_and_pictures_are_looked_at_once(memory):
    ask = await memory(COLOURS)
    ask.models.objects = {"blue": ["dog"]}
    none = await ask("Is there a hot dog?", meaning=intent("yes_no", "seen", subject="a hot dog"))
    assert none.answer.startswith("No") and none.examined > 0.95
    looked_at = ask.models.detected
    dog = await ask("Is there a dog?", meaning=intent("yes_no", "seen", subject="a dog"))
    assert dog.answer.startswith("Yes") and 20 <= dog.citations[0].start < 30 and ask.models.detected == looked_at
    never = await ask("Is the dog never shown?", meaning=intent("yes_no", "seen", absence=1, subject="the dog"))
    assert never.answer.startswith("No, it is seen")


async def test_a_sight_of_the_subject_is_no_evidence_of_what_it_does(memory):
    ask = await memory(COLOURS, engine=ScriptedEngine(sees_images=False))
    ask.models.objects = {"blue": ["dog"]}
    meaning = intent("yes_no", "seen", subject="the dog")
    assert (await ask("Is the dog ever seen?", meaning=meaning)).answer.startswith("Yes")
    assert not (await ask("Does the dog jump over fences?", meaning=meaning)).answer.startswith("Yes")


@pytest.mark.parametrize("is_implied", [True, False])
async def test_the_detector_picks_the_picture_for_a_word_that_implies_one_of_its_labels(memory, is_implied):
    ask = await memory(COLOURS, engine=ScriptedEngine(sees_images=False))
    models = ask.models
    models.objects, embed, entail = {"blue": ["person"]}, models.embed_documents, models.entail
    # To these models a visitor is only somewhat like a person, and may or may not be one.
    meaning = "person" if is_implied else "visitor"
    models.embed_documents = lambda name, texts: embed(name, [t.replace("visitor", "visiting person") for t in texts])
    models.entail = lambda premises, claims: entail([each.replace("visitor", meaning) for each in premises], claims)
    answer = await ask("Is there a visitor?", meaning=intent("yes_no", "seen", subject="a visitor"))
    assert bool(models.detected) == is_implied
    if is_implied:
        assert 20 <= answer.citations[0].start < 30


async def test_presence_and_counts_at_a_time(memory):
    ask = await memory(COLOURS, engine=ScriptedEngine(sees_images=False))
    ask.models.objects = {"green": ["car", "car"]}
    for time, word in (("0:15", "Yes"), ("0:25", "No")):
        assert (await ask(f"A car at {time}?", meaning=intent("yes_no", "seen", subject="car"))).answer.startswith(word)
    assert (await ask("Cars at 0:15?", "1", "2", "3", meaning=intent("things", "seen", subject="cars"))).option == "B"


async def test_a_range_is_looked_through_whole(memory):
    ask = await memory(COLOURS, engine=ScriptedEngine(sees_images=False))
    ask.models.objects = {"red": ["dog"]}
    for words, reply in (("between 0:06 and 0:18", "Yes"), ("after 0:05", "Yes"), ("after 0:12", "No")):
        assert (await ask(f"A dog {words}?", meaning=intent("yes_no", "seen", subject="dog"))).answer.startswith(reply)


async def test_when_a_thing_is_there_and_when_it_is_not(memory):
    ask = await memory(COLOURS)
    ask.models.objects = {"green": ["person"]}
    for absence, ranges in ((0, [(10, 20), (30, 40)]), (1, [(0, 10), (20, 30)])):
        answer = await ask(f"When? {absence}", meaning=intent("when", "seen", absence=absence, subject="a person"))
        assert [(round(each.start), round(each.end)) for each in answer.citations] == ranges


@pytest.mark.parametrize(
    ("meaning", "options", "right"),
    [
        (intent("content", "seen"), ["yellow", "blue"], "B"),
        (intent("content", "seen", absence=1), ["red", "yellow", "blue"], "B"),
        (intent("content", "seen", "first"), ["blue", "green"], "B"),
        (intent("content", "seen", "last"), ["blue", "red"], "A"),
        (intent("content", "seen", "after", subject="red"), ["blue", "green"], "B"),
        (intent("content", "seen"), ["blue, red, then green", "red, green, then blue"], "B"),
    ],
)
async def test_options_that_are_scenes(memory, meaning, options, right):
    ask = await memory(COLOURS[:3])
    assert (await ask("Which?", *options, meaning=meaning)).option == right


async def test_no_question_breaks_a_small_budget(memory):
    ask = await memory(COLOURS)
    forms = ("fact", "explanation", "yes_no", "things", "times", "when", "speaker", "content", "length")
    for number, form in enumerate(forms * 4):
        meaning = intent(form, ("seen", "said", "written", "unstated")[number % 4], subject="a dog" * (number % 2))
        text, options = f"Q{number} {'at 0:12' * (number % 3 == 0)}?", ("red", "?")[: 2 * (number % 5 == 0)]
        answer = await ask(text, *options, meaning=meaning, slots=number % 7, frames_per_question=number % 3)
        assert answer.answer and (answer.abstained or answer.confidence >= 0.4)


def test_tracks_follow_objects_on_a_fixed_camera_only():
    def frames(levels):
        jpegs = [cv2.imencode(".jpg", np.full((96, 160, 3), level, np.uint8))[1].tobytes() for level in levels]
        return [Frame(str(at), 2.0 * at, 160, 96, jpeg) for at, jpeg in enumerate(jpegs)]

    lefts = [[0.0], [0.3], [0.6, 0.0], [], [], [0.6]]
    found = [Detections(tuple(Box("person", 0.99, x, 0.2, x + 0.1, 0.8) for x in row)) for row in lefts]
    numbers = [[box.track for box in each.boxes] for each in tracked(frames([90] * 6), found)]
    assert numbers[0] == numbers[1] == [1] and sorted(numbers[2]) == [1, 2] and numbers[5] == [3]
    assert tracked(frames([0, 200] * 3), found) == found
