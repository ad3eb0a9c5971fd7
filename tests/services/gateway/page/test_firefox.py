"""The main path through the page in Firefox, whose player and Media Source Extensions are not Chromium's."""

from marionette_driver import By, Keys

from tests.scripted.browsers import firefox
from tests.scripted.stack import until


def test_search_ask_play_and_convert(stocked, tmp_path):
    with firefox(tmp_path / "profile") as browser:

        def find(selector):
            return browser.find_element(By.CSS_SELECTOR, selector)

        def player_reaches(condition):
            until(lambda: browser.execute_script(f"const [video] = arguments; return {condition}", [find("video")]), 60)

        browser.navigate(stocked.url())
        find("#videos li")
        find("#library-search input").send_keys("walrus" + Keys.ENTER)
        find(".group .moment").click()
        player_reaches("video.videoWidth === 160 && !video.paused")
        find("#ask textarea").send_keys("When is the [ferry]?" + Keys.ENTER)
        assert find("#ask .answer").text == "There it is."
        find("#transcript-tab").click()
        find("#lines li:last-child a").click()
        player_reaches("video.currentTime > 70 && video.textTracks[0].activeCues.length === 1")
        assert "The ferry" in find("#lines [aria-current]").text

        browser.navigate(stocked.url(stocked.old, 5))
        find("#playing-as:not(:empty)")
        browser.execute_script("arguments[0].playbackRate = 4; arguments[0].play()", [find("video")])
        player_reaches("video.ended && video.videoWidth === 160 && video.currentTime > 19")
