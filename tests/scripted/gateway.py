"""A real gateway on a loopback port, with scripted models, in a thread of its own."""

import asyncio
import re
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from tests.scripted.embedding import HashEmbedding
from tests.scripted.engine import ScriptedEngine, text_of
from tests.scripted.episodes import act
from tests.scripted.stack import Caller
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_wiring
from tests.scripted.writer import COLOURS, ScriptedWriter
from videoevolve.library.library import Library
from videoevolve.services.gateway.app import serve


def colour_film(path, colours=("red", "green", "blue"), seconds=30, **more):
    def draw(time):
        return np.full((96, 160, 3), COLOURS[colours[int(time // seconds)]], np.uint8)

    return make_video(path, seconds * len(colours), fps=1, draw=draw, **more)


def subtitle_file(path, text, second=41):
    path.write_text(f"1\n00:00:{second},000 --> 00:00:{second + 3},000\n{text}\n", encoding="utf-8")
    return path


def search_then_answer(prompt):
    """An agent that searches for what the question has in [brackets], and cites the first hit."""
    schema = prompt.constraint.schema
    if not any(message.role == "assistant" for message in prompt.messages):
        asked = re.findall(r"\[([^\[\]]+)\]", text_of(prompt.messages[-1:]))
        kinds = [kind for kind in ("event", "transcript") if f'"{kind}"' in schema]
        return act("search_nodes", query=asked[-1] if asked else "green", node_types=kinds)
    option = {"option": "B"} if '"option"' in schema else {}
    first = re.findall(r"^ev_\d+", text_of(prompt.messages[-1:]), re.MULTILINE)[:1]
    return act("answer", answer="There it is.", citations=first, **option)


class StallingWriter(ScriptedWriter):
    """Holds every Macro from `stall_at` seconds on until `flowing` is set."""

    def __init__(self, **options):
        super().__init__(**options)
        self.stall_at, self.flowing = 0.0, threading.Event()
        self.flowing.set()

    async def write_macro(self, video_id, window, cues, duration):
        while window.start >= self.stall_at and not self.flowing.is_set():
            await asyncio.sleep(0.01)
        return await super().write_macro(video_id, window, cues, duration)


@dataclass
class Gateway:
    url: str
    http: Caller
    writer: StallingWriter
    embedding: HashEmbedding
    engine: ScriptedEngine
    library: Library
    loop: asyncio.AbstractEventLoop

    def run(self, coroutine):
        """The result of a coroutine that uses the library, run in the server's own thread."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()


@contextmanager
def running_gateway(home, server=None, **settings):
    writer, embedding, engine = StallingWriter(), HashEmbedding(), ScriptedEngine(search_then_answer)
    settings = {"retrieval": {"policy": "agent"}, "server": {"port": 0} | (server or {})} | settings
    started = Future()

    async def main():
        async with scripted_wiring(home, writer=writer, embedding=embedding, engine=engine, **settings) as wiring:
            given, task = wiring.settings, asyncio.current_task()
            library = Library(wiring.services, given, wiring, queued=True)
            with suppress(asyncio.CancelledError):
                await serve(
                    library, given.server, given.tls, given.token, lambda url: started.set_result((url, task, library))
                )
            await library.close()

    thread = threading.Thread(target=lambda: asyncio.run(main()), daemon=True)
    thread.start()
    url, task, library = started.result(timeout=60)
    try:
        with Caller(url, settings.get("api_key", "")) as http:
            yield Gateway(url, http, writer, embedding, engine, library, task.get_loop())
    finally:
        task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
