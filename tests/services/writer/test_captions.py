"""The `captions` style, with real OCR and a model that names colours."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.remote import WIRINGS
from tests.scripted.videos import card
from tests.scripted.windows import frame, lettered, observation, scenery, window
from tests.scripted.writer import COLOURS, colour_of
from videoevolve.core.errors import BadReply
from videoevolve.core.generation import Reply
from videoevolve.core.media import Cue, Window
from videoevolve.core.memory.records import Notes

HOUR = 3600.0
WHITE = np.full((360, 640, 3), 255, np.uint8)
TALK = (
    Cue(0, 3, "Good morning."),
    Cue(3, 9, "A pendulum turns potential energy into"),
    Cue(9, 12, "kinetic energy. The pendulum swings."),
)


def painter():
    return ScriptedEngine(lambda p: f"The image shows a {colour_of(p.messages[0].parts[0].jpeg)} wall. It is nice.")


def film(*shots):
    """`shots` are `(end, colour)`."""
    return window(lambda time: scenery(COLOURS[next(colour for end, colour in shots if time < end)]))


def spans(records):
    return [(getattr(record, "text", record.description), record.start, record.end) for record in records]


async def test_each_scene_is_described_once_and_each_of_its_shots_is_an_event(open_writer):
    engine = painter()
    writer = await open_writer(engine, ocr=False)
    notes = await writer.write_macro("v", film((8, "red"), (20, "blue"), (30, "red")), (), HOUR)
    assert spans(notes.events) == [("A red wall.", 0, 6.04), ("A blue wall.", 8, 18.04), ("A red wall.", 20, 28.04)]
    assert [sum(bool(part.jpeg) for part in prompt.messages[0].parts) for prompt in engine.prompts] == [1, 1]
    assert [(entity.name, entity.attributes) for entity in notes.entities] == [("wall", ("red",)), ("wall", ("blue",))]
    assert (notes.label, notes.events[1].participants) == ("A red wall", ("n1",))
    assert await writer.write_macro("v", film((8, "red"), (20, "blue"), (30, "red")), (), HOUR) == notes
    assert len(engine.prompts) == 2


async def test_a_caption_covers_no_time_that_may_belong_to_the_next_shot_or_the_last(open_writer):
    """The cuts are at 1.4 s, where the first sample is a keyframe, and at 10.5 s, between two samples."""
    times = [1.4, *range(2, 30, 2)]
    frames = tuple(frame(scenery(COLOURS["red" if time < 10.5 else "blue"]), time) for time in times)
    writer = await open_writer(painter(), ocr=False)
    notes = await writer.write_macro("v", Window(0, 30, frames), (), HOUR)
    assert spans(notes.events) == [("A red wall.", 1.4, 10.04), ("A blue wall.", 12, 28.04)]


async def test_a_long_video_has_its_longest_scenes_described_and_a_short_one_all(open_writer):
    writer = await open_writer(painter(), ocr=False)
    busy = film((2, "green"), (12, "red"), (14, "cyan"), (22, "blue"), (30, "yellow"))
    assert [event.start for event in (await writer.write_macro("v", busy, (), HOUR)).events] == [2, 14, 22]
    assert [event.start for event in (await writer.write_macro("v", busy, (), 30.0)).events] == [0, 2, 12, 14, 22]


async def test_a_small_figure_in_a_noisy_scene_beside_a_clock_is_an_event(open_writer):
    noise = np.random.default_rng(0)

    def draw(time):
        picture = scenery((200, 200, 190), (640, 360))
        picture[:50, :200] = 255
        if 12 <= time < 16:
            picture[280:328, 540:564] = (180, 20, 20)  # 0.5% of the picture
        picture = lettered(picture, f"10:41:{time:02}", 20, 35)
        return np.clip(picture + noise.normal(0, 6, picture.shape), 0, 255).astype(np.uint8)

    engine = ScriptedEngine(lambda prompt: "A yard.")
    writer = await open_writer(engine)
    notes, screen = await writer.write_macro("v", window(draw), (), HOUR), await writer.read_screen("v", window(draw))
    figure = "Something changes at the bottom right of the picture, perhaps: A yard."
    assert spans(notes.events) == [("A yard.", 0, 30), (figure, 12, 16)]
    assert [text.text for text in screen.texts] == [f"10:41:{time:02}" for time in range(0, 30, 2)]


async def test_a_change_before_a_fixed_camera_is_a_state_change(open_writer):
    def draw(time):
        picture = scenery((200, 200, 190))
        return cv2.rectangle(picture, (100, 40), (160, 150), (90, 90, 90), -1) if time >= 20 else picture

    first = frame(draw(0), 0).jpeg
    engine = ScriptedEngine(lambda p: "A shut door." if p.messages[0].parts[0].jpeg == first else "An open door.")
    (change,) = (await (await open_writer(engine, ocr=False)).write_macro("v", window(draw), (), HOUR)).state_changes
    assert (change.before, change.after, change.time) == ("a shut door", "an open door", 20)


async def test_another_subject_before_the_same_background_is_another_scene(open_writer):
    def draw(time):
        left = 20 + time if time < 16 else 180 + time
        picture = cv2.rectangle(scenery((90, 160, 230)), (left, 30), (left + 90, 150), (220, 30, 30), -1)
        return cv2.circle(picture, (150 + time % 4 * 8, 165), 14, (255, 255, 255), -1)

    notes = await (await open_writer(painter(), ocr=False)).write_macro("v", window(draw), (), HOUR)
    assert [(event.start, event.end) for event in notes.events] == [(0, 14.04), (16, 28.04)]


async def test_an_empty_surface_is_not_described_and_a_thing_on_it_is(open_writer):
    road = cv2.line(np.full((180, 320, 3), 110, np.uint8), (40, 0), (60, 90), (220, 220, 220), 1)
    ball = cv2.circle(np.full((180, 320, 3), 110, np.uint8), (160, 90), 16, (255, 0, 0), -1)
    writer = await open_writer(painter(), ocr=False)
    assert (await writer.write_macro("v", window(lambda time: road), (), HOUR)).events == ()
    assert len((await writer.write_macro("v", window(lambda time: ball), (), HOUR)).events) == 1


async def test_a_slide_is_read_and_not_captioned_and_a_changed_number_is_seen(open_writer):
    def draw(time):
        slide = lettered(lettered(WHITE, "Quarterly report", 40, 60, 1.4), "Revenue", 40, 180)
        return lettered(lettered(slide, "48" if time < 14 else "43", 480, 180), "Thank you", 40, 320)

    engine = painter()
    writer = await open_writer(engine)
    notes, screen = await writer.write_macro("v", window(draw), (), HOUR), await writer.read_screen("v", window(draw))
    assert spans(screen.texts) == [
        ("Quarterly report\nThank you", 0, 30),
        ("Revenue 48", 0, 14),
        ("Revenue 43", 14, 30),
    ]
    assert [text.type for text in screen.texts] == ["title", "", ""]
    assert (notes, engine.prompts) == (Notes(), [])


@pytest.mark.parametrize("has_chart", [False, True])
async def test_a_slide_with_a_title_bar_and_a_presenter_is_described_only_for_a_picture(open_writer, has_chart):
    def draw(time):
        slide = WHITE.copy()
        slide[:60], slide[240:350, 490:630] = (150, 190, 240), 110
        if has_chart:
            slide[90:200, 420:450], slide[140:200, 470:500] = (200, 90, 30), (30, 90, 200)
        cv2.circle(slide, (540 + time % 6 * 10, 300), 28, (230, 180, 150), -1)
        return lettered(lettered(slide, "Tidal power", 30, 40), "Two tides a day", 30, 160)

    frames = tuple(replace(each, repeat=each.time > 0, ticks=each.time > 0) for each in window(draw).frames)
    notes = await (await open_writer(painter())).write_macro("v", Window(0, 30, frames), (), HOUR)
    assert len(notes.events) == has_chart


async def test_faint_and_outlying_words_on_a_mostly_blank_slide_are_read(open_writer):
    slide = lettered(lettered(WHITE, "Agenda", 2, 24), "Page 12", 535, 354, 0.7)
    cv2.putText(slide, "Draft copy", (200, 190), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (225, 225, 225), 2, cv2.LINE_AA)
    read = await (await open_writer()).read_text((frame(slide, 0), frame(WHITE, 2)))
    assert read == ("Agenda\nDraft copy\nPage 12", "")


async def test_words_out_of_focus_on_a_blank_wall_are_read(open_writer):
    wall = WHITE.copy()
    cv2.putText(wall, "Platform 12", (60, 200), cv2.FONT_HERSHEY_SIMPLEX, 2, (215, 215, 215), 6, cv2.LINE_AA)
    assert await (await open_writer()).read_text((frame(cv2.GaussianBlur(wall, (0, 0), 3), 0),)) == ("Platform 12",)


async def test_notes_do_not_repeat_the_transcript(open_writer):
    writer = await open_writer(painter(), ocr=False)
    assert await writer.write_macro("v", Window(0, 30, ()), TALK, HOUR) == Notes()
    assert (await writer.write_macro("v", film((30, "red")), TALK, HOUR)).summary == "A red wall."


async def test_a_macro_with_no_usable_caption_fails(open_writer):
    writer = await open_writer(ScriptedEngine(lambda prompt: Reply("A very very very", cut_off=True)), ocr=False)
    with pytest.raises(BadReply):
        await writer.write_macro("v", film((30, "red")), (), HOUR)


@pytest.mark.parametrize("wiring", WIRINGS)
@pytest.mark.parametrize("style", ["captions", "text"])
async def test_a_label_in_one_frame_comes_back_as_a_claim_that_cites_it(open_writer, style, wiring):
    writer = await open_writer(painter(), wiring, style=style)
    frames = [frame(card("CODE 7391" if time == 3 else "WAIT HERE"), time) for time in range(1, 5)]
    observed = await writer.observe("v", observation(frames, known=("On screen: “Wait here”",)))
    assert [(c.description, c.start, c.end, c.frame_ids, c.screen_text) for c in observed.claims] == [
        ("CODE 7391", 3, 3, ("k3",), True)
    ]
    assert observed.frames == 4
    assert await writer.read_text(tuple(frames[1:3])) == ("WAIT HERE", "CODE 7391")


async def test_an_observation_describes_the_briefest_scene(open_writer):
    frames = [frame(scenery(COLOURS["blue" if time == 3 else "red"]), time) for time in range(1, 5)]
    (claim,) = (await (await open_writer(painter(), ocr=False)).observe("v", observation(frames))).claims
    assert (claim.description, claim.start, claim.frame_ids) == ("A blue wall.", 3, ("k3",))


async def test_the_text_style_writes_only_what_it_reads(open_writer):
    engine = painter()
    signs = window(lambda time: card("DOOR STAR" if time < 10 or time >= 20 else "DOOR MOON", (192, 48)))
    writer = await open_writer(engine, style="text")
    notes, screen = await writer.write_macro("v", signs, TALK, HOUR), await writer.read_screen("v", signs)
    assert spans(screen.texts) == [("DOOR STAR", 0, 10), ("DOOR MOON", 10, 20), ("DOOR STAR", 20, 30)]
    assert (notes.summary, engine.prompts) == ("DOOR STAR. DOOR MOON", [])
