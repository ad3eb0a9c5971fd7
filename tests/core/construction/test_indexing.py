from dataclasses import replace

import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.memories import base_of, delta_of, video_of
from videoevolve.core.construction.indexing import index_memory, index_part, missing_vectors
from videoevolve.core.memory.versions import Embedders, Memory, version_of
from videoevolve.core.ports import Services
from videoevolve.services.store.service import StoreService
from videoevolve.settings import StoreSettings

VIDEO = video_of()
EVENTS = [(0, 5, "A dog runs."), (5, 9, "A dog runs."), (40, 45, "A cat sleeps.")]


@pytest.fixture
async def services(tmp_path):
    store = StoreService(StoreSettings(), tmp_path)
    await store.add_video(VIDEO)
    yield Services(None, None, HashEmbedding(), store, None, None)
    await store.close()


async def embedded_by(services, memory, **options):
    services.embedding.calls.clear()
    await index_memory(services, memory, ttl=60, **options)
    return sorted(each for _, inputs in services.embedding.calls for each in inputs)


async def test_a_memory_embeds_only_what_its_draft_lacked(services):
    draft = Memory(base_of(VIDEO, events=EVENTS[:2]))
    assert await embedded_by(services, draft, draft=True, coverage=0.3) == ["A dog runs.", "A dog runs. A dog runs."]
    assert await embedded_by(services, Memory(base_of(VIDEO, events=EVENTS))) == ["A cat sleeps."] * 2


async def test_a_candidate_embeds_only_what_it_adds_or_changes(services):
    base = base_of(VIDEO, events=EVENTS)
    candidate = Memory(base, delta_of(base, (41, 42, "It purrs.")))
    await embedded_by(services, Memory(base))
    assert await missing_vectors(services.store, version_of(candidate, services.embedding.embedders), candidate) == 2

    assert await embedded_by(services, candidate) == [
        "A cat sleeps. Also seen: [m1::d0 41-42 s] It purrs.",
        "It purrs.",
    ]
    assert await embedded_by(services, candidate) == []
    assert await embedded_by(services, Memory(base, delta_of(base))) == []


async def test_another_embedder_gives_another_version_with_its_own_vectors(services):
    memory = Memory(base_of(VIDEO, events=EVENTS))
    first = await index_memory(services, memory, ttl=60)
    assert await missing_vectors(services.store, version_of(memory, Embedders("other")), memory) == 4

    second = await index_memory(replace(services, embedding=HashEmbedding("other")), memory, ttl=60)

    assert first.id != second.id
    assert [await missing_vectors(services.store, version, memory) for version in (first, second)] == [0, 0]


async def test_a_part_embedded_during_the_build_is_not_embedded_again(services):
    base = base_of(VIDEO, events=EVENTS)
    await index_part(services, replace(base, macros=base.macros[:1]))
    assert await embedded_by(services, Memory(base)) == ["A cat sleeps."] * 2
