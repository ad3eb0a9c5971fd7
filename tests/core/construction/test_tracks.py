"""A change to one track's model or content redoes that track alone."""

from collections import Counter
from dataclasses import fields, replace

import pytest

from tests.scripted.gateway import colour_film
from tests.scripted.wiring import scripted_services
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.construction.base import build_base
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.construction.quotes import corrected_quotes
from videoevolve.core.media import Cue, Gap, Sampling, Segment, Transcript
from videoevolve.core.memory.documents import documents
from videoevolve.core.memory.hierarchy import notices
from videoevolve.core.memory.records import OCRText, Recipe, ScreenText
from videoevolve.core.memory.tracks import TRACKS
from videoevolve.core.memory.versions import Memory
from videoevolve.core.videos import LIBRARY, Video

RECIPE = Recipe(Sampling(), "scripted", "scripted-speech", screen_text="scripted-ocr")
DOSE = Transcript((Cue(1, 4, "Take 500 milligrams with water."), Cue(61, 64, "Then rest.")), "subtitle")
CORRECTED = replace(DOSE, cues=(replace(DOSE.cues[0], text="Take 50 milligrams with water."), DOSE.cues[1]))


class Builder:
    """Builds one video again and again, and tells which calls each build made."""

    def __init__(self, services, media):
        self.services, self.media, self.writer = services, media, services.writer

    async def build(self, earlier=None, subtitles=None, **changes):
        async def ignore(*_):
            pass

        self.writer.calls.clear()
        self.services.embedding.calls.clear()
        base = await build_base(self.services, self.media, replace(RECIPE, **changes), subtitles, ignore, earlier)
        await index_memory(self.services, Memory(base), ttl=60)
        self.records = {document.text for document in documents(Memory(base))}
        return base

    def perceived(self):
        return Counter(method for method, *_ in self.writer.calls if method != "group")

    def embedded(self):
        """The pictures and the records. Finding chapters embeds sentences and phrases besides."""
        given = dict.fromkeys(each for _, inputs in self.services.embedding.calls for each in inputs)
        return [each for each in given if each in self.records or not isinstance(each, str)]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return colour_film(tmp_path_factory.mktemp("tracks") / "colours.mp4", sound=True)


@pytest.fixture
async def builder(tmp_path, film):
    async with scripted_services(tmp_path, writer=ScriptedWriter(texts=[(5, 9, "GATE 47")])) as services:
        media = await services.frames.link(film)
        await services.store.add_video(Video(media.id, LIBRARY, film.name, media, 0.0))
        yield Builder(services, media)


def test_every_field_of_a_recipe_shapes_some_track():
    assert {name for names in TRACKS.values() for name in names} == {field.name for field in fields(Recipe)}


@pytest.mark.parametrize("from_saved_parts", [True, False])
@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ({}, set()),
        ({"writer": "better"}, {"write_macro"}),
        ({"speech": "better"}, {"transcribe"}),
        ({"screen_text": "better"}, {"read_screen"}),
        ({"sampling": Sampling(interval=3.0)}, {"write_macro", "read_screen"}),
    ],
)
async def test_a_new_model_redoes_its_own_track(builder, change, redone, from_saved_parts):
    first = await builder.build()
    assert set(builder.perceived()) == {"write_macro", "transcribe", "read_screen"}
    assert first.segments == (Segment(builder.media.id, 0.0, builder.media.duration),)
    if not from_saved_parts:  # as after an import
        await builder.services.store.delete_video(builder.media.id)
        await builder.services.store.add_video(Video(builder.media.id, LIBRARY, "film", builder.media, 0.0))
    second = await builder.build(None if from_saved_parts else first, **change)
    assert set(builder.perceived()) == redone
    assert second.transcript == first.transcript
    assert [text.text for macro in second.macros for text in macro.notes.texts] == ["GATE 47"]


async def test_other_words_from_a_new_speech_model_leave_the_notes_and_their_vectors(builder):
    first = await builder.build()
    builder.writer.speech = [Cue(2, 4, "Heard better")]
    second = await builder.build(first, speech="better")
    scenes = {event.description for macro in first.macros for event in macro.notes.events}  # for the chapters
    assert (set(builder.perceived()), set(builder.embedded()) - scenes) == ({"transcribe"}, {"Heard better"})
    assert second.macros == first.macros


async def test_new_screen_text_replaces_the_old_and_says_what_it_left_out(builder):
    async def read_screen(video_id, window):
        texts = (OCRText("t0", "GATE 41", 5, 9),) if window.start == 0 else ()
        return ScreenText(texts, (Gap(window.start, window.end, "Thai writing was not read"),))

    first = await builder.build()
    builder.writer.read_screen = read_screen
    second = await builder.build(first, screen_text="better")
    spoken = {cue.text for cue in first.transcript.cues}  # for the chapters
    assert (set(builder.embedded()) - spoken, second.gaps) == ({"GATE 41"}, ())
    assert [text.text for macro in second.macros for text in macro.notes.texts] == ["GATE 41"]
    assert notices(second) == ("Thai writing was not read (00:00-01:30)",)


async def test_notes_that_repeat_a_corrected_word_are_written_again_and_no_others(builder):
    builder.writer.card = replace(builder.writer.card, reads_cues=True)
    builder.writer.events = [(2, 3, "A dose of 500 is advised")]
    first = await builder.build(subtitles=DOSE)
    builder.writer.events = [(2, 3, "A dose of 50 is advised")]
    second = await builder.build(first, CORRECTED)
    assert builder.perceived() == {"write_macro": 1}
    assert "500" not in second.macros[0].notes.summary
    await builder.build(second, replace(CORRECTED, cues=(CORRECTED.cues[0], Cue(61, 64, "Then sleep."))))
    assert not builder.perceived()


async def test_another_speech_model_has_only_notes_with_a_misheard_number_written_again(builder):
    builder.writer.card = replace(builder.writer.card, reads_cues=True)
    builder.writer.events = [(2, 3, "A dose of 500 is advised"), (61, 62, "The patient should rest")]
    builder.writer.speech = DOSE.cues
    first = await builder.build()
    builder.writer.speech = (CORRECTED.cues[0], Cue(31, 32, "Hm."), Cue(61, 64, "Then resting."))
    await builder.build(first, speech="better")
    assert [window.start for _, window, _ in builder.writer.called("write_macro")] == [0]


async def test_a_name_that_becomes_the_speaker_has_no_notes_written_again(builder):
    builder.writer.card = replace(builder.writer.card, reads_cues=True)
    builder.writer.events = [(2, 3, "Alice gives advice")]
    first = await builder.build(subtitles=Transcript((Cue(1, 4, "Alice: Drink water."),), "subtitle"))
    await builder.build(first, Transcript((Cue(1, 4, "Drink water.", "Alice"),), "subtitle"))
    assert not builder.writer.called("write_macro")


async def test_where_only_the_writer_gets_the_words_their_macro_is_written_again(builder):
    first = await builder.build(subtitles=DOSE, searchable_transcript=False)
    await builder.build(first, CORRECTED, searchable_transcript=False)
    assert [window.start for _, window, _ in builder.writer.called("write_macro")] == [0]


@pytest.mark.parametrize(
    ("before", "after", "text", "expected"),
    [
        ("Take 500 milligrams daily.", "Take 50 milligrams daily.", 'Said: "Take 500 milligrams"', None),
        ("So, dogs are allowed here.", "So, dogs are not allowed here.", "A tent. Dogs are allowed here.", None),
        ("The total comes to 500.", "The total comes to 50.", "The total comes to 500", "The total comes to 50"),
        ("Guten Morgen zusammen", "Good morning all", "A hall. Guten Morgen zusammen.", "A hall. Good morning all."),
        ("I red the book", "I read the book", "A red car by the book shop", "A red car by the book shop"),
        ("请服用五百毫克的药物并且多喝水", "请服用五十毫克的药物并且多喝水", "请服用五百毫克的药物并且多喝水。", None),
    ],
)
def test_quotes_follow_a_correction_and_other_words_do_not(before, after, text, expected):
    corrected = corrected_quotes(text, [Cue(0, 1, before)], [Cue(0, 1, after)])
    changed = text.replace("500", "50").replace("Dogs are", "Dogs are not").replace("五百", "五十")
    assert corrected == (expected or changed)
