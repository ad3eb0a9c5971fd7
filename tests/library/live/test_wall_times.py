"""Questions that name a wall-clock time."""

import time
from datetime import datetime, timedelta, timezone

import httpx2
import pytest

from tests.scripted.live import record, scripted_library, segment
from tests.scripted.reading import intent
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.media import Cue
from videoevolve.core.retrieval.answers import Question
from videoevolve.services.gateway.app import create_app


@pytest.fixture
async def library(tmp_path):
    async with scripted_library(tmp_path / "home") as library:
        yield library


async def test_a_time_of_day_is_on_the_clock_of_whoever_asks(library):
    began = (time.time() - 600) // 60 * 60
    feed = await library.live.open("door")
    await feed.append(segment("red", 60), began, 60)
    await feed.caught_up()
    there = datetime.fromtimestamp(began, timezone(timedelta(minutes=-205)))  # no machine is in this zone
    body = {"question": f"What is shown at {there:%H:%M} on {there:%Y-%m-%d}?"}
    transport = httpx2.ASGITransport(create_app(library, library.settings.server, ""))
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
        assert (await http.post("/v1/videos/door/query", json=body | {"utc_offset": -205})).json()["citations"]
        assert "no footage" in (await http.post("/v1/videos/door/query", json=body)).json()["answer"]
        assert (await http.post("/v1/videos/door/query", json=body | {"utc_offset": 1440})).is_client_error


async def test_what_was_seen_on_a_day_without_footage_is_not_answered_from_talk_of_that_day(tmp_path):
    writer = ScriptedWriter(speech=(Cue(1, 3, "The vote was lost on 2020-01-01."),))
    async with scripted_library(tmp_path, writer=writer) as library:
        feed = await library.live.open("news")
        await record(feed, ["red"], seconds=10, sound=True)
        await feed.close()
        seen, said = Question("What red thing is shown on 2020-01-01?"), Question("What was lost on 2020-01-01?")
        library.services.embedding.intents[seen.text] = intent("content", "seen")
        assert "no footage of that time" in (await library.ask(feed.video_id, seen, None)).answer
        assert "vote" in (await library.ask(feed.video_id, said, None)).answer


async def test_the_agent_is_not_left_to_answer_the_last_minutes_from_old_footage(tmp_path):
    async with scripted_library(tmp_path, retrieval={"policy": "agent"}) as library:
        feed = await library.live.open("door")
        await record(feed, ["red"])
        answer = await library.ask(feed.video_id, Question("Who came in in the last ten minutes?"), None)
    assert (answer.policy, answer.abstained) == ("agent", True) and "no footage of that time" in answer.answer


async def test_a_question_to_the_library_goes_to_the_footage_of_its_time(library):
    now, ids = time.time(), {}
    for name, colours in (("yard", {600: "red"}), ("gate", {7200: "red", 600: "green"}), ("old", {90_000: "red"})):
        feed = await library.live.open(name)
        for seconds_ago, colour in colours.items():
            await feed.append(segment(colour, 30), now - seconds_ago, 30)
        await feed.close()
        ids[name] = feed.video_id
    models = library.services.embedding
    models.objects["red"] = ("dog",)

    async def ask(words):
        for text in (f"Can you see a dog {words}?", "Can you see a dog?"):
            models.intents[text] = intent("yes_no", "seen", subject="a dog")
        return await library.ask_library((), Question(f"Can you see a dog {words}?"), None)

    for words, name in (("in the last hour", "yard"), ("two hours ago", "gate"), ("25 hours ago", "old")):
        assert {each.video_id for each in (await ask(words)).citations} == {ids[name]}
    assert "No live source has footage" in (await ask("on 2020-01-01")).answer
