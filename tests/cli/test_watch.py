"""`watch` as a process, beside other commands and against a server."""

import signal

import pytest

from tests.scripted.cameras import Camera, footage, running
from tests.scripted.stack import Caller, until

CAMERA = {"options": {"bf": "0"}}


def wait_for(process, words):
    """What the process has said, up to the first line with these words."""
    said = ""
    while words not in said:
        said += (line := process.stderr.readline())
        assert line, said
    return said


def durations(machine, *flags):
    return {video["name"]: round(video["duration"], 1) for video in machine.here(*flags, "list", "--json")["videos"]}


@pytest.fixture
def growing(tmp_path):
    """A file of 10 seconds, and a function that adds 10 more. Of the first 10, two whole segments can be cut."""
    path, more = footage(tmp_path / "meeting.ts", 10, 10), footage(tmp_path / "more.ts", 10, 20)

    def grow():
        with path.open("ab") as file:
            file.write(more.read_bytes())

    return path, grow


def test_after_a_kill_a_growing_file_goes_on_and_nothing_is_repeated(machine, growing):
    path, grow = growing
    with machine.start("watch", path, "--name", "meeting") as watch:
        wait_for(watch, "the page is at")
        until(lambda: durations(machine) == {"meeting": 8})
    assert machine.here("sources", "--json")["sources"][0]["state"] == "interrupted"
    grow()
    assert "meeting has ended" in machine.here(
        "watch", path, "--name", "meeting", VIDEOEVOLVE_WATCH__FILE_IDLE_SECONDS="1"
    )
    (video,) = machine.here("list", "--json")["videos"]
    assert (video["duration"], video["gaps"]) == (pytest.approx(20), [])


def test_other_commands_and_the_page_work_beside_it_and_a_second_watch_outlives_it(machine, growing, tmp_path):
    path, grow = growing
    with machine.start("watch", path, "--name", "first") as first:
        url, _, token = wait_for(first, "the page is at").split()[-1].partition("/#token=")
        with machine.start("watch", path, "--name", "second") as second, Caller(url, token) as page:
            until(lambda: durations(machine) == {"first": 8, "second": 8})
            assert [source["state"] for source in page.get("/v1/sources").json()["sources"]] == ["recording"] * 2
            assert page.post("/owner/watch", json={"source": str(path), "name": "third"}).status_code == 403
            machine.here("clip", "first", 1, 6, "--out", tmp_path / "clip.mp4")
            assert machine.here("show", "second", "--json")["macros"]

            first.send_signal(signal.SIGINT)
            assert first.wait() == 0
            while token in wait_for(second, "the page is at"):  # it printed the first one's link before its own
                pass
            grow()
            until(lambda: durations(machine)["second"] >= 16)
            assert "stopped watching second" in machine.here("unwatch", "second")
            assert second.wait() == 0


def test_serve_takes_the_folder_over_from_it(machine, growing):
    path, grow = growing
    with machine.start("watch", path, "--name", "meeting") as watch:
        wait_for(watch, "the page is at")
        with machine.serving() as (_, printed):
            grow()
            until(lambda: durations(machine, "--url", printed["url"])["meeting"] >= 16)
            watch.terminate()
            assert watch.wait() == 0
            assert machine.here("sources", "--json")["sources"][0]["state"] == "ended"


def test_a_server_opens_only_allowed_hosts_and_shows_no_password(machine, tmp_path):
    sessions = [footage(tmp_path / "a.ts", 8, **CAMERA)]
    with running(Camera(sessions, password="s3cret")) as camera:
        watch = ("watch", f"{camera.address}?token=s3cret", "--name", "door", "--detach")
        with machine.serving() as (_, printed):
            assert "watch.allowed_hosts" in machine.here("--url", printed["url"], *watch, code=2)
            assert "no file" in machine.here("--url", printed["url"], "watch", sessions[0], "--name", "a", code=2)
        assert camera.connections == 0

        with machine.serving(VIDEOEVOLVE_WATCH__ALLOWED_HOSTS="127.0.0.1") as (server, printed):
            shown = machine.here("--url", printed["url"], *watch)
            shown += until(lambda: "reconnecting" in (listed := machine.here("sources")) and listed, 60)
            shown += machine.here("unwatch", "door") + machine.here("list")
            assert durations(machine) == {"door": 8}, shown
            shown += str(machine.here("show", "door", "--json"))
            server.terminate()
            shown += server.stderr.read()
    assert "stopped sending" in shown
    assert "s3cret" not in shown


def test_a_wrong_password_leaves_nothing_in_the_library(machine, tmp_path):
    with running(Camera([footage(tmp_path / "a.ts", 1, **CAMERA)], password="right")) as camera:
        said = machine.here("watch", camera.address.replace("right", "s3cret"), "--name", "door", code=2)
    assert "does not accept this user name and password" in said
    assert "s3cret" not in said
    assert durations(machine) == {}
