"""Hands each service its ports: a class in this process, or a gRPC client where the settings give an address."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import Any

from videoevolve.core.ports import Embedding, Engine, Frames, Policy, Services, Store, Tools, Writer
from videoevolve.settings import ModelSettings, Settings


class Wiring:
    """Each service is made when first asked for, so a process imports and opens only what it uses."""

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
        from videoevolve.services.store.service import StoreService

        return self._remote("store") or self._closing(StoreService(self.settings.store, self.settings.home / "store"))

    @cached_property
    def embedding(self) -> Embedding:
        from videoevolve.services.embedding.service import EmbeddingService

        return self._remote("embedding") or self._closing(EmbeddingService(self.settings.embedding))

    @cached_property
    def writer(self) -> Writer:
        from videoevolve.services.writer.service import WriterService

        return self._remote("writer") or WriterService(
            self.settings.writer, self._engine(self.settings.models.writer), self.store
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

    def _engine(self, model: ModelSettings) -> Engine:
        """Roles with equal settings share an engine, unless its weights may change."""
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

    def _closing(self, resource: Any) -> Any:
        self._stack.push_async_callback(resource.close)
        return resource


@asynccontextmanager
async def wire(settings: Settings) -> AsyncIterator[Wiring]:
    async with AsyncExitStack() as stack:
        yield Wiring(settings, stack)
