"""Asking, playing, clipping and exporting a live source."""

import gc
import io
import time
from datetime import datetime

import av
import httpx2
import pytest

from tests.scripted.live import ORIGIN, record, scripted_library, segment
from tests.scripted.videos import make_video, read_stamp, stamp
from tests.scripted.writer import ScriptedWriter, colour_of
from videoevolve.core.errors import Conflict, InputError
from videoevolve.core.live.types import wall_time
from videoevolve.core.media import Cue, Span
from videoevolve.core.retrieval.answers import Question
from videoevolve.services.gateway.app import create_app
from videoevolve.services.tools.library import KEPT_LIVE_VERSIONS
from videoevolve.services.tools.views import BaseLayer


@pytest.fixture
async def library(tmp_path):
    async with scripted_library(tmp_path / "home") as library:
        yield library


def pictures(data):
    """Each picture of an MP4 as its time and a JPEG."""
    found = []
    with av.open(io.BytesIO(data)) as container:
        for frame in container.decode(video=0):
            frame.to_image().save(jpeg := io.BytesIO(), "JPEG")
            found.append((round(frame.time, 2), jpeg.getvalue()))
    return found


def http_client(library):
    app = create_app(library, library.settings.server, "")
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost", follow_redirects=True)


async def test_a_wall_clock_time_scopes_a_question_and_citations_carry_it(library):
    began = (time.time() - 1500) // 60 * 60
    feed = await library.live.open("door")
    for offset, colour in ((0, "red"), (600, "green"), (1440, "blue")):
        await feed.append(segment(colour, 60), began + offset, 60)
        await feed.caught_up()

    async def ask(words):
        return await library.ask(feed.video_id, Question(f"What is shown {words}?"), None)

    for words, start in ((f"at {datetime.fromtimestamp(began + 600):%H:%M}", 600), ("in the last five minutes", 1440)):
        answer = await ask(words)
        assert answer.citations and all(start <= each.start <= start + 60 for each in answer.citations)
        assert answer.citations[0].wall_start == wall_time(began, answer.citations[0].start)
    for words in (f"at {datetime.fromtimestamp(began + 300):%H:%M}", "at 14:05 on 2020-01-01"):
        answer = await ask(words)
        assert answer.abstained and "no footage of that time" in answer.answer
        assert (answer.gaps[0].end, answer.gaps[0].reason) == (600, "no footage was recorded")
    (hit,) = (await library.search(None, "green", 1)).hits
    assert datetime.fromisoformat(hit.wall_start).timestamp() == began + hit.start


async def test_a_clip_runs_across_segments_sizes_and_drop_outs(library, tmp_path):
    feed = await library.live.open("door")
    await record(feed, ["red"], sound=True)
    await record(feed, ["green"], size=(320, 180))
    await record(feed, ["blue"], at=13, sound=True)
    await library.clip(feed.video_id, Span(4, 14), clip := tmp_path / "clip.mp4")
    shown = dict(pictures(clip.read_bytes()))
    assert [colour_of(shown[time]) for time in (0.5, 1.5, 7.0, 9.5)] == ["red", "green", "black", "blue"]
    with av.open(clip) as container:
        loud = [frame.time for frame in container.decode(audio=0) if abs(frame.to_ndarray()).max() > 0.1]
    assert {int(time + 0.2) for time in loud} - {1, 10} == {0, 9}
    with pytest.raises(InputError, match="no footage"):
        await library.clip(feed.video_id, Span(11, 12), clip)


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "mkv"), ("libx264", "ts"), ("mpeg4", "mkv")])
async def test_a_player_gets_a_seekable_range_whose_time_zero_is_its_start(library, tmp_path, codec, suffix):
    feed = await library.live.open("door")
    for start in (0, 4, 8):
        path = make_video(tmp_path / f"s.{suffix}", 4, 25, draw=lambda t, at=start: stamp(at + t), codec=codec)
        await feed.append(path.read_bytes(), ORIGIN + start, 4)
    await feed.caught_up()
    async with http_client(library) as http:
        url = f"/v1/videos/{feed.video_id}/file"
        whole = await http.get(url, params={"start": 3, "end": 10})
        assert whole.headers["content-type"] == "video/mp4"
        shown = pictures(whole.content)
        assert shown[0][0] == 0 and 175 <= len(shown) <= 178
        assert all(read_stamp(jpeg) == pytest.approx(3 + time, abs=0.05) for time, jpeg in shown)
        part = await http.get(url, params={"start": 3, "end": 10}, headers={"Range": "bytes=100-199"})
        assert (part.status_code, part.content) == (206, whole.content[100:200])
        latest = await http.get(url)
        assert dict(latest.url.params) == {"start": "0.0", "end": "12.0"} and len(pictures(latest.content)) == 300
        assert (await http.get(url, params={"start": 50})).status_code in (400, 422)


async def test_an_export_is_a_finished_memory_that_keeps_the_wall_clock(tmp_path):
    speech = (Cue(200_001, 200_003, "The lantern is lit."),)
    async with scripted_library(tmp_path / "home", writer=ScriptedWriter(speech=speech)) as library:
        feed = await library.live.open("door")
        await record(feed, ["red"])
        await record(feed, ["blue", "blue"], at=200_000, sound=True)
        await library.export(feed.video_id, path := tmp_path / "door.zip")
        copy = await library.import_(path, False)
        assert copy.id != feed.video_id and (copy.live, copy.duration, len(copy.gaps)) == (None, 200_010, 1)
        hit = (await library.search(copy.id, "lantern", 1)).hits[0]
        assert (hit.start, hit.wall_start) == (200_001, wall_time(ORIGIN, 200_001))
        await record(feed, ["green"])


async def test_what_only_a_file_allows_is_refused(library):
    feed = await library.live.open("door")
    await record(feed, ["red"])
    with pytest.raises(Conflict, match="live source"):
        await library.rebuild(feed.video_id)
    with pytest.raises(Conflict, match="live source"):
        await library.rename_speakers(feed.video_id, {})
    assert (await library.notes(feed.video_id, False)).chapters
    await record(feed, ["blue"])
    assert (await library.search(feed.video_id, "blue", 1)).hits[0].start == 5


async def test_searching_version_after_version_keeps_only_the_latest_in_memory(library):
    feed = await library.live.open("much searched")
    for _ in range(KEPT_LIVE_VERSIONS + 3):
        await record(feed, ["red"])
        assert (await library.search(feed.video_id, "red", 5)).hits
    gc.collect()
    held = [each for each in gc.get_objects() if type(each) is BaseLayer and each.base.video_id == feed.video_id]
    assert 0 < len(held) <= KEPT_LIVE_VERSIONS
