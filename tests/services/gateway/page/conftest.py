from dataclasses import dataclass

import pytest
from playwright.sync_api import sync_playwright

from tests.scripted.browsers import chromium, new_page
from tests.scripted.gateway import Gateway, colour_film, running_gateway

TALK = """WEBVTT

00:05.000 --> 00:08.000
<v Ada>Welcome to the harbour

00:41.000 --> 00:44.000
<v Ben>The walrus says &lt;b&gt;hello

01:10.000 --> 01:13.000
<v Ada>The ferry leaves at noon
"""


@dataclass
class Stocked:
    """A gateway with `talk.mp4`, which has subtitles, and `old.avi`, which no browser plays."""

    gateway: Gateway
    talk: str
    old: str

    def url(self, video=None, time=None):
        return self.gateway.url + (f"/#video/{video}" if video else "/") + (f"/{time}" if time else "")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, chromium(playwright) as running:
        yield running


@pytest.fixture
def page(browser):
    with new_page(browser) as opened:
        yield opened


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    colour_film(folder / "talk.mp4")
    colour_film(folder / "old.avi", ("blue", "red"), 10, codec="mpeg4", sound=True, sound_codec="mp2")
    (folder / "talk.vtt").write_text(TALK)
    return folder


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, films):
    """For tests that change nothing on the server."""
    with running_gateway(tmp_path_factory.mktemp("home")) as gateway:
        yield Stocked(gateway, add_with_subtitles(gateway, films), gateway.http.add(films / "old.avi"))


@pytest.fixture
def talk(gateway, films):
    """The id of `talk.mp4` in the test's own gateway."""
    return add_with_subtitles(gateway, films)


def add_with_subtitles(gateway, films):
    files = {"file": ("talk.mp4", (films / "talk.mp4").read_bytes()), "subtitles": ("talk.vtt", TALK)}
    return gateway.http.ready(gateway.http.post("/v1/videos", files=files).json()["id"])
