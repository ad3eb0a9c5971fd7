import asyncio
import json
from contextlib import ExitStack

import pytest

from tests.scripted.alerts import DOG, PERSON, webhook_server, with_people
from tests.scripted.embedding import HashEmbedding
from tests.scripted.gateway import running_gateway
from tests.scripted.live import record, scripted_library
from tests.scripted.stack import Caller
from tests.scripted.videos import make_video
from tests.scripted.writer import colour_of
from videoevolve import Client
from videoevolve.cli.main import run
from videoevolve.core.errors import Conflict, InputError, NotFound
from videoevolve.library.addresses import ANY_HOST
from videoevolve.library.watching.types import WatchRequest


@pytest.fixture
def home(tmp_path):
    """A data folder with a source that has had three events."""

    async def fill():
        async with scripted_library(tmp_path / "home", embedding=with_people(HashEmbedding())) as library:
            feed = await library.live.open("door")
            await library.alerts.set(feed.video_id, [PERSON], [], ANY_HOST)
            async with library.alerts.watching(feed.video_id):
                await record(feed, ["black", "red"] * 3, 6)

    asyncio.run(fill())
    return tmp_path / "home"


def ids(response):
    return [int(line[4:]) for line in response.text.splitlines() if line.startswith("id: ")]


def test_the_stream_resumes_after_an_id(home):
    with running_gateway(home, api_key="a-token-of-some-length") as gateway:
        get = gateway.http.get
        whole = get("/v1/events?follow=false")
        assert ids(whole) == [1, 2, 3]
        assert ids(get("/v1/events?follow=false&video=door&after=1")) == [2, 3]
        assert ids(get("/v1/events?follow=false&after=0", headers={"Last-Event-ID": "2"})) == [3]
        event = json.loads(whole.text.rpartition("data: ")[2])
        assert (event["alert"], colour_of(get(event["picture"]).content)) == (PERSON, "red")
        assert [get(f"/v1/events?{query}").status_code for query in ("after=-1", "video=absent")] == [400, 404]
        with Caller(gateway.url) as stranger:
            assert stranger.get("/v1/events").status_code == 401


def test_an_open_stream_ends_cleanly_when_the_server_stops(home):
    with ExitStack() as listening:
        with running_gateway(home) as gateway:
            http = listening.enter_context(Caller(gateway.url))
            lines = listening.enter_context(http.stream("GET", "/v1/events?after=2")).iter_lines()
            assert "id: 3" in lines
        assert "event: alert" in list(lines)


def test_alerts_are_managed_through_the_client_and_the_command_line(home, monkeypatch, capsys):
    with running_gateway(home) as gateway, Client(gateway.url) as client:
        client.add_alert("door", DOG)
        assert [alert.text for alert in client.remove_alert("door", PERSON).alerts] == [DOG]
        with pytest.raises(NotFound):
            client.remove_alert("door", PERSON)
        assert [event.id for event in client.events("door", after=1, follow=False)] == [2, 3]
        assert gateway.http.put("/v1/videos/door/webhooks", json={"urls": [gateway.url]}).status_code == 403

        monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)
        assert run(["alerts", "door", "--add", PERSON, "--remove", DOG, "--json"]) == 0
        assert [alert["text"] for alert in json.loads(capsys.readouterr().out)["alerts"]] == [PERSON]
        assert run(["alerts", "door", "--events", "--json"]) == 0
        assert [json.loads(line)["id"] for line in capsys.readouterr().out.splitlines()] == [1, 2, 3]


def test_a_sentence_is_tried_on_a_finished_file(gateway, film, monkeypatch, capsys):
    with_people(gateway.embedding)
    with Client(gateway.url) as client:
        video = client.add(film)
        (event,) = client.try_alert(video, DOG).events
        assert (event.start // 2, event.time, event.id) == (15, None, 0)
        assert not client.try_alert(video, DOG, start=60).events
        with pytest.raises(InputError, match="no footage"):
            client.try_alert(video, DOG, start=500)
        with pytest.raises(Conflict, match="finished file"):
            client.add_alert(video, DOG)
        assert client.event_page(after=0).events == ()

    monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)
    assert run(["alerts", "colours", "--try", DOG, "--start", "0:10"]) == 0
    assert capsys.readouterr().out.startswith(f"00:{event.start:.0f}  a dog  (seen")


def test_webhooks_are_removed_from_the_command_line(tmp_path, monkeypatch, capsys):
    path, home = make_video(tmp_path / "meeting.mkv", 2), tmp_path / "home"

    async def watch(url):
        async with scripted_library(home) as library:
            await library.watches.start(WatchRequest(str(path), "door", webhooks=(url,)))

    with webhook_server() as hook:
        asyncio.run(watch(hook.origin))
    with running_gateway(home) as gateway:
        monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)
        for flags, left in (([], [hook.origin]), (["--no-webhooks"], [])):
            assert run(["alerts", "door", *flags, "--json"]) == 0
            assert json.loads(capsys.readouterr().out)["webhooks"] == left
