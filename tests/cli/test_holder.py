"""Commands beside a process that holds the data folder, and the token of a server."""

import json
import re
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest

from tests.scripted.gateway import colour_film, subtitle_file
from tests.scripted.stack import Caller, until
from videoevolve.core.errors import Unauthorized
from videoevolve.rpc.client import connect
from videoevolve.settings import load_settings


def test_add_through_a_server_does_not_copy(machine, film):
    subtitle_file(film.with_suffix(".srt"), "The walrus sings")
    with machine.serving():
        for _ in range(2):
            machine.here("add", film)
        assert list(machine.home.glob("media/*/video")) == []
        assert "walrus" in machine.here("search", "walrus")
        film.unlink()
        assert "moved or deleted" in machine.here("list")


def test_add_through_another_command_does_not_copy(machine, film, tmp_path):
    with machine.models.holding() as stalled, machine.start("add", film):
        stalled()
        until((machine.home / "server.json").exists)
        with machine.start("add", colour_film(tmp_path / "second.mp4", ("red",), 4)):
            until(lambda: len(machine.here("list", "--json")["videos"]) == 2)
        assert list(machine.home.glob("media/*/video")) == []


def test_a_server_lets_in_only_those_who_have_its_token(machine, film):
    with machine.serving() as (_, printed), Caller(printed["url"]) as stranger:
        assert stranger.get("/v1/videos").status_code == 401
        token = (machine.home / "server.token").read_text().strip()
        assert printed["sign_in"] == f"{printed['url']}/#token={token}"
        assert (machine.home / "server.token").stat().st_mode & 0o777 == 0o600
        with Caller(printed["url"], token) as caller:
            assert caller.get("/v1/videos").status_code == 200
            assert caller.post("/owner/identify", json={"path": bytes(film).hex()}).status_code == 403
        for url in (printed["url"], printed["url"].replace("127.0.0.1", "localhost")):
            assert machine.here("--url", url, "list", "--json")["videos"] == []
    with machine.serving() as (_, printed):
        assert printed["sign_in"].endswith(token)


def test_a_key_of_the_users_is_neither_shown_nor_stored(machine):
    with machine.serving(VIDEOEVOLVE_API_KEY="open-sesame") as (_, printed):
        assert "sesame" not in json.dumps(printed) + (machine.home / "server.json").read_text()
        assert machine.here("list", "--json")["videos"] == []


@contextmanager
def other_program(port=0):
    """Yields the URL of some other program that listens on this port, and the authorizations that it is shown."""
    shown = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            shown.append(self.headers["Authorization"])
            self.send_error(404)

    with HTTPServer(("127.0.0.1", port), Handler) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{other.server_port}", shown
        finally:
            other.shutdown()


def authorizations_sent(machine, port):
    with other_program(port) as (url, shown):
        machine.here("--url", url, "list", code=1)
    return shown


def test_the_token_goes_to_the_address_that_is_listened_on_and_through_no_proxy(machine):
    settings = {"VIDEOEVOLVE_SERVER__HOST": "localhost", "VIDEOEVOLVE_SERVER__ALLOWED_HOSTS": "127.1"}
    with machine.serving(**settings) as (_, printed), other_program() as (proxy, shown):
        assert urlsplit(printed["sign_in"]).hostname == "127.0.0.1"
        # 127.1 stands in for this machine's address on a network: it leads here, and is not known as loopback.
        notice = machine.home / "server.json"
        notice.write_text(notice.read_text().replace("127.0.0.1", "127.1"))
        for flags in ((), ("--url", printed["url"].replace("127.0.0.1", "127.1"))):
            machine.here(*flags, "list", http_proxy=proxy, no_proxy="")
    assert shown == []


def test_the_token_goes_to_no_other_server_even_on_the_port_of_a_dead_one(machine):
    with machine.serving() as (server, printed):
        assert authorizations_sent(machine, 0) == [None]
        server.kill()
        server.wait()
    assert authorizations_sent(machine, urlsplit(printed["url"]).port) == [None]


def test_a_flag_that_conflicts_with_the_holder_is_refused_before_anything_is_sent(machine, film, tmp_path):
    plain = dict.fromkeys(("VIDEOEVOLVE_MODEL", "VIDEOEVOLVE_MODEL_URL"), "")
    (tmp_path / "other.toml").write_text("[sampling]\nlong_edge = 64\n")
    conflicts = [("--profile", "local"), ("--model", "other"), ("--config", tmp_path / "other.toml")]
    with machine.serving() as (_, printed):
        for flags in (*conflicts, ("--url", printed["url"], "--profile", "local")):
            assert "stop that process" in machine.here(*flags, "add", film, code=2, **plain)
        assert machine.server.chats == []
        for flags in ((), ("--model", "scripted"), ("--model-url", machine.server.url)):
            machine.here(*flags, "list", **plain)


def test_the_local_profile_is_refused_by_a_local_holder_that_has_a_model_server(machine):
    with machine.serving(VIDEOEVOLVE_PROFILE="local"):
        message = machine.here("--profile", "local", "list", code=2, VIDEOEVOLVE_MODEL_URL="")
    assert "models.writer.url" in message


@pytest.mark.parametrize("through_server", [False, True])
def test_remove_says_that_an_evaluation_used_the_video(machine, film, tmp_path, through_server):
    question = {"id": "1", "video": film.name, "question": "When?", "options": ["early", "late"], "answer": "A"}
    (tmp_path / "questions.jsonl").write_text(json.dumps(question))
    machine.here("add", film)
    machine.run("eval", tmp_path / "questions.jsonl")
    with machine.serving() if through_server else nullcontext():
        assert "evaluation" in machine.here("remove", film)


async def test_a_single_service_lets_in_only_those_who_can_read_its_data_folder(machine, tmp_path):
    async def video_ids(home):
        store = connect("store", address, load_settings(home=home))
        try:
            return await store.video_ids()
        finally:
            await store.close()

    with machine.start("serve", "store", "--port", 0) as server:
        address = next(found[0] for line in server.stderr if (found := re.search(r"127\.0\.0\.1:\d+", line)))
        assert await video_ids(machine.home) == ()
        with pytest.raises(Unauthorized):
            await video_ids(tmp_path / "elsewhere")
