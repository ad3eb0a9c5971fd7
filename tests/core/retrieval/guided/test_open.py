import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.writer import ScriptedWriter, colour_of
from videoevolve.core.media import Cue

TALK = [
    Cue(2, 6, "Welcome to the harbour."),
    Cue(20, 25, "The ferry carries 300 passengers."),
    Cue(50, 55, "The lighthouse was painted by volunteers."),
    Cue(80, 85, "Goodbye and safe travels."),
]
BELLS = [(at, at + 3, "A bell rings") for at in (10, 40, 70)]


def saying(text):
    return ScriptedEngine(lambda _: text)


async def test_a_fact_is_answered_shortly_with_the_words_that_hold_it(memory):
    answer = await (await memory(cues=TALK, engine=saying("300")))("How many passengers does the ferry carry?")
    assert answer.answer.startswith("300") and [each.start for each in answer.citations] == [20]


async def test_an_answer_that_the_evidence_lacks_gives_way_to_a_quotation(memory):
    answer = await (await memory(cues=TALK, engine=saying("Picasso")))("Who painted the lighthouse?")
    assert answer.answer == "“The lighthouse was painted by volunteers.”"


@pytest.mark.parametrize(
    "text", ["Who won the election?", "How tall is the lighthouse?", "When does a whale appear?", "What is at 9:00?"]
)
async def test_it_abstains_where_the_video_has_no_answer(memory, text):
    answer = await (await memory(cues=TALK, engine=saying("Forty")))(text)
    assert answer.abstained and "Forty" not in answer.answer


CARGO = [
    Cue(0, 12, "Here is the rusty anchor of our"),
    Cue(12, 24, "flagship, now moored in Bergen."),
    Cue(30, 42, "Look at this bell."),
    Cue(42, 54, "It is 40 kilograms of bronze."),
    Cue(70, 75, "The hull was sealed with tar."),
]


@pytest.mark.parametrize(
    ("text", "words", "starts"),
    [
        ("Where is the anchor?", "anchor of our flagship, now moored in Bergen", [0, 12]),
        ("Which city is mentioned?", "Bergen", [12]),
        ("How heavy is the bell?", "40 kilograms", [42]),
        ("What is the mass of the bell?", "40 kilograms", [42]),
        ("Which sticky substance was it sealed with?", "tar", [70]),
    ],
)
async def test_the_answer_need_not_repeat_the_question(memory, text, words, starts):
    answer = await (await memory(cues=CARGO, engine=saying("")))(text)
    assert words in answer.answer and [each.start for each in answer.citations] == starts


@pytest.mark.parametrize(
    "text", ["What brand is the bell?", "How heavy is the hull?", "How old is the bell?", "Which planet is mentioned?"]
)
async def test_naming_the_subject_is_not_an_answer(memory, text):
    assert (await (await memory(cues=CARGO))(text)).abstained


async def test_a_heading_on_screen_comes_with_what_stands_under_it(memory):
    texts = [(0, 6, "NARRATOR\nAda Moss"), (40, 52, "SPECIAL THANKS"), (40, 46, "Port Trust"), (70, 76, "Lifeboats")]
    ask = await memory(texts=texts)
    assert (await ask("Who narrates it?")).answer == "“NARRATOR Ada Moss”"
    thanked = (await ask("Who is thanked in the credits?")).answer
    assert "Port Trust" in thanked and "Lifeboats" not in thanked


async def test_the_reader_may_not_join_words_that_stand_apart(memory):
    cues = [Cue(0, 8, "The crate weighs 15 kilograms and I lift it one metre.")]
    answer = await (await memory(cues=cues, engine=saying("15 metres")))("How high is the crate lifted?")
    assert answer.answer == f"“{cues[0].text}”"


async def test_an_abstention_shows_the_nearest_moment(memory):
    answer = await (await memory(cues=TALK))("How tall is the lighthouse?")
    assert answer.abstained and answer.citations[0].start == 50


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("What is said at 0:22?", 20),
        ("Which figure does he mention at 0:22?", 20),
        ("What is said last?", 80),
        ("What is the first thing that they say?", 2),
        ('What is said after "the ferry carries 300 passengers"?', 50),
        ("When do they mention the lighthouse?", 50),
    ],
)
async def test_what_is_said_at_a_place(memory, text, start):
    answer = await (await memory(cues=TALK))(text)
    assert [each.start for each in answer.citations] == [start]
    assert answer.citations[0].text in answer.answer


async def test_when_and_how_often(memory):
    ask = await memory(events=[*BELLS, (20, 30, "A gull lands")])
    assert (await ask("When does the bell ring last?")).answer == "At 01:10-01:13."
    counted = await ask("How many times does a bell ring?")
    assert counted.answer.startswith("3 ") and (len(counted.citations), counted.examined) == (3, 1.0)


async def test_a_summary_reaches_from_end_to_end(memory):
    answer = await (await memory(cues=TALK, events=BELLS))("What is this about?")
    assert all(words in answer.answer for words in ("harbour", "Goodbye", "A bell rings"))
    assert answer.examined == 1.0


async def test_a_summary_of_more_than_it_can_read_samples_all_parts_and_says_so(memory):
    events = [(at, at + 5, f"Runner {at} passes marker {at + 1}") for at in range(0, 7200, 5)]
    answer = await (await memory(events=events, duration=7200))("Summarise the video")
    starts = [each.start for each in answer.citations]
    assert 0.3 < answer.examined < 0.6 and min(starts) < 1800 and max(starts) > 4800


async def test_how_something_looks_is_asked_of_its_picture(memory):
    engine = ScriptedEngine(lambda prompt: f"Seen in {colour_of(prompt.messages[0].parts[0].jpeg)}")
    ask = await memory(("red", "green", "blue"), engine=engine)
    answer = await ask("What shape is the green one?")
    assert answer.answer == "Seen in green" and 10 <= answer.citations[0].start < 20
    assert (await ask("What shape is the elephant?", memory_only=True)).abstained
    assert (await ask("What software runs the green one?", memory_only=True)).abstained
    assert (await ask("What will carry the green one?", memory_only=True)).abstained
    assert (await ask("Who owns the green one?", memory_only=True)).abstained


async def test_text_on_screen_is_quoted(memory):
    ask = await memory(texts=[(0, 8, "Harbour Tours"), (40, 48, "Tickets 12 euros"), (80, 88, "harbour.example.org")])
    assert (await ask("What is written at 0:44?")).answer == "“Tickets 12 euros” (00:40)"
    assert (await ask("What does the sign say about tickets?")).citations[0].start == 40
    assert (await ask("Which website is shown?")).citations[0].start == 80
    assert (await ask("Which year is shown?")).abstained


@pytest.mark.parametrize(
    "text",
    ["What is written at 0:13?", "What does the label say?", "What is the gate number?", "What number is on the door?"],
)
async def test_text_between_two_samples_needs_the_video(memory, text):
    ask = await memory(("red", "green"), writer=(writer := ScriptedWriter()))
    writer.texts = [(12.5, 13.5, "GATE 47")]
    assert (await ask(text, memory_only=True)).abstained
    answer = await ask(text)
    assert "GATE 47" in answer.answer and 12.5 <= answer.citations[0].start < 13.5
