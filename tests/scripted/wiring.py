"""Real frames, store and tools, with scripted models in place of real ones."""

from contextlib import asynccontextmanager

from tests.scripted.embedding import HashEmbedding
from tests.scripted.engine import ScriptedEngine
from tests.scripted.writer import ScriptedWriter
from videoevolve.services.policy.service import PolicyService
from videoevolve.settings import load_settings
from videoevolve.wiring import wire


@asynccontextmanager
async def scripted_wiring(home, *, writer=None, embedding=None, engine=None, **settings):
    async with wire(load_settings(home=home, **settings)) as wiring:
        engine = engine or ScriptedEngine()
        wiring.writer = writer or ScriptedWriter()
        wiring.embedding = embedding or HashEmbedding()
        wiring.policy = PolicyService({"retrieval": engine, "controller": engine})
        yield wiring


@asynccontextmanager
async def scripted_services(home, **parts):
    async with scripted_wiring(home, **parts) as wiring:
        yield wiring.services
