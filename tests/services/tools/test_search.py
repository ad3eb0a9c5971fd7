import shutil

import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.memories import base_of, delta_of, video_of
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.errors import BrokenIndex, InputError, VersionGone
from videoevolve.core.media import Cue
from videoevolve.core.memory.versions import Memory
from videoevolve.core.ports import Services
from videoevolve.services.store.service import StoreService
from videoevolve.services.tools.service import ToolService
from videoevolve.settings import StoreSettings


async def test_search_nodes_honours_types_and_top_k(bench, version):
    assert (await bench.ids(version, "search_nodes", query="sliced onion"))[0] == "m0::e1"
    assert await bench.ids(version, "search_nodes", query="dog", node_types=("ocr",)) == ["m1::t0"]
    twins = await bench.call(version, "search_nodes", query="dog sleeps", node_types=("event",), top_k=2)
    assert [(hit.id, hit.score) for hit in twins.hits] == [(name, twins.hits[0].score) for name in ("m1::e0", "m2::e0")]


async def test_an_entity_that_repeats_a_listed_event_is_left_out_unless_asked_for(bench):
    base = await bench.written(events=[(0, 9, "A boxer wins the match.")], entities=[(0, "boxer"), (0, "referee")])
    version = await bench.index(base)

    for call in ({"query": "a boxer wins the match"}, {"start_sec": 0, "end_sec": 20}):
        tool = "search_nodes" if "query" in call else "search_by_time"
        assert set(await bench.ids(version, tool, **call)) == {"m0", "m0::e0", "m0::n1"}
        assert "m0::n0" in await bench.ids(version, tool, node_types=("event", "entity"), **call)


async def test_a_picture_decides_between_equal_records(bench, version):
    for colour, record in (("blue", "m1::e0"), ("cyan", "m2::e0")):
        best = (await bench.call(version, "search_nodes", query=f"{colour} dog sleeps")).hits[0]
        assert best.id == record and best.visual > 0 and best.lexical > 0


async def test_a_moment_that_no_record_describes_is_found_by_its_picture(bench, version):
    [moment] = await bench.tools.search((version,), "magenta", 1)
    result = await bench.call(
        version, "search_nodes", query="magenta", node_types=("keyframe",), weight_preset="visual"
    )

    assert (moment.type, moment.start, moment.keyframe_id) == ("keyframe", 76, moment.id)
    assert (moment.text, result.hits[0].text) == ("Found by its picture.", "")
    assert (result.hits[0].id, result.hits[0].visual) == (moment.id, pytest.approx(1))


async def test_people_get_distinct_moments_with_pictures(bench, version):
    hits = await bench.tools.search((version,), "dog", 3)
    [said] = await bench.tools.search((version,), "what is the password?", 1)

    assert sorted(int(hit.start // 15) for hit in hits) == [0, 2, 4]
    assert all(hit.keyframe_id and "dog" in hit.text for hit in hits)
    assert (said.source, said.start, said.text) == ("subtitle", 20, "The password is swordfish.")


async def test_presets_weigh_the_ranks_of_keywords_and_meaning(bench):
    # The scripted embedder knows no stems, and BM25 ignores the query's function words.
    texts = [(0, 1, "trains"), (9, 10, "where is the long slow train to town")]
    version = await bench.index(await bench.written(texts=texts))

    for preset, order, best in (
        ("balanced", ["m0::t0", "m0::t1"], 1 / 61 + 1 / 62),
        ("lexical", ["m0::t0", "m0::t1"], 3 / 61 + 1 / 62),
        ("semantic", ["m0::t1", "m0::t0"], 3 / 61 + 1 / 62),
    ):
        hits = (await bench.call(version, "search_nodes", query="where is the train", weight_preset=preset)).hits
        assert ([hit.id for hit in hits], hits[0].score) == (order, pytest.approx(best))
    with pytest.raises(InputError, match="visual"):
        await bench.call(version, "search_nodes", query="train", weight_preset="visual")


async def test_no_other_memory_moves_a_versions_scores(bench):
    base = await bench.filmed()
    version = await bench.index(base)
    before = await bench.call(version, "search_nodes", query="red dog", top_k=50)

    candidate = await bench.index(base, delta_of(base, (3, 4, "A red dog, a red dog.")))
    await bench.index(await bench.written("kennel", events=[(time, time + 1, "red dog") for time in range(50)]))

    assert await bench.call(version, "search_nodes", query="red dog", top_k=50) == before
    found = await bench.ids(candidate, "search_nodes", query="red dog", top_k=50)
    assert found[0] == "m0::d0" and found.count("m0") == 1


async def test_the_points_of_drafts_do_not_crowd_out_a_versions_own(bench):
    video = await bench.store.add_video(video_of())
    await bench.index(base_of(video, texts=[(1, 2, f"dog {number}") for number in range(300)]))
    version = await bench.index(base_of(video, texts=[(1, 2, "a large and very lazy dog")]))

    [hit] = (await bench.call(version, "search_nodes", query="dog")).hits
    assert hit.semantic > 0


async def test_a_library_is_ranked_as_one(bench, version):
    lecture = await bench.written("lecture", cues=[Cue(5, 8, "A pendulum swings."), Cue(50, 53, "Trains are heavy.")])
    versions = (version, await bench.index(lecture))

    [heard] = await bench.tools.search(versions, "pendulum", 1)
    seen, *others = await bench.tools.search(versions, "a train leaves", 5)

    assert (heard.video_id, heard.start) == (lecture.video_id, 5)
    assert (seen.text, seen.score > others[0].score) == ("A train leaves the station.", True)
    assert await bench.tools.search((), "train", 5) == ()


@pytest.mark.parametrize("records", [(), ((3, 4, "A red dog, a red dog."),)], ids=["base", "delta"])
async def test_a_later_service_searches_stored_indexes_and_reads_only_the_memories_that_it_shows(bench, records):
    base, quiet = await bench.filmed(), await bench.written("quiet", cues=[Cue(5, 8, "A pendulum swings.")])
    versions = (await bench.index(base, delta_of(base, *records) if records else None), await bench.index(quiet))
    first, read = await bench.tools.search(versions, "red dog", 2), []

    class Watched:
        def __getattr__(self, name):
            return getattr(bench.store, name)

        async def get_base(self, video_id, base_id):
            read.append(base_id)
            return await bench.store.get_base(video_id, base_id)

    assert await ToolService(Watched(), HashEmbedding(), None, None).search(versions, "red dog", 2) == first
    assert read == [base.id]


async def test_a_damaged_stored_index_is_made_again(bench, version):
    first = await bench.tools.search((version,), "dog", 2)

    class Damaged:
        def __getattr__(self, name):
            return getattr(bench.store, name)

        async def cache_get(self, video_id, key):
            return (await bench.store.cache_get(video_id, key))[:-9]

    assert await ToolService(Damaged(), HashEmbedding(), None, None).search((version,), "dog", 2) == first


async def test_a_removed_video_is_not_searched_from_a_cache(bench, version):
    [hit] = await bench.tools.search((version,), "dog", 1)
    await bench.store.delete_video(hit.video_id)

    with pytest.raises(VersionGone):
        await bench.call(version, "search_nodes", query="dog", node_types=("caption",))
    with pytest.raises(VersionGone):
        await bench.tools.search((version,), "dog", 1)


async def test_missing_vectors_are_an_error_until_they_are_made_again(tmp_path):
    embedding, memory = HashEmbedding(), Memory(base_of(video_of(), events=[(0, 5, "A dog runs.")]))

    def opened():
        store = StoreService(StoreSettings(), tmp_path)
        return Services(None, None, embedding, store, ToolService(store, embedding, None, None), None)

    services = opened()
    await services.store.add_video(video_of())
    version = await index_memory(services, memory, ttl=60)
    await services.tools.search((version.id,), "dog", 1)  # only the first search of a memory makes what it lacks
    await services.store.close()
    shutil.rmtree(tmp_path / "vectors")

    services = opened()
    with pytest.raises(BrokenIndex, match="reindex"):
        await services.tools.search((version.id,), "dog", 1)
    assert await index_memory(services, memory, ttl=60) == version
    assert (await services.tools.search((version.id,), "dog", 1))[0].semantic > 0
    await services.store.close()
