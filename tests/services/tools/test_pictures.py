import socket

import pytest

from tests.scripted.remote import connected
from tests.scripted.writer import colour_of
from videoevolve.core.errors import InputError, NotFound, Unavailable
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.services.tools.service import ToolService


async def test_stored_pictures_come_only_from_the_scope(bench, version):
    async def times(**arguments):
        result = await bench.call(version, "get_keyframes", **arguments)
        assert [hit.id for hit in result.hits] == [frame.id for frame in result.frames] and result.raw_frames == 0
        return [frame.time for frame in result.frames]

    assert await times(doc_ids=("m1::t0",), max_images=16) == [46, 48]
    assert await times(doc_ids=("caption::c1",)) == [6, 8, 10]
    assert await times(doc_ids=("m0",), start_sec=26, end_sec=40) == [26, 28]
    assert await times(start_sec=12, end_sec=12) == [12]
    assert await times(start_sec=13, end_sec=13) == []
    assert await times(doc_ids=("m0",), start_sec=40, end_sec=50) == []


async def test_few_pictures_show_different_things(bench, version):
    result = await bench.call(version, "get_keyframes", doc_ids=("m0", "m1"), max_images=4)

    assert [colour_of(frame.jpeg) for frame in result.frames] == ["red", "green", "blue", "yellow"]
    assert result.hits[1].text == "A chef slices onions."
    assert "4 of 30" in result.note
    assert await bench.ids(version, "get_keyframes", doc_ids=(result.hits[2].id,)) == [result.hits[2].id]


async def test_view_video_sees_between_the_samples_and_reads_each_frame_once(bench, version):
    for _ in range(2):
        result = await bench.call(version, "view_video", start_sec=6, end_sec=9, frames=3)

    assert [(hit.type, hit.text, hit.macro_id) for hit in result.hits] == [("frame", t, "m0") for t in ("", "GO", "")]
    assert (result.raw_frames, result.hits[1].source) == (3, "screen_text")
    assert len(bench.services.writer.called("read_text")) == 1


async def test_view_video_keeps_to_the_allowance(bench, version):
    result = await bench.call(version, "view_video", raw_frames=2, start_sec=0, end_sec=500, frames=16)
    assert (len(result.frames), result.raw_frames) == (2, 2) and "2 raw frames" in result.note
    with pytest.raises(InputError, match="no raw frames"):
        await bench.call(version, "view_video", raw_frames=0, start_sec=0, end_sec=9)


async def test_without_the_video_only_stored_pictures_are_shown(bench, version):
    bench.clip.unlink()

    assert not (await bench.tools.overview(version)).can_revisit
    assert len(await bench.ids(version, "get_keyframes", doc_ids=("m0",))) == 4
    with pytest.raises(NotFound):
        await bench.call(version, "view_video", start_sec=0, end_sec=9)


async def test_while_frames_is_down_only_pictures_fail(bench, version):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        async with connected("frames", f"127.0.0.1:{silent.getsockname()[1]}") as frames:
            tools = ToolService(bench.store, bench.services.embedding, frames, None)

            assert await tools.overview(version) == await bench.tools.overview(version)
            assert (await tools.call(version, ToolCall("search_nodes", query="dog"), 0)).hits
            with pytest.raises(Unavailable, match="frames"):
                await tools.call(version, ToolCall("view_video", start_sec=0, end_sec=9), 4)
