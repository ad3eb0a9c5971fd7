from contextlib import AsyncExitStack

import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.remote import reached
from videoevolve.core.media import Media
from videoevolve.core.videos import LIBRARY, Video
from videoevolve.services.store.service import StoreService
from videoevolve.services.writer.service import WriterService
from videoevolve.settings import StoreSettings, WriterSettings


@pytest.fixture
async def open_writer(tmp_path):
    """Makes Writers that share one store, which knows the video `v`."""
    async with AsyncExitStack() as stack:
        store = StoreService(StoreSettings(), tmp_path / "store")
        stack.push_async_callback(store.close)
        await store.add_video(Video("v", LIBRARY, "v", Media("v", 3600.0, 320, 180, True, "video/mp4", 1), 0.0))

        async def make(engine=None, wiring="embedded", notes_model=None, **settings):
            engine = engine or ScriptedEngine()
            stack.push_async_callback(engine.close)
            service = WriterService(WriterSettings(**settings), engine, store, open_notes_model=notes_model)
            return await stack.enter_async_context(reached("writer", service, wiring))

        yield make
