import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.scripted.gateway import running_gateway, search_then_answer
from tests.scripted.stack import timeless, until
from videoevolve.core.errors import Unavailable

QUESTION = {"question": "When is it [blue]?"}


class Thinker:
    """A policy that thinks until it is told to stop."""

    def __init__(self):
        self.started, self.released, self.cancelled = threading.Event(), threading.Event(), threading.Event()

    async def __call__(self, prompt):
        self.started.set()
        try:
            while not self.released.is_set():
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.cancelled.set()
            raise
        return search_then_answer(prompt)


def events(response):
    blocks = [block.split("\n") for block in response.text.strip().split("\n\n")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def test_an_answer_cites_the_moment_and_streams_the_same(gateway, film):
    video_id = gateway.http.add(film)
    answer = gateway.http.ask(video_id, QUESTION | {"options": ["A. never", "B. at the end"]}).json()
    assert (answer["option"], answer["policy"], answer["citations"][0]["start"]) == ("B", "agent", 60)
    streamed = events(gateway.http.ask(video_id, QUESTION | {"options": ["never", "at the end"], "stream": True}))
    assert streamed[:-1] == [("step", step) for step in answer["steps"]]
    assert (streamed[-1][0], timeless(streamed[-1][1])) == ("answer", timeless(answer))


def test_a_failure_is_a_status_or_the_last_event(gateway, film):
    def fail(_):
        raise Unavailable("the model is away")

    video_id, gateway.engine.reply = gateway.http.add(film), fail
    assert gateway.http.ask(video_id, QUESTION).status_code == 503
    ((name, failure),) = events(gateway.http.ask(video_id, QUESTION | {"stream": True}))
    assert (name, failure["error"]["message"]) == ("error", "the model is away")
    assert gateway.http.ask("0" * 32, QUESTION | {"stream": True}).status_code == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"question": " "}', "empty"),
        ('{"question": "x", "options": ["one"]}', "2 to 26"),
        ('{"question": "x", "memoryonly": true}', "memoryonly"),
        ('{"question": "\\ud800"}', "question"),
        ('{"question": "%s"}' % ("x" * 5000), "4000"),
        ("{", "JSON"),
    ],
)
def test_a_bad_question_is_named_in_the_one_error_shape(gateway, body, cause):
    refused = gateway.http.post(
        f"/v1/videos/{32 * '0'}/query", content=body, headers={"Content-Type": "application/json"}
    )
    assert refused.status_code in (400, 413)
    assert cause in refused.json()["error"]["message"]
    assert refused.json()["error"]["request_id"] == refused.headers["x-request-id"]


def test_a_full_queue_answers_429(tmp_path, film):
    with running_gateway(tmp_path / "home", {"concurrent_queries": 1, "waiting_queries": 1}) as gateway:
        video_id = gateway.http.add(film)
        gateway.engine.reply = thinker = Thinker()
        with ThreadPoolExecutor(3) as pool:
            calls = [pool.submit(gateway.http.ask, video_id, QUESTION) for _ in range(3)]
            until(lambda: any(call.done() for call in calls))
            thinker.released.set()
        assert sorted(call.result().status_code for call in calls) == [200, 200, 429]


@pytest.mark.parametrize("stream", [False, True])
def test_work_stops_when_the_caller_leaves(gateway, film, stream):
    video_id = gateway.http.add(film)
    gateway.http.ask(video_id, QUESTION).raise_for_status()
    gateway.engine.reply = thinker = Thinker()
    with pytest.raises(httpx2.ReadTimeout):
        gateway.http.post(f"/v1/videos/{video_id}/query", json=QUESTION | {"stream": stream}, timeout=1.5)
    assert thinker.cancelled.wait(60)


def test_a_hit_has_a_picture_that_can_be_fetched(gateway, film):
    video_id = gateway.http.add(film)
    (hit,) = gateway.http.post(f"/v1/videos/{video_id}/search", json={"query": "green", "top_k": 1}).json()["hits"]
    assert 30 <= (hit["start"] + hit["end"]) / 2 < 60
    picture = gateway.http.get(f"/v1/videos/{video_id}/keyframes/{hit['keyframe_id']}")
    assert (picture.headers["content-type"], picture.content[:2]) == ("image/jpeg", b"\xff\xd8")
