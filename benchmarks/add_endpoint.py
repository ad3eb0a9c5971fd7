"""`add` of an hour of slides against a scripted server with a fixed latency and 16 slots.

The bound is the larger of decoding alone and the server's own time: its rounds of 16 calls. The endpoint profile
also runs OCR and two embedders on this machine, so it is timed both with them and without.
"""

import asyncio
import math
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Row
from benchmarks.lecture import lecture
from tests.scripted.embedding import HashEmbedding
from tests.scripted.server import ScriptedServer, parts
from videoevolve.core.media import Sampling
from videoevolve.core.memory.hierarchy import macro_spans
from videoevolve.core.videos import LIBRARY, Job
from videoevolve.library.ingest import Ingest
from videoevolve.services.frames.service import FrameService
from videoevolve.settings import load_settings
from videoevolve.wiring import wire

HOUR, SLOTS, LATENCY = 3600, 16, 5.0
NAME = "`add`, endpoint"


def measure() -> list[Row]:
    path = lecture(HOUR, speaker=False)
    decoding, sampled = asyncio.run(_decode(path))
    rows = []
    for local_models, label in ((False, "no local models"), (True, "with OCR and embedders")):
        with ScriptedServer(latency=LATENCY, slots=SLOTS) as server:
            seconds = asyncio.run(_add(path, server.url, local_models))
        serving = math.ceil(len(server.chats) / SLOTS) * LATENCY
        note = f"{seconds:.0f} s; server {serving:.0f} s at {LATENCY:g} s a call, decoding {decoding:.0f} s"
        rows.append(Row(f"{NAME}, {label}: over the bound", [seconds / max(serving, decoding)], note=note))
    sent = sum(len(parts(body, "image_url")) for body in server.chats)
    return [
        *rows,
        Row(f"{NAME}: calls", [len(server.chats)], "an hour"),
        Row(f"{NAME}: frames sent from slides", [sent / sampled], "of those sampled"),
    ]


async def _decode(path: Path) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        frames, started = FrameService(Path(folder)), time.perf_counter()
        media = await frames.link(path)
        counts = [len(window.frames) async for window in frames.sample(media.id, Sampling(), macro_spans(HOUR))]
        return time.perf_counter() - started, sum(counts)


async def _add(path: Path, url: str, local_models: bool) -> float:
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(home=Path(home), model="scripted", model_url=url, writer={"ocr": local_models})
        async with wire(settings) as wiring:
            if not local_models:
                wiring.embedding = HashEmbedding(image="")
            ingest, started = Ingest(wiring.services, settings), time.perf_counter()
            video = await ingest.register(await wiring.frames.link(path), path.name, LIBRARY)
            await ingest.run(Job("benchmark", video.id))
            return time.perf_counter() - started
