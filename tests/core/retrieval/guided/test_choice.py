import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.engine import ScriptedEngine, text_of
from tests.scripted.writer import ScriptedWriter, colour_of
from videoevolve.core.media import Cue

COLOURS = ("red", "green", "blue", "yellow", "black", "white", "cyan")
SCENES = [
    (0, 12, "A chef slices onions"),
    (12, 25, "Horses gallop along the beach"),
    (25, 41, "A pilot checks the cockpit"),
    (100, 112, "Children build a snowman"),
    (112, 125, "A chef slices onions"),
]
CHEF, HORSES, PILOT, SNOWMAN = (words.lower() for _, _, words in SCENES[:4])
ABSENT = "divers explore a wreck"


@pytest.mark.parametrize(
    ("text", "options", "option", "start"),
    [
        ("What is on screen at 0:30?", (CHEF, PILOT, SNOWMAN), "B", 25),
        ("Which of these can be seen?", (ABSENT, "monks ring bells", HORSES), "C", 12),
        ("Which comes earliest?", (SNOWMAN, HORSES, CHEF), "C", 0),
        ("Which comes last?", (SNOWMAN, HORSES, CHEF), "C", 112),
        ("From 0:00 on, which do you reach first?", (SNOWMAN, PILOT), "B", 25),
        ("Which comes first in the second half?", (CHEF, SNOWMAN, HORSES), "B", 100),
        (f"What follows the part where {HORSES}?", (SNOWMAN, CHEF, PILOT), "C", 25),
        (f'What do we see just before "{PILOT}"?', (SNOWMAN, HORSES, ABSENT), "B", 12),
    ],
)
async def test_scenes_are_told_apart_by_records_alone(memory, text, options, option, start):
    answer = await (await memory(events=SCENES, duration=130))(text, *options)
    assert (answer.option, answer.citations[0].start) == (option, start)
    assert answer.answer == options["ABC".index(option)]


async def test_what_is_never_shown_says_how_much_was_searched(memory):
    ask = await memory(events=SCENES, duration=130, draft=True, coverage=0.5)
    answer = await ask("Which of these is never shown?", CHEF, ABSENT, PILOT)
    assert (answer.option, answer.examined, answer.draft) == ("B", 0.5, True)


async def test_options_that_list_an_order_are_put_in_order(memory):
    ask = await memory(events=SCENES, duration=130)
    numbered = f"Arrange these events in order: (1) {SNOWMAN}; (2) {HORSES}; (3) {PILOT}."
    assert (await ask(numbered, "1->2->3", "3->2->1", "2->3->1", "2->1->3")).option == "C"
    spelled = (f"{PILOT}, then {HORSES}, then {SNOWMAN}", f"{HORSES}, then {PILOT}, then {SNOWMAN}")
    assert (await ask("In what order do they come?", *spelled)).option == "B"


@pytest.mark.parametrize("image", ["hash-image", ""])
async def test_a_video_with_and_without_keyframe_vectors(memory, image):
    ask = await memory(COLOURS, embedding=HashEmbedding(image=image))
    options = [f"a {colour} scene" for colour in ("white", "yellow", "green")]
    assert (await ask("What is shown 35 seconds in?", *options)).option == "B"
    assert (await ask("Which is shown first?", *options)).option == "C"
    assert (await ask('What comes after "a black scene"?', *options)).option == "A"


async def test_a_detail_is_put_to_the_model_with_the_picture_of_its_topic(memory):
    def scores(messages, _, choices):
        return [0, 9] if colour_of(messages[0].parts[0].jpeg) == "blue" else [9, 0]

    ask = await memory(COLOURS, engine=ScriptedEngine(scores=scores))
    answer = await ask("What shape is the blue one?", "round", "square")
    assert answer.option == "B" and 20 <= answer.citations[0].start < 30


async def test_what_is_said_is_read_by_the_model(memory):
    cues = [Cue(5, 8, "The launch is on Monday, not Friday."), Cue(50, 55, "Lunch is provided.")]
    engine = ScriptedEngine(scores=lambda *_: [0, 3])
    answer = await (await memory(cues=cues, engine=engine))("Which day is the launch?", "Friday", "Monday")
    assert (answer.option, answer.citations[0].source) == ("B", "subtitle")
    assert "Lunch" not in text_of(engine.scored[0][0])


async def test_text_between_two_samples_needs_the_video(memory):
    ask = await memory(COLOURS[:2], writer=(writer := ScriptedWriter()))
    writer.texts = [(12.5, 13.5, "GATE 47")]
    asked = ("Which number is on the label?", "12", "47", "74")
    assert (await ask(*asked, memory_only=True)).abstained
    answer = await ask(*asked)
    assert (answer.option, answer.citations[0].type) == ("B", "frame")


@pytest.mark.parametrize("slots", [0, 1, 3, 12])
async def test_more_options_than_slots(memory, slots):
    options = [f"{animal} swims past" for animal in "abcdefghijklmnopqrst"] + [HORSES]
    answer = await (await memory(events=SCENES, duration=130))("Which of these appears?", *options, slots=slots)
    assert answer.option == ("U" if slots else None)
