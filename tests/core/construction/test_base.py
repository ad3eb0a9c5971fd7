import asyncio
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_services
from tests.scripted.writer import COLOURS, ScriptedWriter
from videoevolve.core.codec import dumps
from videoevolve.core.construction.base import build_base
from videoevolve.core.construction.base_supers import propose_groups
from videoevolve.core.construction.indexing import index_memory, missing_vectors
from videoevolve.core.errors import BadReply, ContextOverflow, DiskFull, ModelRejected, NotFound, Unavailable
from videoevolve.core.media import Cue, Gap, Sampling, Transcript, Window
from videoevolve.core.memory.hierarchy import coverage, macro_spans, make_macro
from videoevolve.core.memory.records import Notes, Recipe
from videoevolve.core.memory.versions import Memory, version_of
from videoevolve.core.videos import LIBRARY, Video

RECIPE = Recipe(Sampling(), "scripted", "scripted-speech")
SUBTITLES = Transcript(
    (Cue(1.0, 3.0, "First words"), Cue(28.0, 33.0, "Across the line"), Cue(58.0, 60.0, "Up to it")), "subtitle"
)


def colours(time):
    return np.full((32, 48, 3), COLOURS[("red", "red", "green", "blue")[int(time // 30) % 4]], np.uint8)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("base") / "clip.mp4", 100, 1, (48, 32), colours, sound=True)


async def build(home, path, writer=None, subtitles=SUBTITLES, recipe=RECIPE, on_progress=None, embedding=None):
    async def ignore(*_):
        pass

    async with scripted_services(home, writer=writer, embedding=embedding) as services:
        media = await services.frames.link(path)
        await services.store.add_video(Video(media.id, LIBRARY, path.name, media, 0.0))
        return await build_base(services, media, recipe, subtitles, on_progress or ignore)


class Telling(ScriptedWriter):
    def __init__(self, **options):
        super().__init__(**options)
        self.grouped = asyncio.Event()

    async def group(self, video_id, macros):
        self.grouped.set()
        return await super().group(video_id, macros)


def written(writer):
    return sorted(window.start for _, window, _ in writer.called("write_macro"))


async def test_a_whole_base(tmp_path, clip):
    writer = ScriptedWriter()
    base = await build(tmp_path, clip, writer)
    assert [(s.label, s.macro_ids) for s in base.supers] == [
        ("A red scene", ("m0", "m1")),
        ("A green scene", ("m2",)),
        ("A blue scene", ("m3",)),
    ]
    assert [len(macro.keyframes) for macro in base.macros] == [15, 15, 15, 5]
    assert (base.transcript, base.gaps, base.root.macro_count) == (SUBTITLES, (), 4)
    cues = {window.start: [cue.text for cue in cues] for _, window, cues in writer.called("write_macro")}
    assert cues == {0: ["First words", "Across the line"], 30: ["Across the line", "Up to it"], 60: [], 90: []}
    assert not writer.called("transcribe")


async def test_speech_is_the_last_resort_and_an_empty_transcript_rules_it_out(tmp_path, clip):
    heard = await build(tmp_path, clip, subtitles=None)
    assert (heard.transcript.source, heard.transcript.language) == ("speech", "en")
    assert heard.transcript.cues[-1].end == pytest.approx(100, abs=0.2)
    for changes in ({"subtitles": Transcript()}, {"subtitles": None, "recipe": replace(RECIPE, speech="")}):
        writer = ScriptedWriter()
        silent = await build(tmp_path, clip, writer, **changes)
        assert (silent.transcript.cues, writer.called("transcribe")) == ((), [])


async def test_sound_alone_gives_a_memory(tmp_path):
    base = await build(tmp_path, make_video(tmp_path / "talk.m4a", 40, size=None, sound=True), subtitles=None)
    assert base.transcript.cues and base.root.description == "Someone speaks."
    assert not any(macro.keyframes for macro in base.macros)


async def test_damaged_sound_without_speech_is_a_gap_and_not_a_refusal(tmp_path):
    async def sample(*_):
        yield Window(0, 20, (), (Gap(5, 6, "damaged"),))

    async def ignore(*_):
        pass

    async with scripted_services(tmp_path) as services:
        media = await services.frames.link(make_video(tmp_path / "hum.m4a", 20, size=None, sound=True))
        await services.store.add_video(Video(media.id, LIBRARY, "hum", media, 0.0))
        damaged = replace(services, frames=SimpleNamespace(sample=sample, chapters=services.frames.chapters))
        assert (await build_base(damaged, media, RECIPE, Transcript(), ignore)).gaps == (Gap(5, 6, "damaged"),)


async def test_words_are_reported_before_any_macro_and_progress_only_rises(tmp_path, clip):
    reports = []

    async def note(stage, fraction, snapshot):
        reports.append((stage, fraction, snapshot()))

    base = await build(tmp_path, clip, subtitles=None, on_progress=note)
    first = next(draft for _, _, draft in reports if draft.transcript.cues)
    assert (coverage(first), len(first.macros), first.key) == (0, 4, base.key)
    assert list(dict.fromkeys(stage for stage, _, _ in reports)) == ["speech", "macros", "supers"]
    fractions = [fraction for _, fraction, _ in reports]
    assert fractions == sorted(fractions) and 0.9 < fractions[-1] < 1


@pytest.mark.parametrize("error", [Unavailable, ModelRejected, DiskFull, NotFound])
async def test_a_stopped_build_goes_on_to_the_same_base(tmp_path, clip, error):
    stopped, resumed = ScriptedWriter(concurrency=1), ScriptedWriter()
    stopped.failures[60] = error("stop")
    with pytest.raises(error):
        await build(tmp_path / "a", clip, stopped, None)
    assert await build(tmp_path / "a", clip, resumed, None) == await build(tmp_path / "b", clip, subtitles=None)
    assert (written(stopped), written(resumed), resumed.called("transcribe")) == ([0, 30, 60], [60, 90], [])


@pytest.mark.parametrize("error", [BadReply, ContextOverflow])
async def test_a_failed_macro_is_a_gap_that_the_next_build_fills(tmp_path, clip, error):
    failing, working = ScriptedWriter(), ScriptedWriter()
    failing.failures = dict.fromkeys((30, 60), error("cut off"))
    partial = await build(tmp_path / "a", clip, failing)
    assert partial.gaps == (Gap(30, 90, "cut off"),)
    assert partial.macros[1].notes == Notes() and partial.macros[1].keyframes
    whole = await build(tmp_path / "a", clip, working)
    assert written(working) == [30, 60]
    assert whole == await build(tmp_path / "b", clip) and whole.key == partial.key


async def test_a_gap_in_speech_is_filled_and_its_macros_written_again(tmp_path):
    clip = make_video(tmp_path / "long.mp4", 300, 1, (48, 32), colours, sound=True)

    class Deaf(ScriptedWriter):
        async def transcribe(self, video_id, sound, *hints):
            if sound.start > 0:
                raise BadReply("garbled")
            return await super().transcribe(video_id, sound, *hints)

    assert (await build(tmp_path, clip, Deaf(), None)).gaps[0].reason == "garbled"
    writer = ScriptedWriter()
    assert (await build(tmp_path, clip, writer, None)).gaps == ()
    assert (len(writer.called("transcribe")), written(writer)[-2:]) == (1, [240, 270])
    assert min(written(writer)) >= 210


@pytest.mark.parametrize(("seconds", "calls"), [(50, 2), (600, 8)])
async def test_a_build_that_writes_nothing_fails_early(tmp_path, seconds, calls):
    writer = ScriptedWriter(concurrency=1)
    writer.failures = dict.fromkeys(range(0, seconds, 30), BadReply("never valid"))
    with pytest.raises(BadReply, match="never valid"):
        await build(tmp_path, make_video(tmp_path / "v.mp4", seconds, 1, (48, 32), colours), writer)
    assert len(written(writer)) == calls


async def test_macros_overlap_up_to_the_limit_and_get_at_most_24_frames(tmp_path):
    class Waiting(ScriptedWriter):
        together = asyncio.Barrier(2)
        running = busiest = 0

        async def write_macro(self, *arguments):
            self.running += 1
            self.busiest = max(self.busiest, self.running)
            await self.together.wait()
            self.running -= 1
            return await super().write_macro(*arguments)

    writer, dense = Waiting(concurrency=2), replace(RECIPE, sampling=Sampling(interval=1.0, skip_repeats=False))
    base = await build(tmp_path, make_video(tmp_path / "v.mp4", 120, 1, (48, 32), colours), writer, recipe=dense)
    assert writer.busiest == 2
    assert {len(window.frames) for _, window, _ in writer.called("write_macro")} == {24}
    assert {len(macro.keyframes) for macro in base.macros} == {30}


async def test_the_writer_never_waits_for_vectors_and_a_draft_holds_only_what_has_them(tmp_path, clip):
    writer, missing = Telling(concurrency=1), []

    class Slow(HashEmbedding):
        async def embed_images(self, model, jpegs):
            await writer.grouped.wait()
            return await super().embed_images(model, jpegs)

    async def count(stage, fraction, snapshot):
        draft = Memory(snapshot())
        missing.append(await missing_vectors(services.store, version_of(draft, services.embedding.embedders), draft))

    async with scripted_services(tmp_path, writer=writer, embedding=Slow()) as services:
        media = await services.frames.link(clip)
        await services.store.add_video(Video(media.id, LIBRARY, clip.name, media, 0.0))
        base = await build_base(services, media, RECIPE, Transcript(), count)
    assert coverage(base) == 1 and len(missing) > 2 and not any(missing)
    assert sum(len(inputs) for method, inputs in services.embedding.calls if method == "embed_images") == 4


async def test_macros_saved_before_their_vectors_get_them_later(tmp_path, clip):
    writer = Telling()

    class Failing(HashEmbedding):
        async def embed_images(self, model, jpegs):
            await writer.grouped.wait()
            raise Unavailable("stop")

    with pytest.raises(Unavailable):
        await build(tmp_path, clip, writer, embedding=Failing())
    shares = []

    async def note(stage, fraction, snapshot):
        shares.append(fraction)

    memory = Memory(await build(tmp_path, clip, resumed := ScriptedWriter(), on_progress=note))
    assert shares[0] == 0
    async with scripted_services(tmp_path) as services:
        version = await index_memory(services, memory, ttl=60)
        assert (written(resumed), await missing_vectors(services.store, version, memory)) == ([], 0)


async def test_a_failed_grouping_falls_back(tmp_path, clip):
    class Muddled(ScriptedWriter):
        async def group(self, video_id, macros):
            raise BadReply("malformed")

    supers = (await build(tmp_path, clip, Muddled(), Transcript())).supers
    assert [(each.start, each.label) for each in supers] == [(0, "A red scene"), (60, "A green scene")]


@pytest.mark.parametrize(("context", "most_calls"), [(4096, 1500), (65_536, 144)])
async def test_grouping_fits_the_context_at_48_hours(context, most_calls):
    writer = ScriptedWriter(context=context)
    macros = [make_macro(span, Notes("label", "word " * 400)) for span in macro_spans(48 * 3600)]
    await propose_groups(writer, writer.card, "video", macros)
    runs = [run for _, run in writer.called("group")]
    assert [brief.id for run in runs for brief in run] == [macro.id for macro in macros]
    assert max(sum(len(dumps(brief)) for brief in run) for run in runs) <= context
    assert len(runs) <= most_calls
