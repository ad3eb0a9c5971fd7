"""The library on the page: its filter, its questions and its searches."""

import re

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.scripted.browsers import ask, player_reaches, press, search
from tests.scripted.writer import COLOURS


def test_the_filter_and_a_question_to_the_ticked_videos(page, stocked):
    page.goto(stocked.url())
    expect(page.locator("#videos li")).to_have_count(2)
    expect(page.locator("#videos")).to_contain_text(re.compile(r"\d kB"))
    page.get_by_label("Filter by name").fill("TALK")
    expect(page.locator("#tally")).to_have_text("1 of 2 videos")
    page.get_by_label("Ask talk.mp4").check()
    with page.expect_request("**/v1/query") as request:
        citation = ask(page, "What does the [walrus] say?").locator(".moment")
    assert request.value.post_data_json["videos"] == [stocked.talk]
    expect(citation).to_contain_text("talk.mp4")
    citation.click()
    player_reaches(page, "!video.paused && video.currentTime > 41")
    page.go_back()
    expect(citation).to_be_visible()
    press(page, "Untick 1")
    with page.expect_request("**/v1/query") as request:
        ask(page, "And the [ferry]?")
    assert "videos" not in request.value.post_data_json


def test_hits_are_grouped_and_back_returns_to_the_same_place(page, stocked):
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto(stocked.url())
    search(page, "blue scene")
    expect(page.locator(".group h2")).to_have_count(2)
    hit = page.locator(".group .moment:visible").last
    hit.scroll_into_view_if_needed()
    scroll = page.evaluate("scrollY")
    assert scroll > 0
    hit.click()
    expect(page.locator("video")).to_be_visible()
    page.go_back()
    expect(hit).to_be_focused()
    expect(page.get_by_label("Search all videos")).to_have_value("blue scene")
    assert page.evaluate("scrollY") == scroll


def test_search_finds_names_and_pictures_and_says_when_nothing_matches(page, stocked, tmp_path):
    page.goto(f"{stocked.url()}#search/100%")
    expect(page.locator("#results-title")).to_contain_text("100%")
    # The scripted embedder finds a likeness in any words, so the verdict that real ones give is put in here.
    result = stocked.gateway.http.post("/v1/search", json={"query": "blue"}).json()
    result |= {"weak": True, "videos": [group | {"weak": True} for group in result["videos"]]}
    page.route(lambda url: url.endswith("/v1/search"), lambda route: route.fulfill(json=result))
    search(page, "zzqxv blorf")
    expect(page.locator("#results-body")).to_contain_text("Nothing was found")
    expect(page.locator(".moment:visible")).to_have_count(0)
    page.unroute_all()
    search(page, "old")
    expect(page.locator(".group h2").first).to_have_text("old.avi Name matches")
    cv2.imwrite(str(picture := tmp_path / "green.png"), np.full((96, 160, 3), COLOURS["green"][::-1], np.uint8))
    page.locator("#picture").set_input_files(picture)
    expect(page.locator("#results-title")).to_have_text("Moments like green.png")
    expect(page.locator(".group").first.locator(".moment").first).to_contain_text(re.compile(r"00:[345]\d"))


def test_an_idle_page_asks_only_for_revisions_and_a_hanging_server_is_reported(page, stocked):
    page.clock.install()
    page.goto(stocked.url())
    expect(page.locator("#videos li")).to_have_count(2)
    asked = []
    page.on("request", lambda request: asked.append(request.url) if request.resource_type == "fetch" else None)
    with page.expect_response("**/v1/revisions") as response:
        page.clock.fast_forward(3000)
    assert response.value.status == 304

    held = []
    with page.expect_request("**/v1/revisions"):
        page.route("**/v1/revisions", lambda route: held.append(route))
    page.clock.fast_forward(31_000)
    expect(page.locator("#alert")).to_have_text("The server does not answer. Check that videoevolve serve is running.")
    page.unroute_all()
    page.clock.fast_forward(31_000)
    expect(page.locator("#alert")).to_be_hidden()
    assert set(asked) == {f"{stocked.gateway.url}/v1/revisions"}
