"""The player on the page, and what goes with it: timeline, chapters, transcript, notes and clips."""

import re
import shutil
import wave

import av
from playwright.sync_api import expect

from tests.scripted.browsers import CHANNEL, player_reaches, press
from tests.scripted.gateway import running_gateway
from tests.scripted.stack import until
from tests.scripted.videos import make_video


def test_the_timeline_and_chapters_seek_and_the_address_keeps_the_time(page, stocked):
    page.goto(stocked.url(stocked.talk))
    chapter = page.get_by_role("link", name="A blue scene")
    chapter.press("Enter")
    player_reaches(page, "!video.paused && video.currentTime >= 60")
    expect(chapter).to_be_focused()
    page.locator("video").evaluate("video => video.pause()")

    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 45.5 / 90, box["y"] + 5)
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(stocked.url(stocked.talk, 50))
    page.reload()
    player_reaches(page, "video.readyState > 1 && video.currentTime === 50 && video.paused")


def test_the_transcript_follows_the_player_and_is_searched_and_downloaded(page, stocked):
    page.goto(stocked.url(stocked.talk, 42))
    page.get_by_role("tab", name="Transcript").click()
    current = page.locator("#lines [aria-current]")
    expect(current).to_have_text("00:41BenThe walrus says <b>hello")
    caption = "video.textTracks[0].activeCues[0]?.getCueAsHTML().textContent === 'Ben: The walrus says <b>hello'"
    player_reaches(page, f"video.textTracks[0].mode === 'showing' && {caption}")
    press(page, "Captions")
    player_reaches(page, "video.textTracks[0].mode !== 'showing'")
    page.locator("video").evaluate("video => video.currentTime = 71")
    expect(current).to_contain_text("The ferry")

    page.get_by_label("Find in the transcript").fill("HARBOUR")
    expect(page.locator("#lines li mark")).to_have_text("harbour")
    expect(page.locator("#lines li")).to_have_count(1)
    page.get_by_label("Find in the transcript").fill("hárbour  the wal")
    expect(page.locator("#lines li mark")).to_have_text(["harbour", "The wal"])
    page.get_by_label("Find in the transcript").fill("ben")
    expect(page.locator("#lines li")).to_have_text(["00:41BenThe walrus says <b>hello"])
    with page.expect_download() as download:
        page.get_by_label("Download the transcript").select_option("SRT")
    assert download.value.suggested_filename == "talk.srt"
    assert "Ada: The ferry leaves at noon" in download.value.path().read_text()


def test_captions_can_be_read_on_a_phone(page, stocked):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(stocked.url(stocked.talk, 42))
    player_reaches(page, "video.textTracks[0].activeCues.length === 1")
    devtools = page.context.new_cdp_session(page)

    def caption_height():
        """A caption is drawn inside the browser's own part of the player, which no script can reach."""
        nodes = devtools.send("DOM.getFlattenedDocument", {"depth": -1, "pierce": True})["nodes"]
        cues = [node["nodeId"] for node in nodes if node.get("attributes") == ["pseudo", "cue"]]
        return cues and devtools.send("DOM.getBoxModel", {"nodeId": cues[0]})["model"]["height"]

    devtools.send("DOM.enable")
    assert until(caption_height) >= 15


def test_a_recording_has_room_for_captions_only_once_it_has_words(page, gateway, tmp_path):
    with wave.open(str(recording := tmp_path / "call.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * 8000 * 10))
    video = gateway.http.add(recording)
    cues = [{"start": 1, "end": 5, "text": "Hello there"}]
    gateway.http.put(f"/v1/videos/{video}/transcript", json={"cues": cues}).raise_for_status()
    held = []
    page.route("**/transcript", lambda route: held.append(route))
    page.goto(f"{gateway.url}/#video/{video}/2")
    expect(page.locator("audio")).to_be_visible()
    expect(page.locator(".spoken")).to_be_hidden()
    page.unroute_all()
    page.reload()
    expect(page.locator(".spoken")).to_have_text("Hello there")
    expect(page.locator(".spoken")).to_be_visible()


def test_a_line_and_a_speaker_are_corrected_in_place_in_a_long_transcript(page, gateway, talk):
    path = f"/v1/videos/{talk}/transcript"
    cues = [{"start": n / 10, "end": n / 10 + 0.1, "text": f"Line {n}.", "speaker": "AB"[n % 2]} for n in range(890)]
    gateway.http.put(path, json={"cues": cues}).raise_for_status()
    page.goto(f"{gateway.url}/#video/{talk}/80")
    page.get_by_role("tab", name="Transcript").click()
    current = page.locator("#lines [aria-current]")
    expect(current).to_contain_text("Line 800.")
    expect(current).to_be_in_viewport()
    current.get_by_role("button").click()
    page.get_by_label("Words", exact=True).fill("The ferry leaves at nine.")
    page.get_by_label("Speaker").fill("Ada")
    page.get_by_label("Rename A on every line").check()
    cues[1]["text"] = "Corrected elsewhere."
    gateway.http.put(path, json={"cues": cues}).raise_for_status()
    press(page, "Save")
    expect(current).to_have_text("01:20AdaThe ferry leaves at nine.")
    saved = gateway.http.get(path).json()["cues"]
    assert [saved[n]["text"] for n in (1, 800)] == ["Corrected elsewhere.", "The ferry leaves at nine."]
    assert {cue["speaker"] for cue in saved} == {"Ada", "B"}


def test_notes_are_written_on_request_and_a_clip_is_saved(page, stocked):
    page.goto(stocked.url(stocked.talk, 40))
    page.get_by_role("tab", name="Notes").click()
    press(page, "Write notes")
    expect(page.locator("#notes")).to_contain_text("A blue scene")
    press(page, "Clip")
    expect(page.get_by_label("From", exact=True)).to_have_value("00:40")
    page.get_by_label("To", exact=True).fill("0:30")
    press(page, "Save clip")
    expect(page.get_by_role("dialog")).to_contain_text("A clip must end after it starts.")
    page.get_by_label("To", exact=True).fill("0:43")
    with page.expect_download() as download:
        press(page, "Save clip")
    assert download.value.suggested_filename == "talk 00.40-00.43.mp4"
    with av.open(download.value.path()) as clip:
        assert round(clip.duration / av.time_base) == 3


def test_a_format_that_the_browser_lacks_is_converted_and_plays_across_pieces_to_its_end(page, stocked):
    page.goto(stocked.url(stocked.old, 5))
    expect(page.locator("#playing-as")).to_have_text("Converted as it plays")
    player_reaches(page, f"video.currentTime === 5 && {CHANNEL} === 2")
    page.locator("video").evaluate("video => { video.playbackRate = 8; video.play(); }")
    player_reaches(page, f"video.ended && {CHANNEL} === 0 && video.webkitAudioDecodedByteCount > 0")
    page.get_by_label("Timeline").press("Home")
    player_reaches(page, f"video.currentTime === 0 && {CHANNEL} === 2")


def test_sound_that_the_browser_lacks_is_converted_too(page, gateway, tmp_path):
    video = gateway.http.add(make_video(tmp_path / "film.mkv", 8, sound=True, sound_codec="alac"))
    page.goto(f"{gateway.url}/#video/{video}/3")
    player_reaches(page, "video.webkitAudioDecodedByteCount > 0 && video.videoWidth === 160")


def test_a_video_without_its_file_shows_its_keyframes(page, gateway, talk, tmp_path):
    memory = gateway.http.get(f"/v1/videos/{talk}/export").content
    gateway.http.delete(f"/v1/videos/{talk}")
    gateway.http.post("/v1/imports", files={"file": memory}).raise_for_status()
    page.goto(f"{gateway.url}/#video/{talk}/70")
    expect(page.locator("#screen")).to_contain_text("stored keyframes")
    expect(page.locator("#screen img")).to_have_js_property("naturalWidth", 160)


def test_the_player_recovers_when_the_server_is_back(page, tmp_path, films):
    with running_gateway(tmp_path / "home") as gateway:
        video = gateway.http.add(shutil.copy(films / "talk.mp4", tmp_path / "talk.mp4"))
        held = []
        page.route(re.compile("/media/.*/file"), lambda route: held.append(route), times=1)
        page.goto(f"{gateway.url}/#video/{video}", wait_until="domcontentloaded")
        page.get_by_role("link", name="A blue scene").click()
    held[0].continue_()
    expect(page.locator("#alert")).to_contain_text("does not answer")
    with running_gateway(tmp_path / "home", {"port": int(gateway.url.rpartition(":")[2])}):
        player_reaches(page, "!video.paused && video.currentTime > 60 && video.readyState > 2")
        expect(page.locator("#playing-as")).to_be_empty()
