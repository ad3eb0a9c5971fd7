"""Killed services and deletions in mid-build, on the compose file's topology."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest
import redis

from tests.scripted.stack import timeless, until

SERVICES = ["frames", "writer", "embedding", "store", "tools", "policy", "gateway", "redis"]
SEARCH = {"query": "lantern", "top_k": 20}


def search(caller, video_id):
    return caller.post(f"/v1/videos/{video_id}/search", json=SEARCH)


@pytest.fixture(scope="module")
def undisturbed(running, long_video):
    """The long video's memory and search result after a build that nothing disturbs. It is then deleted."""
    caller = running[1]
    video_id = caller.add(long_video)
    seen = caller.memory(video_id).json(), search(caller, video_id).json()
    caller.delete(f"/v1/videos/{video_id}").raise_for_status()
    return seen


@contextmanager
def repeating(*requests):
    """Makes each request over and over. Yields their lists of responses, with None where nothing answered."""
    stop, responses = threading.Event(), [[] for _ in requests]

    def repeat(request, seen):
        while not stop.wait(0.1):
            try:
                seen.append(request())
            except (httpx2.NetworkError, httpx2.RemoteProtocolError):
                seen.append(None)

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(repeat, *pair) for pair in zip(requests, responses, strict=True)]
        try:
            yield responses
        finally:
            stop.set()
    for each in running:
        each.result()


def bodies(responses, victim, *refusals):
    """Of the responses that succeeded, after checking that every other is an allowed refusal."""
    assert victim == "gateway" or None not in responses
    answered = [response for response in responses if response is not None]
    assert [response.text for response in answered if response.status_code not in (200, 503, *refusals)] == []
    return [response.json() for response in answered if response.status_code == 200]


@pytest.mark.parametrize("victim", SERVICES)
def test_a_killed_service_loses_nothing_and_shows_no_half_version(
    stack, caller, models, kept, long_video, undisturbed, victim
):
    before = caller.state(kept)
    video_id = undisturbed[0]["video_id"]
    caller.delete(f"/v1/videos/{video_id}")
    requests = (lambda: caller.ask(kept), lambda: caller.memory(video_id), lambda: search(caller, video_id))

    with repeating(*requests) as (answers, memories, searches):
        with models.holding() as stalled:
            assert caller.upload(long_video).status_code == 202
            stalled()
            stack.kill(victim)
        asked = len(answers)
        until(lambda: len(answers) >= asked + 2)  # callers hear back while it is down
        stack.start(victim)
        caller.ready(video_id)

    assert (caller.memory(video_id).json(), search(caller, video_id).json()) == undisturbed
    assert all(timeless(answer) == before[1] for answer in bodies(answers, victim))
    assert all(memory["draft"] or memory == undisturbed[0] for memory in bodies(memories, victim, 404, 409))
    assert all(found["incomplete"] or found == undisturbed[1] for found in bodies(searches, victim, 404, 409))
    assert caller.state(kept) == before and caller.faults() == []


def traces(stack, video_id):
    """The files and Redis entries that name a video."""
    password = (stack.folder / "passwords" / "redis").read_text()
    with redis.Redis("127.0.0.1", stack.ports["redis"], password=password) as client:
        tables = {key: client.hgetall(key) for key in client.scan_iter(_type="hash")}
        names = client.keys() + [f"{key}: {row}" for key, table in tables.items() for row in table.items()]
    return [str(name) for name in (*names, *(stack.folder / "frames").rglob("*")) if video_id in str(name)]


def test_deleting_a_video_while_it_builds_leaves_nothing(stack, caller, models, long_video, undisturbed, tmp_path):
    video_id = undisturbed[0]["video_id"]
    caller.delete(f"/v1/videos/{video_id}")
    with models.holding() as stalled:
        caller.upload(long_video).raise_for_status()
        stalled()
        assert traces(stack, video_id)
        assert caller.delete(f"/v1/videos/{video_id}").status_code == 204

    # There is one builder, so the deleted video's job is over once the next one is done.
    (tmp_path / "next.mp4").write_bytes(long_video.read_bytes() + bytes(8))
    caller.delete(f"/v1/videos/{caller.add(tmp_path / 'next.mp4')}").raise_for_status()

    assert caller.get(f"/v1/videos/{video_id}").status_code == 404
    assert traces(stack, video_id) == [] and caller.faults() == []
