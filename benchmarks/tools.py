"""Each text tool on a 10-hour memory in a library of 200 videos, against itself on one 1-hour memory.

The caller, the tools service and the store are three processes on gRPC. Vectors are random, with the default
models' widths, so embedding the query costs next to nothing. No keyframe repeats another, which is the worst case.
"""

import asyncio
import multiprocessing
import random
import statistics
import tempfile
import time
import zlib
from contextlib import AsyncExitStack, closing
from itertools import accumulate
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, ratios
from tests.scripted.memories import video_of
from tests.scripted.remote import connected, rpc_settings
from videoevolve.core.codec import content_id
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.media import Cue, Frame, Sampling, Transcript
from videoevolve.core.memory.hierarchy import assemble, macro_spans, make_macro
from videoevolve.core.memory.records import Entity, Event, Keyframe, Notes, OCRText, Recipe
from videoevolve.core.memory.versions import Embedders, Memory
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.rpc.server import serving
from videoevolve.services.store.service import StoreService
from videoevolve.services.tools.service import ToolService
from videoevolve.settings import StoreSettings

HOUR = 3600
LIBRARIES = {"large": [10 * HOUR] + [HOUR // 4] * 199, "small": [HOUR]}
WIDTHS = {"text": 384, "image": 768}
TEXT_TYPES = ("macro", "event", "entity", "ocr", "transcript")
ROUNDS, CALLS = 5, 40
WORDS = [f"word{number}" for number in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


class RandomModels:
    """Stands in for the embedding service, and for the stored pictures that it would be shown."""

    async def describe(self):
        return Embedders("text", "image")

    async def embed_documents(self, model, inputs):
        generator = np.random.default_rng(zlib.crc32(repr(inputs[0]).encode()))
        vectors = generator.standard_normal((len(inputs), WIDTHS[model]), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    embed_queries = embed_captions = embed_images = embed_documents

    async def keyframes(self, video_id, ids):
        return tuple(Frame(name, 0, 1, 1, (video_id + name).encode()) for name in ids)


def words(count):
    return " ".join(random.choices(WORDS, cum_weights=ZIPF, k=count))


def memory_of(video):
    """A Macro has 4 Events, 6 Entities, 2 OCR records, 3 passages of speech and 15 keyframes."""
    macros, cues = [], []
    for span in macro_spans(video.media.duration):
        at = span.start
        notes = Notes(
            words(5),
            words(40),
            events=tuple(Event(f"e{i}", words(15), at + 7.5 * i, at + 7.5 * (i + 1)) for i in range(4)),
            entities=tuple(Entity(f"n{i}", words(3), time=at + 5 * i) for i in range(6)),
            texts=tuple(OCRText(f"t{i}", words(6), at + 15 * i, at + 15 * i + 6) for i in range(2)),
        )
        macros.append(make_macro(span, notes, tuple(Keyframe(f"k{at + i}", at + i) for i in range(0, 30, 2))))
        cues += [Cue(at + i, at + i + 9, words(25)) for i in range(0, 30, 10)]
    transcript = Transcript(tuple(cues), "speech")
    return Memory(assemble(content_id(video.id), video.media, Recipe(Sampling(), "random"), transcript, macros))


def calls(duration):
    macro, start = random.randrange(duration // 30), random.uniform(0, duration - 60)
    return {
        "get_macro_events": ToolCall("get_macro_events", super_id=f"s{macro // 6}"),
        "get_subgraph": ToolCall("get_subgraph", macro_id=f"m{macro}"),
        "search_by_time": ToolCall("search_by_time", start_sec=start, end_sec=start + 60),
        "read_document": ToolCall("read_document", doc_ids=(f"m{macro}", f"m{macro}::e1")),
        "search_nodes, records only": ToolCall("search_nodes", query=words(6), node_types=TEXT_TYPES),
        "search_nodes, three types": ToolCall("search_nodes", query=words(6), node_types=("event", "ocr", "keyframe")),
        "search_nodes, with keyframes": ToolCall("search_nodes", query=words(6)),
    }


async def host_store(pipe, folder, durations):
    random.seed(len(durations))
    store, models, versions = StoreService(StoreSettings(), folder), RandomModels(), []
    for number, duration in enumerate(durations):
        memory = memory_of(await store.add_video(video_of(str(number), duration)))
        version = await index_memory(Services(models, None, models, store, None, None), memory, ttl=HOUR)
        versions.append(version.id)
    async with serving("store", store, rpc_settings()) as address:
        pipe.send((address, tuple(versions)))
        await asyncio.Event().wait()


async def host_tools(pipe, store_address):
    async with connected("store", store_address) as store:
        tools = ToolService(store, RandomModels(), None, None)
        async with serving("tools", tools, rpc_settings()) as address:
            pipe.send(address)
            await asyncio.Event().wait()


def run(host, *arguments):
    asyncio.run(host(*arguments))


def start(stack, host, *arguments):
    """Run a host in a process of its own, and return what it reports once it is listening."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=run, args=(host, theirs, *arguments))
    with closing(theirs):
        process.start()
    stack.callback(process.join)
    stack.callback(process.kill)
    return ours.recv()


async def milliseconds(call):
    started = time.perf_counter()
    found = await call
    assert getattr(found, "hits", found)
    return 1000 * (time.perf_counter() - started)


async def compare():
    async with AsyncExitStack() as stack:
        folder, served, stores = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}, {}
        for size, durations in LIBRARIES.items():
            stores[size], versions = start(stack, host_store, folder / size, durations)
            tools = await stack.enter_async_context(connected("tools", start(stack, host_tools, stores[size])))
            served[size] = tools, versions

        tools, versions = served["large"]
        first = await milliseconds(tools.search(versions[:1], words(6), 10))
        library = [await milliseconds(tools.search(versions, words(6), 10)) for _ in range(8)]
        medians = {name: {size: [] for size in served} for name in calls(HOUR)}
        for _ in range(ROUNDS):
            for name, by_size in medians.items():
                for size, (tools, versions) in served.items():
                    made = (calls(LIBRARIES[size][0])[name] for _ in range(CALLS))
                    times = [await milliseconds(tools.call(versions[0], call, 0)) for call in made]
                    by_size[size].append(statistics.median(times))

        again = []
        for searched in (served["large"][1][:1], served["large"][1]):
            async with connected("tools", start(stack, host_tools, stores["large"])) as tools:
                again.append(await milliseconds(tools.search(searched, words(6), 10)))

    rows = []
    for name, by_size in medians.items():
        rows.append(Row(f"{name} on 10 hours among 200 videos", by_size["large"], "ms"))
        rows.append(Row(f"{name}, against 1 hour alone", ratios(by_size["large"], by_size["small"])))
    return [
        *rows,
        Row("The first search of the 10-hour memory", [first / 1000], "s"),
        Row("The first in a later process", [again[0] / 1000], "s", note=f"of the library: {again[1] / 1000:.1f} s"),
        Row(
            "`search` of the whole library (60 hours)", library[1:], "ms", note=f"the first: {library[0] / 1000:.1f} s"
        ),
    ]


def measure() -> list[Row]:
    random.seed(0)
    return asyncio.run(compare())
