import asyncio
import socket

import pytest

from videoevolve.core.errors import Unavailable
from videoevolve.library.backend import Unreachable
from videoevolve.library.remote import RemoteLibrary


async def remove_at(listener, silence):
    library = RemoteLibrary(f"127.0.0.1:{listener.getsockname()[1]}", lambda: "", None, silence)
    try:
        await library.remove("a")
    finally:
        await library.close()


async def test_a_hung_server_ends_the_call_and_is_not_taken_for_one_that_left():
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(Unavailable, match="not answered") as caught:
        await remove_at(listener, 0.1)
    assert not isinstance(caught.value, Unreachable)


async def test_a_call_may_outlast_the_limit_while_the_server_answers_health_checks():
    checks = asyncio.Queue()

    async def answer(reader, writer):
        if (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET /healthz"):
            checks.put_nowait(None)
        else:
            for _ in range(8):
                await checks.get()
        writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        await remove_at(server.sockets[0], 1.0)
    assert checks.empty()
