"""Chapters, from a file through a whole build, with an embedder that knows only shared words."""

import random
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_services
from tests.scripted.writer import COLOURS, ScriptedWriter
from videoevolve.core.construction.base import build_base
from videoevolve.core.media import Cue, Sampling, Transcript
from videoevolve.core.memory.documents import documents
from videoevolve.core.memory.records import Notes, OCRText, Recipe, ScreenText
from videoevolve.core.memory.versions import Memory
from videoevolve.core.ports.writer import Group, Grouping
from videoevolve.core.videos import LIBRARY, Video

RECIPE = Recipe(Sampling(), "scripted", screen_text="scripted")
TOPICS = {
    0: ("weak force", ["neutron", "decay", "boson", "quark", "lepton", "nucleus"]),
    104: ("sourdough starter", ["flour", "yeast", "oven", "crust", "dough", "loaf"]),
    196: ("tide tables", ["harbour", "moon", "anchor", "ebb", "keel", "buoy"]),
}


def lecture(topics=TOPICS, seconds=300):
    """A sentence every four seconds, on the topic that started last."""
    draw, cues = random.Random(0), []
    for start in range(0, seconds, 4):
        term, words = topics[max(time for time in topics if time <= start)]
        first, second, third = draw.sample(words, 3)
        text = f"So the {term} is there with the {first}, and with the {second}, and after that with the {third}."
        cues.append(Cue(start, start + 3.8, text))
    return Transcript(tuple(cues), "subtitle")


class LocalWriter(ScriptedWriter):
    """Like the default Writer, it proposes no groups and writes nothing of sound."""

    async def write_macro(self, video_id, window, cues, duration):
        return await super().write_macro(video_id, window, cues, duration) if window.frames else Notes()

    async def group(self, video_id, macros):
        return Grouping()


@pytest.fixture
async def build(tmp_path):
    async def ignore(*_):
        pass

    async with scripted_services(tmp_path / "home") as services:

        async def run(path, subtitles, writer=None, earlier=None, recipe=RECIPE):
            media = await services.frames.link(path)
            await services.store.add_video(Video(media.id, LIBRARY, path.name, media, 0.0))
            wired = replace(services, writer=writer or LocalWriter())
            return await build_base(wired, media, recipe, subtitles, ignore, earlier)

        yield run


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("sound") / "talk.flac", 300, size=None, sound=True, sound_codec="flac")


def with_chapters(source, path, chapters):
    with av.open(str(source)) as original, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(original.streams[0])
        listed = [
            {"id": n + 1, "start": start, "end": start + 1, "time_base": Fraction(1), "metadata": {"title": title}}
            for n, (start, title) in enumerate(chapters)
        ]
        output.set_chapters(listed)
        for packet in original.demux():
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return path


def outline(base):
    return [(each.start, each.label) for each in base.supers]


async def test_chapters_start_with_the_sentence_that_changes_the_topic_and_are_named_by_it(build, sound):
    base = await build(sound, lecture())
    assert outline(base) == [(0, "Weak force"), (104, "Sourdough starter"), (196, "Tide tables")]
    assert [(each.end, len(each.macro_ids)) for each in base.supers] == [(104, 3), (196, 4), (300, 3)]


async def test_a_sound_file_has_its_transcript_as_its_only_records_and_none_is_empty(build, sound):
    found = documents(Memory(await build(sound, lecture())))
    assert {each.type for each in found} == {"transcript"} and all(each.text for each in found)


async def test_one_topic_is_one_chapter(build, sound):
    assert outline(await build(sound, lecture({0: TOPICS[0]}))) == [(0, "Weak force")]


async def test_a_silent_film_is_divided_where_the_scene_changes(build, tmp_path):
    def draw(time):
        return np.full((32, 48, 3), COLOURS["red" if time < 72 else "blue"], np.uint8)

    film = make_video(tmp_path / "film.mp4", 150, 1, (48, 32), draw, options={"bf": "0"})
    assert outline(await build(film, Transcript())) == [(0, "A red scene"), (72, "A blue scene")]


async def test_a_slides_heading_names_its_chapter_and_a_sign_in_the_background_does_not(build, tmp_path):
    class Slides(LocalWriter):
        async def read_screen(self, video_id, window):
            heading = "The sourdough starter and the yeast" if 120 <= window.start < 180 else "Fire exit"
            return ScreenText((OCRText("t0", f"{heading}\nmore", window.start, window.end, "title"),))

    base = await build(make_video(tmp_path / "talk.mp4", 300, 1, (48, 32)), lecture(), Slides())
    assert [each.label for each in base.supers] == ["Weak force", "The sourdough starter and the yeast", "Tide tables"]


async def test_the_files_own_chapters_win_and_an_untitled_one_is_named(build, sound, tmp_path):
    listed = [(20, "Particles <b>"), (25, "Five seconds on"), (200, ""), (999, "Past the end")]
    base = await build(with_chapters(sound, tmp_path / "talk.mka", listed), lecture(), ScriptedWriter())
    assert outline(base) == [(0, "Weak force"), (20, "Particles <b>"), (25, "Five seconds on"), (200, "Tide tables")]
    assert [each.file_title for each in base.supers] == [False, True, True, False]
    assert [name for each in base.supers for name in each.macro_ids] == [macro.id for macro in base.macros]


@pytest.mark.parametrize(("searchable", "start"), [(True, 104), (False, 90)])
async def test_a_models_chapter_starts_with_its_first_sentence_except_as_in_the_paper(build, sound, searchable, start):
    class Grouper(ScriptedWriter):
        async def group(self, video_id, macros):
            names = tuple(brief.id for brief in macros)
            return Grouping((Group("g1", "Physics", "", (), names[:3]), Group("g2", "Hobbies", "", (), names[3:])))

    base = await build(sound, lecture(), Grouper(), recipe=replace(RECIPE, searchable_transcript=searchable))
    assert outline(base) == [(0, "Physics"), (start, "Hobbies")]


async def test_as_in_the_paper_a_model_that_proposes_nothing_leaves_groups_of_whole_macros(build, tmp_path):
    def draw(time):
        return np.full((32, 48, 3), COLOURS["red" if time < 72 else "blue"], np.uint8)

    writer = LocalWriter()
    writer.card = replace(writer.card, reads_cues=True)
    film = make_video(tmp_path / "film.mp4", 150, 1, (48, 32), draw, options={"bf": "0"})
    base = await build(film, Transcript(), writer, recipe=replace(RECIPE, searchable_transcript=False))
    assert base.supers and all(each.start % 30 == 0 for each in base.supers)


async def test_a_corrected_line_keeps_the_chapters_and_reaches_their_quotes(build, sound):
    before = lecture()
    first = await build(sound, before)
    quoted = next(cue for cue in before.cues if cue.text in first.supers[0].description)
    corrected = replace(quoted, text=quoted.text.replace("is there with", "is never with"))
    second = await build(
        sound, replace(before, cues=tuple(corrected if c == quoted else c for c in before.cues)), None, first
    )
    assert outline(second) == outline(first)
    assert corrected.text in second.supers[0].description
