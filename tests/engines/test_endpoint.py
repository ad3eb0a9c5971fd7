import asyncio
import email.utils
import itertools
import logging
import threading
import time
import traceback

import pytest
from pydantic import SecretStr

from tests.scripted.server import Fault, ScriptedServer
from videoevolve.core.errors import BadReply, ContextOverflow, InputError, ModelRejected, Unavailable
from videoevolve.engines.endpoint import Endpoint

KEY = "sk-only-for-this-test"


async def embed(url, key="", times=1, **options):
    endpoint = Endpoint(url, SecretStr(key), **options)
    calls = [endpoint.post("/v1/embeddings", {"model": "scripted", "input": "door"}) for _ in range(times)]
    try:
        return await calls[0] if times == 1 else await asyncio.gather(*calls, return_exceptions=True)
    finally:
        await endpoint.close()


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.mark.parametrize(
    ("given", "called"),
    [
        ("", "/v1/embeddings"),
        ("/v1/", "/v1/embeddings"),
        ("/v1/chat/completions", "/v1/embeddings"),
        ("/proxy", "/proxy/v1/embeddings"),
        ("/v1beta/openai/", "/v1beta/openai/embeddings"),
        ("/v1?api-version=1", "/v1/embeddings?api-version=1"),
    ],
)
async def test_a_url_works_however_it_was_copied(server, given, called):
    server.routes = {called: server.embeddings}
    assert (await embed(server.url.removesuffix("/v1") + given))["data"]


@pytest.mark.parametrize(
    ("url", "key"), [("localhost:8000", ""), ("http://localhost:port", ""), ("http://localhost", "a\nb")]
)
def test_a_malformed_url_or_key_is_the_users_to_fix(url, key):
    with pytest.raises(InputError):
        Endpoint(url, SecretStr(key))


@pytest.mark.parametrize(
    ("status", "message", "kind", "cause"),
    [
        (400, "API key not valid. Please pass a valid API key.", ModelRejected, "API key"),
        (429, "insufficient_quota", ModelRejected, "quota"),
        (402, "Payment required", ModelRejected, "quota"),
        (404, "model 'x' not found", ModelRejected, "no such model"),
        (400, "Model not found", ModelRejected, "no such model"),
        (500, "this model only accepts text", ModelRejected, "text-only"),
        (500, "image input is not supported - hint: provide the mmproj", ModelRejected, "text-only"),
        (400, "image_url is only supported by certain models.", ModelRejected, "text-only"),
        (400, "At most 4 image(s) may be provided in one prompt.", ContextOverflow, "too few pictures"),
        (400, "the request exceeds the available context size", ContextOverflow, "too long"),
        (400, "blocked by \x1b[31mpolicy", BadReply, r"blocked by \[31mpolicy"),
    ],
)
async def test_what_no_retry_can_help_is_named_at_once(server, status, message, kind, cause):
    server.faults.append(Fault(status, message))
    with pytest.raises(kind, match=cause):
        await embed(server.url)
    assert len(server.requests) == 1


async def test_passing_faults_are_retried_and_lasting_ones_reported(server):
    server.faults.extend([Fault(0), Fault(429), Fault(503)])
    assert (await embed(server.url))["data"]
    server.faults.extend([Fault(500, "out of memory")] * 6)
    with pytest.raises(Unavailable, match="out of memory"):
        await embed(server.url)
    assert len(server.faults) == 1


@pytest.mark.parametrize(
    "pause", ["3600", email.utils.formatdate(time.time() + 86_400, usegmt=True)], ids=["s", "date"]
)
async def test_a_long_retry_after_is_reported_and_not_cut_short(server, pause):
    server.faults.append(Fault(429, headers={"Retry-After": pause}))
    with pytest.raises(Unavailable, match="pause of"):
        await embed(server.url)
    assert len(server.requests) == 1


async def test_no_retry_comes_before_its_time(server):
    server.faults.append(Fault(429, headers={"Retry-After": "100"}))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(embed(server.url), 1.5)
    assert len(server.requests) <= 1


async def test_a_silent_server_times_out(server):
    server.latency = 5
    with pytest.raises(Unavailable, match=r"within 0\.05 s: restart it"):
        await embed(server.url, timeout=0.05)


async def test_concurrency_is_bounded(server):
    server.latency = 0.02
    assert all(reply["data"] for reply in await embed(server.url, times=12, concurrency=3))
    assert server.busiest <= 3


async def test_a_bad_key_stops_the_queue_and_shows_nowhere(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.key = "another"
    errors = await embed(server.url, KEY, times=10, concurrency=2)
    assert all(isinstance(error, ModelRejected) and "refused the API key" in str(error) for error in errors)
    assert len(server.requests) == 2
    assert KEY not in caplog.text + "".join(line for error in errors for line in traceback.format_exception(error))


async def test_the_key_follows_no_redirect_and_no_proxy(server, monkeypatch):
    with ScriptedServer() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        server.faults.append(Fault(307, headers={"Location": f"{elsewhere.url}/embeddings"}))
        with pytest.raises(ModelRejected, match="redirects"):
            await embed(server.url, f" {KEY}\n")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert not elsewhere.requests


async def test_no_proxy_reads_plain_http(server, monkeypatch):
    with ScriptedServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        # The same server, by a spelling that passes for another machine.
        assert (await embed(server.url.replace("127.0.0.1", "0x7f.0.0.1"), KEY))["data"]
    assert not proxy.requests


async def test_a_rate_limit_in_any_words_and_broken_json_are_retried(server):
    server.faults.append(Fault(429, "input token count per minute exceeded"))
    answers = iter([b'{"data": [', {"data": "whole"}])
    server.routes["/v1/embeddings"] = lambda _: next(answers)
    assert await embed(server.url) == {"data": "whole"}


async def test_a_stand_in_key_garbles_no_message(server):
    server.faults.append(Fault(400, "max_tokens is refused for x"))
    with pytest.raises(BadReply, match=r"max_tokens is refused for \*\*\*"):
        await embed(server.url, "x")


async def test_an_unusable_proxy_setting_is_named(server, monkeypatch):
    monkeypatch.setenv("https_proxy", server.url.replace("http", "ftp"))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(InputError, match="HTTPS_PROXY"):
        await embed(server.url.replace("http://127.0.0.1", "https://0x7f.0.0.1"))


async def test_a_date_without_a_zone_is_universal_time(server, monkeypatch):
    server.faults.append(Fault(429, headers={"Retry-After": email.utils.formatdate(time.time() + 3600)}))
    try:
        with monkeypatch.context() as zone:
            zone.setenv("TZ", "JST-9")
            time.tzset()
            with pytest.raises(Unavailable, match="pause of"):
                await embed(server.url)
    finally:
        time.tzset()


async def test_a_full_shared_cache_means_fewer_requests_at_once(server):
    running, together = [], threading.Barrier(8)

    def share_a_cache(body):
        """The first eight requests overflow it together."""
        running.append(body)
        if len(running) <= 8:
            together.wait()
            raise Fault(500, "Context size has been exceeded.")
        return server.embeddings(body)

    server.routes["/v1/embeddings"] = share_a_cache
    endpoint = Endpoint(server.url, SecretStr(""))
    body = {"model": "scripted", "input": "door"}
    assert all(await asyncio.gather(*(endpoint.post("/v1/embeddings", body) for _ in range(8))))
    assert endpoint.slots.limit == 4
    await endpoint.close()


async def test_a_cache_that_one_request_overflows_is_too_small(server):
    server.faults.extend([Fault(500, "Context size has been exceeded.")] * 10)
    with pytest.raises(ContextOverflow, match="one request at a time"):
        await embed(server.url)


async def test_a_queue_that_outlasts_the_timeout_is_shortened(server):
    arrivals, over = itertools.count(), threading.Event()

    def queue(body):
        """Of the first eight requests, four are answered and four wait until the test is over."""
        if 4 <= next(arrivals) < 8:
            over.wait()
        return server.embeddings(body)

    server.routes["/v1/embeddings"] = queue
    endpoint = Endpoint(server.url, SecretStr(""), concurrency=8, timeout=3)
    body = {"model": "scripted", "input": "door"}
    assert all(await asyncio.gather(*(endpoint.post("/v1/embeddings", body) for _ in range(8))))
    over.set()
    assert endpoint.slots.limit == 2
    await endpoint.close()


async def test_requests_that_wait_behind_a_hung_server_fail_with_the_first(server):
    server.latency = 60
    errors = await embed(server.url, times=10, concurrency=1, timeout=0.05)
    assert all(isinstance(error, Unavailable) for error in errors)
    assert len(server.requests) <= 2
