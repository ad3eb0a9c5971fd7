"""Blocking calls to a library, from any thread, on an event loop of their own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any, TypeVar

from videoevolve.core.errors import InputError
from videoevolve.library.backend import Backend, Unreachable
from videoevolve.library.builds import cancel
from videoevolve.library.library import Library

T = TypeVar("T")

TAKEOVER_TRIES, TAKEOVER_PAUSE = 20, 0.25


class BlockingConnection:
    """Opens the library at the first call.

    With `may_take_over`, a data folder whose owning process has ended is opened again, by this process.
    """

    def __init__(self, open_library: Callable[[], AbstractAsyncContextManager[Backend]], may_take_over: bool) -> None:
        self._open_library, self._may_take_over = open_library, may_take_over
        self._stack = AsyncExitStack()
        self._backend: Backend | None = None
        self._opening = asyncio.Lock()
        # A loop of its own, so that builds go on between calls and notebooks' loops are left alone.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="videoevolve", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self.run(self._shut_down())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def call(self, work: Callable[[Backend], Awaitable[T]]) -> T:
        async def connected() -> T:
            backend = await self._connect(None)
            for _ in range(TAKEOVER_TRIES if self._may_take_over else 0):
                with suppress(Unreachable):
                    return await work(backend)
                # The process that had the data folder is ending, which frees it. Every call is safe to repeat.
                await asyncio.sleep(TAKEOVER_PAUSE)
                backend = await self._connect(backend)
            return await work(backend)

        return self.run(connected())

    def give_way_to_server(self) -> bool:
        backend = self._backend
        if not (isinstance(backend, Library) and backend.folder.is_wanted_by_server()):
            return False
        self.run(self._disconnect())
        return True

    async def _connect(self, lost: Backend | None) -> Backend:
        """Calls that lose the same backend together open one new one."""
        async with self._opening:
            if self._backend is lost:
                await self._disconnect()
            self._backend = self._backend or await self._stack.enter_async_context(self._open_library())
            return self._backend

    async def _disconnect(self) -> None:
        self._backend = None
        await self._stack.aclose()

    async def _shut_down(self) -> None:
        await self._disconnect()
        await cancel(*asyncio.all_tasks() - {asyncio.current_task()})
        await self._loop.shutdown_asyncgens()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if not self._thread.is_alive():
            coroutine.close()
            raise InputError("the client is closed")
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()
