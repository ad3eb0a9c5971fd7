"""Hands each service its ports: a class in this process, or a gRPC client where the settings give an address."""

import asyncio
import itertools
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from videoevolve.core.capture import Recording
from videoevolve.core.errors import Damaged
from videoevolve.core.media import Media
from videoevolve.core.ports import Embedding, Engine, Frames, Policy, Services, Store, Tools, Writer
from videoevolve.library.addresses import AllowedHosts
from videoevolve.library.backend import Backend, Unreachable
from videoevolve.library.builds import cancel
from videoevolve.library.disk import file_id
from videoevolve.library.flags import refuse_conflicts
from videoevolve.library.folder import DataFolder, Holder
from videoevolve.library.library import Library
from videoevolve.library.streams import chunks_of
from videoevolve.rpc.access import is_loopback
from videoevolve.services.gateway.sharing import share
from videoevolve.settings import Addresses, ModelSettings, Settings, StoreSettings

if TYPE_CHECKING:
    from videoevolve.core.ports.rollouts import Rollouts
    from videoevolve.library.remote import RemoteLibrary
    from videoevolve.services.store.service import StoreService


class _Closes(Protocol):
    async def close(self) -> None: ...


Closable = TypeVar("Closable", bound=_Closes)


class Wiring:
    """Connects each port to its service. Each is made when first asked for, so a process opens only what it uses."""

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self.settings = settings
        self._stack = stack
        self._engines: dict[ModelSettings, Engine] = {}

    @cached_property
    def services(self) -> Services:
        return Services(self.frames, self.writer, self.embedding, self.store, self.tools, self.policy)

    @cached_property
    def frames(self) -> Frames:
        from videoevolve.services.frames.service import FrameService

        return self._remote("frames") or FrameService(self.settings.home / "media")

    @cached_property
    def store(self) -> Store:
        return self._remote("store") or self._closing(_local_store(self.settings))

    @cached_property
    def embedding(self) -> Embedding:
        from videoevolve.services.embedding.service import EmbeddingService

        return self._remote("embedding") or self._closing(EmbeddingService(self.settings.embedding))

    @cached_property
    def writer(self) -> Writer:
        from videoevolve.services.writer.service import WriterService
        from videoevolve.services.writer.summaries import open_notes_engine

        models = self.settings.models
        open_notes_model = partial(open_notes_engine, models.notes) if models.notes.name or models.notes.url else None
        return self._remote("writer") or self._closing(
            WriterService(self.settings.writer, self._engine(models.writer), self.store, self.frames, open_notes_model)
        )

    @cached_property
    def tools(self) -> Tools:
        from videoevolve.services.tools.service import ToolService

        return self._remote("tools") or ToolService(
            self.store, self.embedding, self.frames, self.writer if self.settings.writer.ocr else None
        )

    @cached_property
    def policy(self) -> Policy:
        from videoevolve.services.policy.service import PolicyService

        models = self.settings.models
        return self._remote("policy") or PolicyService(
            {"retrieval": self._engine(models.retrieval), "controller": self._engine(models.controller)}
        )

    @cached_property
    def rollouts(self) -> "Rollouts":
        from videoevolve.services.rollouts.service import RolloutService

        rollouts: Rollouts = self._remote("rollouts") or self._closing(RolloutService(self.services))
        return rollouts

    async def link(self, path: Path) -> Media:
        """Bring a file of this machine to the frames service: where it lies if the service is here, else a copy."""
        from videoevolve.services.frames.service import FrameService

        if isinstance(self.frames, FrameService):
            return await self.frames.link(path)
        with path.open("rb") as file:
            return await self.frames.upload(chunks_of(file))

    async def identify(self, path: Path) -> str:
        from videoevolve.services.frames.service import FrameService

        if isinstance(self.frames, FrameService):
            return await self.frames.identify(path)
        return await asyncio.to_thread(file_id, path)

    async def last_added_from(self, path: Path) -> str | None:
        from videoevolve.services.frames.service import FrameService

        return await self.frames.last_added_from(path) if isinstance(self.frames, FrameService) else None

    def record(self, source: str | Path, hosts: AllowedHosts, position: str) -> Recording:
        """A live source is recorded in this process, wherever the frames service runs."""
        from videoevolve.services.frames.capture.recorder import Recorder

        return Recorder(source, hosts, self.settings.watch, position)

    def _engine(self, model: ModelSettings) -> Engine:
        """The engine for a model's settings. Roles with equal settings share one, unless its weights may change."""
        from videoevolve.engines import open_engine

        if model.trainable or model not in self._engines:
            self._engines[model] = self._closing(open_engine(model))
        return self._engines[model]

    def _remote(self, name: str) -> Any:
        address = getattr(self.settings.services, name)
        if not address:
            return None
        from videoevolve.rpc.client import connect

        return self._closing(connect(name, address, self.settings))

    def _closing(self, resource: Closable) -> Closable:
        self._stack.push_async_callback(resource.close)
        return resource


def _local_store(settings: Settings) -> "StoreService":
    """The store in this process. A database that has gone missing is an error, and is not made anew as if empty."""
    from videoevolve.services.frames.ownership import has_claimed_videos
    from videoevolve.services.store.read_only import CopiedStore
    from videoevolve.services.store.service import StoreService

    folder, media = settings.home / "store", settings.home / "media"
    database = folder / "records.sqlite"
    is_lost = not settings.store.redis_url.get_secret_value() and not (database.exists() and database.stat().st_size)
    if is_lost and has_claimed_videos(media):
        raise Damaged(
            f"{database} is missing or empty, but {media} holds videos; restore it from a backup,"
            f" or move {media} aside to start an empty library"
        )
    return (CopiedStore if DataFolder(settings).read_only else StoreService)(settings.store, folder)


@asynccontextmanager
async def wire(settings: Settings) -> AsyncIterator[Wiring]:
    async with AsyncExitStack() as stack:
        yield Wiring(settings, stack)


@asynccontextmanager
async def scratch(settings: Settings) -> AsyncIterator[Wiring]:
    """Services of this process alone, on a folder that goes with them: for a look at a file that is not being added."""
    with TemporaryDirectory() as folder:
        alone = {"home": Path(folder), "services": Addresses(), "store": StoreSettings()}
        async with wire(settings.model_copy(update=alone)) as wiring:
            yield wiring


@contextmanager
def exclusive(settings: Settings, *, as_server: bool = False) -> Iterator[DataFolder]:
    """Hold the data folder, after waiting for any process that has it and saying so."""
    folder = DataFolder(settings)
    if not folder.take(0.0):
        print(folder.waiting_notice, file=sys.stderr, flush=True)
        with folder.wanted_by_server() if as_server else nullcontext():
            folder.take(-1.0)
    try:
        yield folder
    finally:
        folder.release()


@asynccontextmanager
async def open_library(settings: Settings) -> AsyncIterator[Backend]:
    """The library at `settings.url`; else the data folder's, here or through the process that has it."""
    folder = DataFolder(settings)
    async with AsyncExitStack() as stack:
        if remote := _named_server(settings, folder) if settings.url else await _take_or_find(settings, folder):
            stack.push_async_callback(remote.close)
            yield remote
            return
        stack.callback(folder.release)
        wiring = Wiring(settings, stack)
        library = Library(wiring.services, settings, wiring, queued=False)
        stack.push_async_callback(library.close)
        if not folder.read_only:
            await library.collector.at_opening()
            if not settings.services.store:  # other commands reach such a store by themselves
                stack.push_async_callback(cancel, asyncio.create_task(share(library, folder)))
                stack.callback(folder.withdraw)
        yield library


def _named_server(settings: Settings, folder: DataFolder) -> "RemoteLibrary":
    """The server at `settings.url`. The folder's token goes to it only while it is the one that holds the folder."""
    from videoevolve.library.remote import RemoteLibrary, server_url

    url, given = server_url(settings.url), settings.token
    holder = folder.holder()
    if holder and url.host == "localhost" and url.scheme == "http":
        announced = server_url(holder.url)
        if url.port == announced.port and is_loopback(announced.host):
            url = url.copy_with(host=announced.host)  # the name may also stand for an address that another user has

    local = is_loopback(url.host) or (holder is not None and server_url(holder.url).origin == url.origin)

    def token() -> str:
        holder = folder.holder()
        if not local or holder is None or server_url(holder.url).origin != url.origin:
            return given
        refuse_conflicts(settings, holder)
        return given or holder.token

    return RemoteLibrary(str(url), token, settings.tls.authority, local=local)


async def _take_or_find(settings: Settings, folder: DataFolder) -> "RemoteLibrary | None":
    """Takes the data folder and returns None, or returns the library of the process that holds it."""
    if folder.read_only:
        folder.prepare()
        return None
    for attempt in itertools.count():
        if not folder.is_wanted_by_server() and folder.take(0.0):
            break
        if holder := folder.holder():
            return _through(holder, settings, folder)
        if attempt == 0:
            print(folder.waiting_notice, file=sys.stderr, flush=True)
        await asyncio.sleep(0.1)
    return None


def _through(holder: Holder, settings: Settings, folder: DataFolder) -> "RemoteLibrary":
    from videoevolve.library.remote import HeldLibrary

    def token() -> str:
        if folder.holder() != holder:  # its port may be another program's by now
            raise Unreachable(f"the videoevolve process at {holder.url} has ended")
        return holder.token

    refuse_conflicts(settings, holder)
    print(f"going through the videoevolve process at {holder.url}, with its settings", file=sys.stderr)
    return HeldLibrary(holder.url, token, settings.tls.authority, local=True)
