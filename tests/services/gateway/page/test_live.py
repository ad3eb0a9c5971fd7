"""A live source on the page: its footage, its wall clock and its alerts."""

import re
from contextlib import AsyncExitStack

import pytest
from playwright.sync_api import expect

from tests.scripted.alerts import PERSON, with_people
from tests.scripted.browsers import CHANNEL, new_page, player_reaches, press
from tests.scripted.live import record

# The scripted camera starts at 22:13:20 UTC on 14 November 2023.
TIME_ZONE = "Asia/Tokyo"


@pytest.fixture
def page(browser):
    with new_page(browser, timezone_id=TIME_ZONE, locale="en-US") as opened:
        yield opened


@pytest.fixture
def door(gateway):
    """A source whose alerts are being checked. Yields a function that records a six-second segment of each colour."""
    with_people(gateway.embedding)
    feed, stack = gateway.run(gateway.library.live.open("door")), AsyncExitStack()
    gateway.run(stack.enter_async_context(gateway.library.alerts.watching(feed.video_id)))
    yield lambda *colours, **options: gateway.run(record(feed, colours, 6, **options))
    gateway.run(stack.aclose())


def test_a_source_plays_as_it_grows_passes_a_drop_out_and_is_clipped_by_the_wall_clock(page, gateway, door):
    page.goto(gateway.url)
    page.get_by_role("link", name="door").click()
    expect(page.locator("#facts")).to_have_text("Live No footage yet")
    door("red", "red")
    expect(page.locator("#facts")).to_contain_text("Live Since Nov 15 07:13:20")
    player_reaches(page, f"!video.paused && {CHANNEL} === 0")
    page.locator("video").evaluate("video => video.playbackRate = 4")
    door("blue", "blue", at=600, size=(320, 180))
    player_reaches(page, f"video.currentTime > 601 && {CHANNEL} === 2")
    expect(page.locator("#position time")).to_have_text(re.compile(r"Nov 15 07:23:\d\d"))

    press(page, "Clip")
    page.get_by_label("From", exact=True).fill("7:13:22")
    page.get_by_label("To", exact=True).fill("07:13:25")
    with page.expect_request("**/clip?start=2&end=5"), page.expect_download():
        press(page, "Save clip")


def test_a_sentence_is_tried_and_added_and_its_alerts_show_in_every_view(page, gateway, door):
    door("black", "red", "black", "black")
    page.goto(f"{gateway.url}/#video/door/0")
    page.get_by_role("tab", name="Alerts").click()
    page.get_by_label("A sentence to be alerted of").fill(PERSON)
    press(page, "Try on")
    expect(page.locator("#trial")).to_contain_text("It would have fired 1 time")
    with page.expect_response(re.compile(r"/v1/events\?after=")):
        press(page, "Add")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # the stream opens anew
    expect(page.locator("#sentences")).to_have_text(PERSON)

    door("red", "black", "black")
    event = page.locator("#events li")
    expect(event).to_contain_text(re.compile(rf"{PERSON}Nov 15 07:13:4[45].*confidence · \d+%"))
    expect(event.locator("img")).to_have_js_property("naturalWidth", 160)
    page.get_by_role("link", name="the library").click()
    door("red", "black")
    row = page.locator("#tray li")
    expect(row).to_contain_text(f"Alert: door{PERSON}Nov 15 07:14:0")
    row.get_by_role("link").click()
    expect(row).to_have_count(0)
    player_reaches(page, f"video.currentTime >= 42 && {CHANNEL} === 0")
    page.get_by_role("tab", name="Alerts").click()
    expect(event).to_have_count(2)
    press(page, f"Remove the alert {PERSON}")
    expect(page.locator("#sentences li")).to_have_count(0)
