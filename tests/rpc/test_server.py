"""Who may call a server, and what callers see as servers come and go."""

import asyncio
import socket
import subprocess
from types import SimpleNamespace as Service

import grpc
import httpx2
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from tests.scripted.remote import connected, rpc_settings
from videoevolve.core.errors import InputError, Unauthorized, Unavailable, VideoEvolveError
from videoevolve.core.videos import Published
from videoevolve.rpc.access import admits, required_token
from videoevolve.rpc.probe import is_serving
from videoevolve.rpc.server import serving
from videoevolve.settings import TLS


def named(name):
    async def video_ids():
        return (name,)

    return Service(video_ids=video_ids)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def on_port_of(address):
    return rpc_settings(server={"port": int(address.rpartition(":")[2])})


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.org", "localhost.example.org"])
def test_an_address_beyond_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="needs a token"):
        required_token(rpc_settings(server={"host": host}))
    assert required_token(rpc_settings(server={"host": host}, api_key="secret")) == "secret"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1", "[::1]"])
def test_loopback_needs_none(host):
    assert required_token(rpc_settings(server={"host": host})) == ""


def test_only_the_whole_token_is_admitted():
    assert admits("secret", "Bearer secret") and admits("secret", "bearer secret")
    wrong = ["", "Bearer", "Bearer ", "secret", "Basic secret", "Bearer secre", "Bearer secrets", "Bearer sécret"]
    assert not any(admits("secret", header) for header in wrong)


@pytest.mark.parametrize("token", ["", "wrong"])
async def test_calls_need_the_token_and_health_does_not(token):
    async with serving("store", named("one"), rpc_settings(api_key="secret")) as address:
        assert address.startswith("127.0.0.1:") and await is_serving(address, TLS())
        async with connected("store", address, api_key="secret") as store:
            assert await store.video_ids() == ("one",)
        async with connected("store", address, api_key=token) as store:
            with pytest.raises(Unauthorized):
                await store.video_ids()
    assert not await is_serving(address, TLS())


async def test_reflection_lists_the_service_to_those_with_the_token():
    requests = [reflection_pb2.ServerReflectionRequest(list_services="")]
    settings = rpc_settings(api_key="secret")
    async with serving("tools", Service(), settings) as address, grpc.aio.insecure_channel(address) as channel:
        ask = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        assert await ask(iter([])).code() == grpc.StatusCode.UNAUTHENTICATED
        (reply,) = [reply async for reply in ask(iter(requests), metadata=[("authorization", "Bearer secret")])]
    assert "videoevolve.v1.ToolsService" in [service.name for service in reply.list_services_response.service]


async def test_metrics_count_calls_and_need_the_token():
    port = free_port()
    settings = rpc_settings(api_key="secret", server={"port": 0, "metrics_port": port})
    async with serving("store", named("one"), settings) as address, httpx2.AsyncClient(trust_env=False) as http:
        async with connected("store", address, api_key="secret") as store:
            await store.video_ids()
        url = f"http://127.0.0.1:{port}/metrics"
        assert (await http.get(url)).status_code == 401
        shown = await http.get(url, headers={"Authorization": "Bearer secret"})
    assert 'videoevolve_rpc_calls_total{method="video_ids",outcome="ok",service="store"}' in shown.text


async def test_tls_admits_only_callers_that_trust_the_certificate(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    async with serving("store", named("one"), rpc_settings(tls={"certificate": certificate, "key": key})) as address:
        async with connected("store", address, tls={"authority": certificate}) as store:
            assert await store.video_ids() == ("one",)
        assert not await is_serving(address, TLS())
        assert not await is_serving(address, TLS(certificate=certificate))


async def test_half_a_tls_setting_never_serves_in_the_clear(tmp_path):
    with pytest.raises(InputError, match="needs both"):
        async with serving("store", Service(), rpc_settings(tls={"certificate": tmp_path / "certificate.pem"})):
            pass


async def test_a_port_in_use_is_refused():
    async with serving("store", Service(), rpc_settings()) as address:
        with pytest.raises(InputError, match="in use"):
            async with serving("store", Service(), on_port_of(address)):
                pass


async def test_the_address_of_another_service_is_named_as_such():
    async with serving("tools", Service(), rpc_settings()) as address, connected("store", address) as store:
        with pytest.raises(VideoEvolveError, match="has another service"):
            await store.video_ids()


async def test_a_service_that_is_down_is_unavailable_until_it_is_back():
    async with serving("store", named("first"), rpc_settings()) as address:
        pass
    async with connected("store", address) as store:
        with pytest.raises(Unavailable, match="the store service is unavailable"):
            await store.video_ids()
        async with serving("store", named("second"), on_port_of(address)):
            assert await store.video_ids() == ("second",)


async def test_replicas_take_turns_and_one_that_stops_is_passed_over():
    async with serving("store", named("one"), rpc_settings()) as first:
        second = f"127.0.0.1:{free_port()}"
        # gRPC treats a list of addresses as it does a name that resolves to them.
        async with connected("store", f"ipv4:{first},{second}") as store:
            async with serving("store", named("two"), on_port_of(second)):
                while await store.video_ids() != ("two",):
                    pass
                assert {await store.video_ids() for _ in range(6)} == {("one",), ("two",)}
            assert {await store.video_ids() for _ in range(6)} == {("one",)}


async def test_only_idempotent_calls_are_retried_and_only_if_no_service_answered():
    calls = []

    async def lose(request, context):
        calls.append(request)
        await context.abort(grpc.StatusCode.UNAVAILABLE, "connection lost")

    async def video_ids():
        calls.append("answered")
        raise Unavailable("Redis is down")

    server = grpc.aio.server()
    handlers = dict.fromkeys(["VideoIds", "Publish"], grpc.unary_unary_rpc_method_handler(lose))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("videoevolve.v1.StoreService", handlers)])
    lossy = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()

    async def attempts(address, call):
        calls.clear()
        async with connected("store", address) as store:
            with pytest.raises(Unavailable):
                await call(store)
        return len(calls)

    async with serving("store", Service(video_ids=video_ids), rpc_settings()) as answering:
        assert await attempts(lossy, lambda store: store.video_ids()) > 1
        assert await attempts(lossy, lambda store: store.publish("library", "video", Published("version"), None)) == 1
        assert await attempts(answering, lambda store: store.video_ids()) == 1
    await server.stop(0)


async def test_a_call_under_way_finishes_when_the_server_stops():
    started = asyncio.Event()

    async def video_ids():
        started.set()
        await asyncio.sleep(0.2)
        return ("finished",)

    address = f"127.0.0.1:{free_port()}"
    async with connected("store", address) as store:
        async with serving("store", Service(video_ids=video_ids), on_port_of(address), grace=60):
            call = asyncio.create_task(store.video_ids())
            await started.wait()
        assert await call == ("finished",)
