"""Signing in, adding files and deleting them, on the page."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.scripted.browsers import TIMEOUT_MILLISECONDS, ask, drop, player_reaches, press, search
from tests.scripted.gateway import colour_film, running_gateway, subtitle_file
from videoevolve.core.errors import ModelRejected

MARKUP = "<img src=x onerror=alert(1)> & <b>bold"


def words_of(gateway, video):
    return [cue["text"] for cue in gateway.http.get(f"/v1/videos/{video}/transcript").json()["cues"]]


def test_upload_ask_follow_a_citation_and_delete_with_a_token(page, tmp_path, films):
    film = shutil.copy(films / "talk.mp4", tmp_path / f"{MARKUP}.mp4")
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
        expect(page.locator("#tray")).to_contain_text("with the subtitles words.srt")
        expect(page.locator("#state")).to_contain_text("You can ask now")
        expect(page.locator("#state")).not_to_contain_text("0%")
        gateway.writer.flowing.set()
        expect(page.locator("#chapters")).to_contain_text("A blue scene")
        expect(page.locator("#state")).to_be_empty()

        citation = ask(page, "What does the [walrus] say?").locator(".moment")
        expect(citation).to_contain_text("The walrus says <img src=x onerror=alert(1)>")
        citation.click()
        player_reaches(page, "!video.paused && video.currentTime > 41 && video.videoWidth === 160")
        assert page.locator("img[src=x], b").count() == 0

        other_tab = page.context.new_page()
        other_tab.goto(page.url)
        expect(other_tab.locator(".answer")).to_be_visible()
        press(page, "Delete")
        press(page, "Delete for good")
        expect(page.get_by_role("button", name="Choose files")).to_be_visible()
        assert "walrus" not in page.evaluate("JSON.stringify(localStorage)")
        expect(other_tab.get_by_role("heading", name="This video is not in the library")).to_be_visible()
        expect(other_tab.get_by_role("button", name="Delete")).to_be_hidden()


def test_the_link_signs_in_no_other_port_gets_the_cookie_and_signing_out_ends_both(page, tmp_path, films):
    cookies = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.end_headers()

    with (
        running_gateway(tmp_path / "home", api_key="sesame") as gateway,
        ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour,
    ):
        video = gateway.http.add(films / "talk.mp4")
        page.goto(f"{gateway.url}/#token=sesame")
        page.get_by_role("link", name="talk.mp4").click()
        player_reaches(page, "video.videoWidth === 160")
        media = page.locator("video").evaluate("video => video.src")
        assert "sesame" not in page.url + media

        threading.Thread(target=neighbour.serve_forever, daemon=True).start()
        for path in ("/", "/media/", f"/v1/videos/{video}/file"):
            page.goto(f"http://127.0.0.1:{neighbour.server_port}{path}")
        neighbour.shutdown()
        assert set(cookies) == {None}

        page.goto(gateway.url)
        assert page.request.get(media).status == 200
        press(page, "Sign out")
        page.get_by_role("dialog").get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.request.get(media).status == 401


def test_a_dropped_folder_gives_each_video_its_own_subtitles(page, gateway, tmp_path):
    (folder := tmp_path / "course" / "week 1").mkdir(parents=True)
    names = ("lesson 1", "lesson 1.2", "lesson 2", "GMT20260105-100000_Recording_1920x1080")
    for seconds, name in enumerate(names, 16):
        colour_film(folder / f"{name}.mp4", ("red",), seconds)
    subtitle_file(folder / "lesson 1.2.srt", "Of the second part", 10)
    subtitle_file(folder / "Lesson 2.en.sdh.srt", "In English", 10)
    subtitle_file(folder / "lesson 2.forced.srt", "Only a sign", 10)
    (folder / "GMT20260105-100000_Recording.transcript.txt").write_text("00:00:02 Ann: One\n00:00:09 Ben: Two\n")
    for other in ("slides.pdf", "lesson 1.txt", "lesson 1.sub", "lesson 1.idx"):
        (folder / other).write_text("neither a recording nor its words")
    page.goto(gateway.url)
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    drop(page, folder.parent)
    expect(page.locator("#videos input")).to_have_count(4)
    words = [words_of(gateway, gateway.http.ready(f"{name}.mp4")) for name in names]
    assert words == [[], ["Of the second part"], ["In English"], ["One", "Two"]]
    expect(page.locator("#tray li:has(.failed) strong")).to_have_text(["lesson 2.forced.srt"])


def test_a_known_video_says_so_and_keeps_its_words_until_the_user_agrees(page, gateway, talk, films, tmp_path):
    before = words_of(gateway, talk)
    copy = shutil.copy(films / "talk.mp4", tmp_path / "copy.mp4")
    page.goto(gateway.url)
    expect(page.locator("#videos li")).to_have_count(1)
    drop(page, copy, subtitle_file(tmp_path / "other.srt", "Something unrelated"))
    row = page.locator("#tray li")
    expect(row).to_contain_text("Already in the library as talk.mp4.Replace its transcript with other.srt?")
    assert words_of(gateway, gateway.http.ready(talk)) == before
    assert "#" not in page.url
    press(page, "Replace")
    expect(row).to_contain_text("Its transcript is now other.srt")
    assert words_of(gateway, talk) == ["Something unrelated"]
    press(page, "Undo")
    expect(row).to_contain_text("earlier transcript")
    assert words_of(gateway, talk) == before


def test_subtitles_that_are_dropped_on_an_open_video_are_offered_to_it(page, gateway, talk, tmp_path):
    page.goto(f"{gateway.url}/#video/{talk}")
    page.get_by_role("tab", name="Transcript").click()
    drop(page, subtitle_file(tmp_path / "better.srt", "Better words"))
    press(page, "Replace")
    expect(page.locator("#lines")).to_have_text("00:41Better words")


def test_a_file_of_over_two_gigabytes_is_sent_and_plays_from_its_far_end(page, gateway, films, tmp_path):
    film, padding = (films / "talk.mp4").read_bytes(), 2**31
    index = film.rindex(b"moov") - 4
    assert index > film.index(b"mdat")
    with (large := tmp_path / "large.mp4").open("wb") as file:  # the index comes after a sparse box that players skip
        file.write(film[:index] + padding.to_bytes(4) + b"free")
        file.seek(index + padding)
        file.write(film[index:])
    page.goto(gateway.url)
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    try:
        drop(page, large)
        expect(page.locator("#tray")).to_contain_text("Sending 2.1 GB")
        expect(page.locator("#name")).to_have_text("large.mp4", timeout=5 * TIMEOUT_MILLISECONDS)
        player_reaches(page, "video.videoWidth === 160 && video.duration === 90")
        expect(page.locator("#playing-as")).to_be_empty()
    finally:
        gateway.http.delete("/v1/videos/large.mp4")


def test_each_upload_keeps_its_outcome_and_leaving_meanwhile_warns(page, gateway, tmp_path):
    (junk := tmp_path / "junk.mp4").write_text("not a film")
    with (huge := tmp_path / "huge.mp4").open("wb") as file:
        file.truncate(40 * 10**9)  # a sparse file, past the default limit
    held, warnings = [], []
    page.route("**/v1/videos", lambda route: held.append(route))
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.dismiss()))
    page.goto(gateway.url)
    with page.expect_request("**/v1/videos"), page.expect_file_chooser() as chooser:
        press(page, "Choose files")
        chooser.value.set_files(junk)
    drop(page, huge)
    rows = page.locator("#tray li")
    expect(rows.last).to_contain_text("It has 40.0 GB, and this server takes 32768 MB (server.max_upload_megabytes)")
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert warnings == ["beforeunload"]
    held[0].continue_()
    expect(rows.locator(".failed")).to_have_count(2)
    press(page, "Dismiss junk.mp4")
    expect(rows).to_have_count(1)


def test_a_refusal_shows_in_a_full_tray_and_a_waiting_video_has_an_empty_bar(page, gateway, films, tmp_path):
    gateway.writer.flowing.clear()
    (junk := tmp_path / "junk.mp4").write_text("not a film")
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto(gateway.url)
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    page.locator("#files").set_input_files([*[films / "talk.mp4"] * 4, films / "old.avi", junk])
    expect(page.locator("#tray .failed")).to_be_in_viewport()
    waiting = page.get_by_role("progressbar", name="Waiting for its turn")
    expect(waiting).to_have_js_property("position", 0)
    gateway.writer.flowing.set()


def test_a_search_with_nothing_to_search_says_why_and_can_be_repeated(page, gateway, films):
    gateway.writer.flowing.clear()
    page.goto(gateway.url)
    search(page, "blue")
    expect(page.locator("#results-body")).to_contain_text("The library is empty")
    video = gateway.http.upload(films / "talk.mp4").json()["id"]
    search(page, "blue")
    expect(page.locator("#results-body")).to_contain_text("talk.mp4 is still being added")
    gateway.writer.flowing.set()
    gateway.http.ready(video)
    search(page, "blue")
    expect(page.locator("#results-body")).to_contain_text("A blue scene")


def test_a_failed_build_says_why_and_adding_the_video_alone_keeps_its_subtitles(page, gateway, films):
    gateway.writer.failures[0.0] = ModelRejected("the model refused: it takes no pictures")
    page.goto(gateway.url)
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    drop(page, films / "talk.mp4", films / "talk.vtt")
    expect(page.locator("#state")).to_contain_text("The model refused: it takes no pictures. Add the file again")
    gateway.writer.failures.clear()
    drop(page, films / "talk.mp4")
    expect(page.locator("#tray")).to_contain_text("Already in the library as talk.mp4. Its build goes on.")
    assert len(words_of(gateway, gateway.http.ready("talk.mp4"))) == 3
