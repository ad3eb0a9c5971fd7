import asyncio
import logging
from contextlib import asynccontextmanager

import pytest

from tests.scripted.alerts import DOG, PERSON, webhook_server, with_people
from tests.scripted.embedding import HashEmbedding
from tests.scripted.live import ORIGIN, record, scripted_library
from tests.scripted.stack import until
from videoevolve.core.errors import Forbidden, InputError, NotFound, TooLarge, Unavailable
from videoevolve.core.live.types import wall_time
from videoevolve.library.addresses import ANY_HOST, AllowedHosts

VISIT = ["black", "red", "red", "black"]


@asynccontextmanager
async def door(home, alerts=(PERSON,), webhooks=(), hosts=ANY_HOST, keep=None, embedding=None, **settings):
    """A source with six-second segments, which stops as if its process were killed."""
    async with scripted_library(home, embedding=with_people(embedding or HashEmbedding()), **settings) as library:
        feed = await library.live.open("door", keep)
        await library.alerts.set(feed.video_id, alerts, webhooks, hosts)

        async def play(colours, **options):
            for colour in colours:
                await record(feed, [colour], 6, **options)
                await watcher.caught_up()
                options = {}
            return (await library.alerts.events(None, 0)).events

        with pytest.raises(InterruptedError):
            async with library.alerts.watching(feed.video_id) as watcher:
                yield library, feed, play
                raise InterruptedError


def starts(events):
    """To the segment, since a sample may lie anywhere in its two seconds."""
    return [event.start // 6 * 6 for event in events]


async def test_an_event_has_its_time_and_picture_and_is_what_a_trial_finds(tmp_path):
    async with door(tmp_path) as (library, feed, play):
        first, second = events = await play(VISIT * 2)
        assert (starts(events), first.id, second.id) == ([6, 30], 1, 2)
        assert first.time == wall_time(ORIGIN, first.start)
        assert await library.services.frames.keyframes(feed.video_id, (first.keyframe_id,))
        tried = (await library.alerts.trial(feed.video_id, PERSON, None, None)).events
        assert [(each.start, each.confidence) for each in tried] == [(each.start, each.confidence) for each in events]


async def test_a_restart_neither_repeats_an_event_nor_misses_one(tmp_path):
    async with door(tmp_path) as (_, _, play):
        await play(["black", "red"])
    async with scripted_library(tmp_path) as library:  # footage is built, and its alerts are never checked
        await record(await library.live.open("door"), ["red", "black", "red"], 6)
    async with door(tmp_path) as (_, _, play):
        assert starts(await play(["red"])) == [6, 24]


async def test_a_drop_out_of_hours_is_passed_and_loses_nothing(tmp_path):
    async with door(tmp_path) as (_, _, play):
        await play(VISIT)
        assert starts(await play(["red"], at=36_000)) == [6, 36_000]


async def test_alerts_are_added_and_removed_while_the_source_runs(tmp_path):
    async with door(tmp_path, alerts=()) as (library, feed, play):
        await play(VISIT)
        (person,) = (await library.alerts.add(feed.video_id, PERSON)).alerts
        await library.alerts.add(feed.video_id, DOG)
        assert [each.alert for each in await play(["red", "black"])] == [PERSON]
        await library.alerts.remove(feed.video_id, person.id)
        assert [each.alert for each in await play(["red", "green"])] == [PERSON, DOG]


async def test_footage_is_checked_once_a_model_is_back(tmp_path):
    class Down(HashEmbedding):
        is_down = True

        async def detect(self, jpegs):
            if self.is_down:
                raise Unavailable("the detector did not answer")
            return await super().detect(jpegs)

    async with door(tmp_path, embedding=(models := Down())) as (_, _, play):
        assert not await play(VISIT)
        models.is_down = False
        assert starts(await play(["black"])) == [6]


async def test_events_go_with_their_footage_and_with_their_source(tmp_path):
    async with door(tmp_path, keep=60) as (library, feed, play):
        assert starts(await play([*VISIT, *["black"] * 16, *VISIT])) == [126]
        await library.remove(feed.video_id)
        assert not (await library.alerts.events(None, 0)).events
        with pytest.raises(NotFound):
            await library.alerts.listed(feed.video_id)


async def test_a_webhook_gets_every_event_in_order_through_failures_and_a_restart(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with webhook_server() as hook:
        url = hook.origin.replace("//", "//me:hunter2@") + "/hooks/s3cret"
        hook.status = 302
        async with door(tmp_path, webhooks=[url]) as (library, feed, play):
            events = await play(VISIT * 2)
            await asyncio.to_thread(until, lambda: len(hook.requests) > 1)
            assert (await library.alerts.listed(feed.video_id)).webhooks == (hook.origin,)
        hook.status = 200
        async with door(tmp_path, webhooks=[url]) as (_, _, play):
            events = await play(VISIT)
            await asyncio.to_thread(until, lambda: len(hook.accepted()) == 3)
    assert hook.accepted() == [event.start for event in events]
    assert {(path, headers["Authorization"]) for path, headers, *_ in hook.requests} == {
        ("/hooks/s3cret", "Basic bWU6aHVudGVyMg==")
    }
    assert "status 302" in caplog.text and "s3cret" not in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize("ended", [True, False])
async def test_a_server_sends_what_an_ended_or_killed_source_left(tmp_path, ended):
    with webhook_server() as hook:
        hook.status = 503
        async with door(tmp_path, webhooks=[hook.origin]) as (_, feed, play):
            await play(VISIT)
            await feed.close(ended)
        hook.status = 200
        async with scripted_library(tmp_path) as library:
            await library.alerts.resume_deliveries()
            assert len(await asyncio.to_thread(until, hook.accepted)) == 1


async def test_a_caller_s_webhook_is_used_only_while_its_host_is_allowed(tmp_path, caplog):
    with webhook_server() as hook:
        async with door(tmp_path, webhooks=[hook.origin], hosts=AllowedHosts.of("127.0.0.1")) as (library, feed, play):
            await play(VISIT)  # the settings no longer allow it
            await asyncio.to_thread(until, lambda: "watch.allowed_hosts" in caplog.text)
            with pytest.raises(Forbidden):
                await library.alerts.set_webhooks(feed.video_id, [hook.origin], AllowedHosts.of(""))
    assert not hook.requests


@pytest.mark.parametrize(
    ("alerts", "webhooks", "error"),
    [
        ([" ?! "], [], InputError),
        (["dog " * 100], [], TooLarge),
        ([f"dog {number}" for number in range(33)], [], TooLarge),
        ([], ["rtsp://127.0.0.1/hook"], InputError),
    ],
)
async def test_bad_requests_are_refused(tmp_path, alerts, webhooks, error):
    async with scripted_library(tmp_path) as library:
        with pytest.raises(error):
            library.alerts.check_request(alerts, webhooks, ANY_HOST)
