"""The library's commands, against a server."""

import json
import re

import pytest

from tests.scripted.gateway import colour_film, subtitle_file
from videoevolve.cli.main import run


@pytest.fixture
def cli(gateway, monkeypatch, capsys):
    monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)

    def call(*arguments, code=0):
        assert run([str(argument) for argument in arguments]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in arguments else printed.err if code else printed.out

    return call


def test_ask_adds_a_new_file_and_cites_the_subtitle_beside_it(cli, film):
    subtitle_file(film.with_suffix(".srt"), "The walrus sings")
    assert "00:41-00:44  subtitle  The walrus sings" in cli("ask", film, "Where is the [walrus]?")
    answer = cli("ask", "colours", "When is it [blue]?", "--option", "never", "--option", "late", "--json")
    assert (answer["option"], answer["citations"][0]["start"]) == ("B", 60)


def test_a_video_goes_by_file_name_and_id_until_it_is_removed(cli, gateway, film):
    (video,) = cli("add", film, "--json")["videos"]
    for name in (film, "colours.mp4", "colours", video["id"], video["id"][:12]):
        assert cli("show", name, "--json") == gateway.http.memory(video["id"]).json()
    assert cli("list", "--json") == gateway.http.get("/v1/videos").json()
    assert re.fullmatch(r"colours.mp4\n  00:3\d-.*  A green scene\n", cli("search", "green", "--top-k", 1))
    assert cli("doctor", "--json")["ok"]
    cli("remove", film)
    assert film.exists()
    assert "neither a file nor a video" in cli("show", "colours", code=2)


def test_a_name_may_start_with_a_dash(cli, film, monkeypatch):
    monkeypatch.chdir(film.parent)
    film.rename("-take 2.mp4")
    assert cli("add", "-take 2.mp4", "--json")["videos"][0]["name"] == "-take 2.mp4"


def test_two_videos_of_one_name_are_never_confused(cli, tmp_path):
    for colour in ("red", "blue"):
        cli("add", colour_film(tmp_path / "talk.mp4", (colour,), 4))
    assert "2 videos go by talk.mp4" in cli("remove", "talk.mp4", code=2)


def test_a_folder_is_added_past_a_bad_file_which_is_listed_at_the_end(cli, tmp_path):
    (folder := tmp_path / "films" / "deep").mkdir(parents=True)
    assert "no video or sound files" in cli("add", folder.parent, code=2)
    (folder / "a-broken.mp4").write_text("not a film")
    (folder / "notes.txt").write_text("not a film either")
    colour_film(folder / "b-é: good.MP4", ("red",), 4)
    result = cli("add", folder.parent, "--json", code=2)
    assert [video["name"] for video in result["videos"]] == ["b-é: good.MP4"]
    assert [failure["file"] for failure in result["failed"]] == [str(folder / "a-broken.mp4")]


def test_text_never_becomes_an_escape_or_markup(cli, gateway, tmp_path):
    gateway.writer.events = [(0, 1, "\x1b]0;title\x07 \x9b31m <img src=x> [link](x) --> *bold*")]
    film = colour_film(tmp_path / "\x1b[2J[bold]name.mp4", ("red",), 4)
    notes = [cli("add", film), cli("show", film, "--format", "markdown")][-1]
    shown = notes + cli("list") + cli("show", film) + cli("search", "title") + cli("ask", film, "[title]")
    assert "31m" in shown
    assert not set(shown) & set("\x1b\x07\x9b")
    assert r"&lt;img src=x&gt; \[link\](x) --&gt; \*bold\*" in notes


def test_chapters_are_webvtt(cli, film):
    cli("add", film)
    chapters = cli("show", film, "--format", "vtt")
    assert chapters.startswith("WEBVTT\n\n1\n00:00:00.000 --> 00:00:30.000\nA red scene\n\n2\n00:00:30.000 -->")


def test_export_never_overwrites_and_import_brings_the_memory_back(cli, film, tmp_path):
    cli("add", film)
    memory = cli("show", film, "--json")
    assert "exists already" in cli("export", film, film, code=2)
    cli("export", film, tmp_path / "colours.zip")
    cli("remove", film)
    cli("import", tmp_path / "colours.zip")
    assert cli("show", film, "--json") == memory
    assert "memory-only" in cli("list")
    assert "cannot be rebuilt" in cli("rebuild", "--all", code=2)
    assert cli("reindex", "--json")["videos"][0]["status"] == "ready"


@pytest.mark.parametrize(
    "arguments", [("ask", "x"), ("nonsense",), ("add", "absent.mp4"), ("search", " "), ("rebuild",), ("ask", "x", "")]
)
def test_the_users_mistake_is_one_line_and_exit_2(cli, arguments):
    message = cli(*arguments, code=2)
    assert message.startswith("error: ")
    assert message.count("\n") == 1


def test_transcript_prints_given_subtitles(cli, film, tmp_path):
    cues = cli("transcript", film, "--subtitles", subtitle_file(tmp_path / "w.srt", "<i>Hello</i>"), "--json")["cues"]
    assert [(cue["start"], cue["end"], cue["text"], cue["speaker"]) for cue in cues] == [(41, 44, "Hello", "")]
    assert cli("transcript", film, "--json")["cues"] == []


def test_an_empty_name_never_means_everything(cli, film, monkeypatch):
    monkeypatch.chdir(film.parent)
    assert "name is empty" in cli("add", "", code=2)
    assert "neither a file nor a video" in cli("rebuild", "", code=2)


def test_adding_a_camera_points_to_watch_and_shows_no_password(cli):
    error = cli("add", "rtsp://admin:s3cret@127.0.0.1/1", code=2)
    assert "videoevolve watch" in error and "s3cret" not in error


def test_an_argument_that_is_not_text_is_the_users_to_mend(cli):
    assert "not valid UTF-8" in cli("search", "caf\udce9", code=2)


def test_a_token_that_fits_no_header_is_refused_without_being_shown(cli, monkeypatch):
    monkeypatch.setenv("VIDEOEVOLVE_API_KEY", "hush\n")
    assert cli("list", "--json")["videos"] == []
    monkeypatch.setenv("VIDEOEVOLVE_API_KEY", "hush\nhush")
    assert "hush" not in cli("list", code=2)


def test_asking_with_the_file_of_an_imported_memory_builds_nothing(cli, gateway, film, tmp_path):
    cli("add", film)
    cli("export", film, tmp_path / "colours.zip")
    cli("remove", film)
    (video,) = cli("import", tmp_path / "colours.zip", "--json")["videos"]
    subtitle_file(film.with_suffix(".srt"), "The walrus sings")
    assert cli("ask", film, "[blue]?", "--json")["version_id"] == video["version_id"]
    assert cli("list", "--json")["videos"][0]["file_problem"] is None


def test_a_file_that_the_server_has_whole_is_not_sent_again(cli, gateway, film):
    def uploads():
        return [line for line in gateway.http.get("/metrics").text.splitlines() if '"202"' in line]

    first, counted = cli("add", film, "--json"), uploads()
    assert cli("add", film, "--json")["videos"][0]["version_id"] == first["videos"][0]["version_id"]
    assert counted and uploads() == counted
    cli("add", film, "--subtitles", subtitle_file(film.with_name("words.srt"), "The walrus sings"))
    assert uploads() != counted
