"""The page in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.scripted.gateway import colour_film, running_gateway, subtitle_file

MARKUP = "<img src=x onerror=alert(1)> & <b>bold"
QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium is on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        page, errors = browser.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog))
        yield page
        assert errors == []


def test_upload_ask_and_follow_a_citation_with_a_token(page, tmp_path):
    film = colour_film(tmp_path / f"{MARKUP}.mp4")
    words = subtitle_file(tmp_path / "words.srt", "The walrus says &lt;img src=x onerror=alert(1)&gt;")
    with running_gateway(tmp_path / "home", api_key="sesame") as gateway:
        gateway.writer.flowing.clear()
        page.goto(gateway.url)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("refused")
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Choose files")).to_be_visible()
        page.locator("#files").set_input_files([film, words])
        expect(page.locator("#name")).to_have_text(film.name)
        expect(page.locator("#state")).to_contain_text("You can ask now")
        gateway.writer.flowing.set()
        expect(page.locator("#chapters")).to_contain_text("A blue scene")
        expect(page.locator("#state")).to_be_empty()

        page.get_by_label("Question or search").fill("What does the [walrus] say?")
        page.keyboard.press("Enter")
        citation = page.locator("#thread .moment")
        expect(citation).to_contain_text("The walrus says <img src=x onerror=alert(1)>")
        citation.click()
        expect(page.locator("video")).to_have_js_property("currentTime", 41)
        expect(page.locator("video")).to_have_js_property("videoWidth", 160)
        assert page.locator("img[src=x], b").count() == 0

        page.get_by_role("button", name="Delete").click()
        page.get_by_role("button", name="Delete for good").click()
        expect(page.locator("#library")).to_have_class("empty")


def test_a_library_search_on_a_phone_opens_an_unplayable_file_as_keyframes(page, gateway, tmp_path):
    gateway.http.add(colour_film(tmp_path / "old.avi", codec="mpeg4"))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(gateway.url)
    page.get_by_label("Search all videos").fill("blue")
    page.keyboard.press("Enter")
    page.locator(".gallery .moment").first.click()
    expect(page.locator("#screen")).to_contain_text("stored keyframes")
    expect(page.locator("#screen time")).to_have_text(re.compile(r"01:[012]\d"))
    expect(page.locator("#screen img")).to_have_js_property("naturalWidth", 160)
    assert page.locator("#playhead").bounding_box()["x"] > 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refused_file_says_why(page, gateway, tmp_path):
    (junk := tmp_path / "junk.mp4").write_text("not a film")
    page.goto(gateway.url)
    page.locator("#files").set_input_files(junk)
    expect(page.locator("#uploads .alert")).to_contain_text("junk.mp4")


def test_the_printed_link_signs_the_browser_in_and_leaves_the_address_bar(page, tmp_path):
    with running_gateway(tmp_path / "home", api_key="sesame") as gateway:
        page.goto(gateway.url)
        expect(page.get_by_label("Token")).to_be_visible()
        for url in (f"{gateway.url}/#token=sesame", "about:blank", gateway.url):
            page.goto(url)
            if url != "about:blank":
                expect(page.get_by_role("button", name="Choose files")).to_be_visible()
                assert "sesame" not in page.url
