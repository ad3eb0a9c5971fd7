import logging

import pytest

from tests.scripted.cameras import HlsServer, footage, playlist, running
from videoevolve.core.errors import Forbidden, InputError
from videoevolve.library.addresses import AllowedHosts

NAMES = [f"{number}.ts" for number in range(6)]


@pytest.fixture
def server(tmp_path):
    """Six segments of two seconds, which show the seconds from 10 to 22."""
    pages = {f"/a/{name}": footage(tmp_path / name, 2, 10 + 2 * n).read_bytes() for n, name in enumerate(NAMES)}
    with running(HlsServer(pages | {"/a/live.m3u8": playlist(NAMES)})) as server:
        yield server


def test_a_stream_is_followed_through_a_redirect_and_a_master_playlist_to_its_end(record, server):
    server.pages |= {"/start": "/a/all.m3u8", "/a/all.m3u8": b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9\nlive.m3u8\n"}
    recorded = record(f"{server.url}/start")
    assert recorded.shows((10, 22))
    assert (recorded.gaps, recorded.notices) == ([], [])


def test_segments_may_be_ranges_of_one_file(record, server):
    first, second = server.pages["/a/0.ts"], server.pages["/a/1.ts"]
    ranges = [f"#EXT-X-BYTERANGE:{len(first)}@0\nall.ts", f"#EXT-X-BYTERANGE:{len(second)}\nall.ts"]
    server.pages |= {"/a/all.ts": first + second + server.pages["/a/2.ts"], "/a/live.m3u8": playlist(ranges)}
    assert record(f"{server.url}/a/live.m3u8").shows((10, 14))


@pytest.mark.parametrize("lost", [404, b"rubbish " * 2350], ids=["missing", "rubbish"])
def test_a_lost_segment_is_a_gap(record, server, lost):
    server.pages["/a/4.ts"] = lost
    recorded = record(f"{server.url}/a/live.m3u8")
    assert recorded.shows((10, 18), (20, 22))
    assert (recorded.gaps, recorded.notices) == ([(2, "the source left out footage")], ["the source left out footage"])


def test_after_an_outage_the_segments_that_the_playlist_still_lists_are_not_repeated(record, server):
    replies = [playlist(NAMES[:3], ended=False), 503, 503, playlist(NAMES[1:], first=1)]
    server.pages["/a/live.m3u8"] = lambda: replies.pop(0) if len(replies) > 1 else replies[0]
    recorded = record(f"{server.url}/a/live.m3u8?token=s3cret")
    assert recorded.shows((10, 22))
    assert recorded.gaps == []
    assert recorded.notices == [
        f"{server.url} answers 503 Service Unavailable; trying again",
        f"{server.url} is being recorded again",
    ]


def test_a_playlist_that_stops_growing_is_a_stall_and_its_footage_is_kept(record, server):
    server.pages["/a/live.m3u8"] = playlist(NAMES[:3], ended=False)
    recorded = record(f"{server.url}/a/live.m3u8", until=lambda recorded: recorded.notices, stall_seconds=5)
    assert recorded.shows((10, 16))
    assert recorded.notices == [f"{server.url} has sent nothing for 6 seconds; trying again"]


@pytest.mark.parametrize("way", ["redirect", "segment", "segment's redirect", "variant"])
def test_a_stream_cannot_lead_a_server_to_a_host_that_is_not_allowed(record, server, way):
    pages = {
        "redirect": {"/live.m3u8": f"{server.url}/a/live.m3u8"},
        "segment": {"/live.m3u8": playlist([f"{server.url}/a/0.ts"])},
        "segment's redirect": {"/live.m3u8": playlist(["0.ts"]), "/0.ts": f"{server.url}/a/0.ts"},
        "variant": {"/live.m3u8": f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9\n{server.url}/a/live.m3u8\n".encode()},
    }
    with running(HlsServer(pages[way])) as allowed, pytest.raises(Forbidden, match="allowed_hosts"):
        record(f"{allowed.url}/live.m3u8", hosts=AllowedHosts.of(allowed.url.removeprefix("http://")))
    assert server.requests == []


def test_a_playlist_cannot_name_a_file_of_this_machine(record, server, tmp_path):
    server.pages["/a/live.m3u8"] = playlist([(tmp_path / "0.ts").as_uri()])
    with pytest.raises(InputError, match="leads to an address that is refused"):
        record(f"{server.url}/a/live.m3u8")


def test_a_password_is_sent_only_to_the_host_that_it_was_given_for(record, server):
    with running(HlsServer({"/live.m3u8": playlist([f"{server.url}/a/0.ts"])})) as first:
        assert record(f"{first.url}/live.m3u8".replace("//", "//admin:s3cret@")).shows((10, 12))
    assert first.requests == [("/live.m3u8", "Basic YWRtaW46czNjcmV0")]
    assert server.requests == [("/a/0.ts", None)]


def test_an_encrypted_stream_is_refused(record, server):
    server.pages["/a/live.m3u8"] = playlist(['#EXT-X-KEY:METHOD=AES-128,URI="key"\n0.ts'])
    with pytest.raises(InputError, match="encrypted"):
        record(f"{server.url}/a/live.m3u8")


def test_a_program_that_logs_everything_logs_no_secret_of_an_address(record, server, caplog):
    caplog.set_level(logging.DEBUG)
    server.pages["/s3cret.m3u8"] = "/a/live.m3u8?token=s3cret"
    assert record(f"{server.url}/s3cret.m3u8".replace("//", "//admin:s3cret@")).shows((10, 22))
    assert "s3cret" not in caplog.text
