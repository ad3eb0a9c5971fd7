import re
from dataclasses import replace

import pytest

from tests.scripted.memories import delta_of
from videoevolve.core.errors import InputError, VersionGone
from videoevolve.core.retrieval.evidence import HIT_CHARS, MAX_MACRO_IDS, MAX_RECORDS


async def test_the_hierarchy_leads_from_a_super_to_its_records(bench, version):
    overview = await bench.tools.overview(version)
    assert overview.node_types == ("macro", "event", "entity", "ocr", "transcript", "keyframe")
    assert (overview.root.macro_count, overview.can_revisit) == (3, True)

    assert await bench.ids(version, "get_macro_events") == ["m0", "m1", "m2"]
    assert await bench.ids(version, "get_macro_events", super_id=overview.supers[0].id) == ["m0", "m1", "m2"]
    assert await bench.ids(version, "get_macro_events", macro_ids=("m2", "m0", "m2")) == ["m2", "m0"]
    records = (await bench.call(version, "get_subgraph", macro_id="m1")).hits
    assert [(hit.id, hit.type, hit.source, hit.start, hit.end) for hit in records] == [
        ("m1::e0", "event", "description", 30, 45),
        ("m1::n0", "entity", "description", 30, 60),
        ("m1::e1", "event", "description", 45, 60),
        ("m1::t0", "ocr", "screen_text", 46, 50),
    ]


async def test_search_by_time_lists_what_overlaps_and_not_what_touches(bench, version):
    found = await bench.ids(version, "search_by_time", start_sec=18, end_sec=30)
    assert found == ["m0", "m0::e1", "caption::c3", "transcript::0", "caption::c4"]
    assert await bench.ids(version, "search_by_time", start_sec=0, end_sec=999, node_types=("ocr",)) == ["m1::t0"]


async def test_a_delta_shows_at_every_level_of_its_own_version_only(bench):
    base = await bench.filmed()
    plain, enhanced = await bench.index(base), await bench.index(base, delta_of(base, (33, 34, "A parrot lands.")))

    assert "A parrot lands." in (await bench.tools.overview(enhanced)).supers[0].description
    assert "[m1::d0 33-34 s] A parrot lands." in (await bench.call(enhanced, "get_macro_events")).hits[1].text
    [record] = [hit for hit in (await bench.call(enhanced, "get_subgraph", macro_id="m1")).hits if hit.layer == "delta"]
    assert (record.id, record.type) == ("m1::d0", "event")
    assert (await bench.ids(enhanced, "search_by_time", start_sec=33, end_sec=35)).count("m1") == 1
    assert "parrot" not in repr((await bench.tools.overview(plain), await bench.call(plain, "get_macro_events")))


async def test_a_long_text_is_cut_in_lists_and_read_in_pages(bench):
    text = " ".join(f"word{number}" for number in range(300))
    version = await bench.index(await bench.written(texts=[(1, 2, text)]))
    listed = await bench.call(version, "get_subgraph", macro_id="m0")
    assert len(listed.hits[0].text) == HIT_CHARS and "read_document" in listed.note

    pages, offset = [], 0
    while offset is not None:
        page = await bench.call(version, "read_document", doc_ids=("m0::t0",), offset=offset, limit=1000)
        pages.append(page.hits[0].text)
        offset = int(found[1]) if (found := re.search(r"offset (\d+)", page.note)) else None
    assert len(pages) == 3 and "".join(pages).startswith(text)


async def test_long_lists_are_bounded_and_say_how_to_go_on(bench):
    events = [(time, time + 5, f"Step {time}") for time in range(0, 3000, 10)]
    crowd = [(3000, f"person {number}") for number in range(70)]
    version = await bench.index(await bench.written(duration=3030, events=events, entities=crowd))

    macros = await bench.call(version, "get_macro_events")
    assert len(macros.hits) == MAX_MACRO_IDS and "m60 to m100" in macros.note
    crowded = await bench.call(version, "get_subgraph", macro_id="m100")
    assert len(crowded.hits) == MAX_RECORDS and "read_document of m100" in crowded.note
    assert "person 69" in (await bench.call(version, "read_document", doc_ids=("m100",), limit=4000)).hits[0].text
    seen, start = set(), 0.0
    while start is not None:
        page = await bench.call(version, "search_by_time", start_sec=start, end_sec=3000)
        assert len(page.hits) <= MAX_RECORDS
        seen |= {hit.text for hit in page.hits if hit.type == "event"}
        start = float(found[1]) if (found := re.search(r"stops at ([\d.]+) s", page.note)) else None
    assert seen == {text for *_, text in events}


async def test_subtitles_are_out_of_reach_unless_the_recipe_allows(bench):
    version = await bench.index(await bench.filmed(searchable=False))
    results = [
        await bench.tools.overview(version),
        await bench.tools.search((version,), "password swordfish", 100),
        await bench.call(version, "search_nodes", query="password swordfish", top_k=50),
        await bench.call(version, "search_nodes", query="password", node_types=("transcript", "caption")),
        await bench.call(version, "search_by_time", start_sec=18, end_sec=24),
        await bench.call(version, "get_subgraph", macro_id="m0"),
        await bench.call(version, "read_document", doc_ids=("m0", "caption::c3")),
        await bench.call(version, "get_keyframes", doc_ids=("caption::c3",)),
    ]
    assert "swordfish" in results[2].absent_words  # which only repeats the query
    results[2] = replace(results[2], absent_words=())
    assert "swordfish" not in repr(results)
    with pytest.raises(InputError):
        await bench.call(version, "read_document", doc_ids=("transcript::0",))


async def test_a_bad_argument_gets_feedback(bench, version):
    for tool, arguments, feedback in [
        ("get_macro_events", {"super_id": "s0", "macro_ids": ("m0",)}, "not both"),
        ("get_macro_events", {"super_id": "s9"}, "no Super 's9'"),
        ("get_subgraph", {"macro_id": "m0::e0"}, "from m0 to m2"),
        ("get_subgraph", {}, "no Macro"),
        ("search_nodes", {"query": " "}, "empty"),
        ("search_nodes", {"query": "x" * 4001}, "longer"),
        ("search_nodes", {"query": "dog", "top_k": 0}, "from 1 to 50"),
        ("search_nodes", {"query": "dog", "node_types": ("frame",)}, "node_types"),
        ("search_by_time", {"start_sec": 5, "end_sec": 5}, "less than"),
        ("search_by_time", {"start_sec": 91, "end_sec": 95}, "0 to 90"),
        ("search_by_time", {"start_sec": 0, "end_sec": float("nan")}, "both"),
        ("get_keyframes", {}, "doc_ids"),
        ("get_keyframes", {"doc_ids": ("m0",), "start_sec": 1}, "both"),
        ("get_keyframes", {"doc_ids": ("m0",), "max_images": 17}, "from 1 to 16"),
        ("read_document", {}, "1 to 8"),
        ("read_document", {"doc_ids": ("m7",)}, "no document 'm7'"),
        ("read_document", {"doc_ids": ("m0",), "offset": -1}, "offset"),
        ("view_video", {"start_sec": 5, "end_sec": 4}, "at most"),
        ("view_video", {"start_sec": 0, "end_sec": 9, "frames": 17}, "from 1 to 16"),
    ]:
        with pytest.raises(InputError, match=feedback):
            await bench.call(version, tool, **arguments)


async def test_nothing_of_a_removed_video_is_served_from_the_cache(bench, version):
    [hit] = await bench.tools.search((version,), "dog", 1)
    await bench.store.delete_video(hit.video_id)

    for call in (
        bench.tools.overview(version),
        bench.call(version, "get_macro_events"),
        bench.tools.search((version,), "dog", 1),
    ):
        with pytest.raises(VersionGone):
            await call
