"""The tools beyond the paper's, in both wirings."""

import io
from dataclasses import replace

import pytest
from PIL import Image

from tests.scripted.writer import COLOURS
from tests.services.tools.conftest import SCENES
from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue

TALK = [Cue(4.0 * n, 4.0 * n + 4, f"This is sentence {n} of a long talk.", "AB"[n // 9 % 2]) for n in range(900)]


async def test_a_transcript_is_read_in_stretches_with_each_sentence_once(bench):
    version = await bench.index(await bench.written(duration=3600.0, cues=TALK))
    result = await bench.call(version, "read_transcript", start_sec=30, end_sec=41)
    assert [sentence.start for hit in result.hits for sentence in hit.sentences] == [28, 32, 36, 40]
    assert "B: This is sentence 9 " in "\n".join(hit.text for hit in result.hits)
    read, calls = [], 0
    while len(read) < len(TALK):
        result = await bench.call(version, "read_transcript", start_sec=4.0 * len(read), end_sec=3600)
        read, calls = read + [sentence.text for hit in result.hits for sentence in hit.sentences], calls + 1
        assert result.note == (
            "" if len(read) == len(TALK) else f"The text stops at {4 * len(read)} s: read on from there."
        )
    assert read == [cue.text for cue in TALK] and calls == 3


async def test_shots_end_where_the_picture_cuts(bench, version):
    hits = (await bench.call(version, "list_shots")).hits
    assert [hit.end for hit in hits] == pytest.approx([15, 30, 45, 60, 75, 90], abs=1.1)
    assert [hit.start for hit in hits] == [0, *(hit.end for hit in hits[:-1])]
    (frame,) = (await bench.call(version, "get_keyframes", doc_ids=(hits[2].id,))).frames
    assert 30 <= frame.time < 45
    assert len(await bench.ids(version, "list_shots", start_sec=50)) == 3
    with pytest.raises(InputError, match="start_sec"):
        await bench.call(version, "list_shots", start_sec=50, end_sec=20)


async def test_a_contact_sheet_tiles_different_pictures_in_order(bench, version):
    result = await bench.call(version, "get_contact_sheet", end_sec=59)
    assert [int(hit.start // 15) for hit in result.hits] == [0, 1, 2, 3]
    assert not result.frames and not result.raw_frames
    sheet = Image.open(io.BytesIO(result.sheet.jpeg))
    for place, colour in enumerate(SCENES[:4]):
        middle = sheet.width * (place % 2 * 2 + 1) // 4, sheet.height * (place // 2 * 2 + 1) // 4
        assert sheet.getpixel(middle) == pytest.approx(COLOURS[colour], abs=12)
    assert sheet.crop((0, sheet.height - 20, sheet.width, sheet.height)).convert("L").getextrema()[1] > 200
    assert "2 of 6" in (await bench.call(version, "get_contact_sheet", max_images=2)).note


async def test_sound_alone_has_no_shots_and_no_sheet(bench):
    version = await bench.index(await bench.written(cues=TALK[:3]))
    for tool in ("list_shots", "get_contact_sheet"):
        result = await bench.call(version, tool)
        assert not result.hits and not result.sheet and "No stored picture" in result.note


async def test_a_search_names_the_words_that_occur_nowhere(bench, version):
    result = await bench.call(version, "search_nodes", query="Why were the Dogs chasing Zebras on a platform?")
    assert result.absent_words == ("Zebras",) and not result.note


async def test_mentions_are_counted_in_each_memory_that_has_the_very_words(bench, version):
    talk = await bench.written("long", duration=400.0, cues=TALK[:100])
    versions = (version, await bench.index(talk))
    many, one = await bench.tools.mentions(versions, ("LONG talk", "platform 9"), 5, 2)
    assert (many.video_id, many.total, [hit.start for hit in many.hits]) == (talk.video_id, 100, [0, 4])
    assert (one.total, one.hits[0].source, one.hits[0].start) == (1, "screen_text", 46)
    assert await bench.tools.mentions(versions, ("LONG talk", "platform 9"), 1, 2) == (many,)
    assert await bench.tools.mentions(versions, ("talk long", "dog"), 5, 2) == ()


async def test_a_search_of_many_memories_keeps_to_its_kinds_and_takes_a_picture(bench, version):
    versions = (version, await bench.index(await bench.written("long", duration=400.0, cues=TALK[:100])))
    assert (await bench.tools.search(versions, "dog chases", 3))[0].type != "transcript"
    assert {hit.type for hit in await bench.tools.search(versions, "dog chases", 3, ("transcript",))} == {"transcript"}
    with pytest.raises(InputError, match="node_types"):
        await bench.tools.search(versions, "dog", 3, ("frame",))
    Image.new("RGB", (64, 64), "blue").save(picture := io.BytesIO(), "JPEG")
    (best,) = await bench.tools.search_picture(versions, picture.getvalue(), 1)
    assert 30 <= best.start < 45 and best.keyframe_id and best.visual > 0.9


async def test_a_picture_is_refused_where_no_memory_has_keyframe_vectors(bench):
    bench.services.embedding.embedders = replace(bench.services.embedding.embedders, image="")
    version = await bench.index(await bench.written(duration=40.0, cues=TALK[:10]))
    with pytest.raises(InputError, match="keyframe vectors"):
        await bench.tools.search_picture((version,), b"picture", 1)


async def test_words_are_counted_up_to_an_end_and_across_sentences(bench):
    version = await bench.index(await bench.written(duration=400.0, cues=TALK[:100]))
    assert (await bench.call(version, "find_text", query="long talk", end_sec=10)).total == 3
    (hit,) = (await bench.call(version, "find_text", query="talk. This is sentence 4")).hits
    assert (hit.start, hit.end) == (12, 20)
