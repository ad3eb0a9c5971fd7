"""Real processes on one data folder, with every model behind a scripted server."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.scripted.stack import until
from videoevolve import Client
from videoevolve.settings import load_settings
from videoevolve.wiring import exclusive


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_add_loses_only_what_was_in_flight(machine, film, stop):
    with machine.models.holding() as stalled, machine.start("add", film) as process:
        stalled()
        until(lambda: machine.run("list")["videos"][0]["progress"] > 0.6)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    (video,) = machine.run("list")["videos"]
    assert (video["status"], video["error_code"]) == ("failed", "stopped")
    machine.server.requests.clear()
    assert machine.run("ask", film, "What happens?")["draft"] is False
    assert machine.macros_written() == 1
    key = machine.key.encode()
    assert not [path for path in machine.home.rglob("*.*") if path.is_file() and key in path.read_bytes()]


def test_a_second_command_asks_through_the_first_and_takes_over_when_it_ends(machine, film):
    with machine.models.holding() as stalled, machine.start("add", film) as first:
        stalled()
        until((machine.home / "server.json").exists)
        assert machine.run("ask", film, "What happens?")["draft"] is True
        with machine.start("add", film) as second:
            assert "going through" in second.stderr.readline()
            second.stderr.readline()
            first.kill()
            machine.models._flowing.set()
            assert json.loads(second.communicate()[0])["videos"][0]["status"] == "ready"


def test_a_second_command_waits_and_says_so(machine):
    with exclusive(load_settings(home=machine.home)) as folder, machine.start("list") as process:
        assert "waiting for another videoevolve process" in process.stderr.readline()
        folder.release()
        assert json.loads(process.communicate()[0])["videos"] == []


def test_a_server_stops_on_a_signal_sent_as_soon_as_it_gives_its_url(machine):
    with machine.start("serve", "--port", 0) as server:
        server.stdout.readline()
        server.terminate()
        assert server.wait(60) == 0


def test_commands_go_through_a_running_server_which_stops_cleanly(machine, film):
    with machine.start("serve", "--port", 0) as server:
        url = json.loads(server.stdout.readline())["url"]
        (video,) = machine.run("add", film)["videos"]
        with Client(settings=load_settings(home=machine.home, url=url)) as client:
            assert client.video("colours").id == video["id"]
        server.terminate()
        assert server.wait() == 0


def test_a_server_searches_its_library_before_anyone_asks(machine, film):
    machine.run("add", film)
    machine.server.requests.clear()
    with machine.start("serve", "--port", 0):
        until(lambda: any(request.path.endswith("/embeddings") for request in machine.server.requests))


def test_serving_beyond_loopback_needs_a_token(machine):
    assert "needs a token" in machine.run("serve", "--host", "0.0.0.0", code=2)["error"]["message"]


def test_a_bad_key_stops_at_once_by_name(machine, film):
    error = machine.run("add", film, code=1, VIDEOEVOLVE_MODEL_API_KEY="wrong-key")["error"]
    assert (error["code"], "wrong-key" in error["message"]) == ("model_rejected", False)


def test_a_dry_run_names_the_host_and_sends_nothing(machine, film):
    (estimate,) = machine.run("add", film, "--dry-run")["estimates"]
    assert {transfer["host"] for transfer in estimate["transfers"]} == {machine.server.url.split("/")[2]}
    assert (estimate["frames"], estimate["transfers"][0]["calls"]) == (45, 4)
    assert (machine.server.requests, machine.run("list")["videos"]) == ([], [])


def test_the_embedded_client_links_a_file_and_notices_that_it_moved(machine, film, monkeypatch):
    monkeypatch.setattr(os, "environ", machine.environment)
    with Client() as client:
        video = client.add(film)
        assert video.disk_bytes > 0
        assert client.search("marked", video).hits
        moved = film.rename(film.with_name("moved.mp4"))
        assert "moved or deleted" in client.video(video).file_problem
        assert client.ask(moved, "What happens?").answer == "Early on."
        assert client.video(video).file_problem is None
        client.remove(video)
        assert (client.videos(), moved.exists()) == ((), True)


def test_add_and_ask_report_their_tokens_and_doctor_tries_the_server(machine, film):
    def output(*arguments):
        command = [sys.executable, "-m", "videoevolve", *arguments]
        return subprocess.run(command, env=machine.environment, capture_output=True, text=True, check=True).stdout

    added = output("add", film)
    usage = machine.run("list")["videos"][0]["usage"]
    assert usage["output_tokens"] > 0
    assert f"ready ({usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out)" in added
    assert "tokens" not in output("add", film)
    assert "tokens in" in output("ask", film, "What happens?")
    assert "replies follow a schema" in output("doctor")
