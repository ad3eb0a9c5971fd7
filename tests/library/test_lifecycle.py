"""A stateful property test: whatever is done to a library, and wherever that is killed, nothing is lost.

The run is seeded. `TEST_LIFECYCLE_RUNS` sets how many histories it tries.
"""

import asyncio
import inspect
import os
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.scripted.gateway import colour_film
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.errors import InputError
from videoevolve.core.memory.versions import load_memory
from videoevolve.core.videos import LIBRARY
from videoevolve.library.disk import file_id
from videoevolve.library.library import Library
from videoevolve.library.streams import chunks_of

FILMS = st.integers(0, 2)
KILLS = st.none() | st.integers(0, 8) | st.integers(0, 40)
"""After how many calls to the store and the frames service the process dies, if it does."""
PLACES = st.sampled_from(
    [
        *("notes.txt", "media/loose.mp4", "media/holiday/video", "media/holiday/deep/keyframes.db"),
        *(f"media/{'b' * 32}/video", f"media/{'c' * 32}/probe.json", "media/{id}/notes.txt", "media/{id}/deep/video"),
        *("media/.incoming/mine", "media/.paths/mine", "media/.unclaimed/mine", f"media/.incoming/{'d' * 32}/a.mp4"),
        *("spool/mine/upload", "spool/tmp12345678/notes.txt", "store/prices.csv", "store/vectors/mine/a.txt"),
    ]
)


class Killed(Exception):
    pass


class Mortal:
    """A service whose calls all fail once the process that makes them has used up its `calls_left`."""

    def __init__(self, service, process):
        self._service, self._process = service, process

    def __getattr__(self, name):
        method = getattr(self._service, name)
        if not inspect.iscoroutinefunction(method):
            return method

        async def call(*arguments, **named):
            if self._process.calls_left is not None:
                if self._process.calls_left == 0:
                    raise Killed
                self._process.calls_left -= 1
            return await method(*arguments, **named)

        return call


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, films):
        super().__init__()
        self.folder, self.runner, self.stack = tempfile.TemporaryDirectory(), asyncio.Runner(), AsyncExitStack()
        self.home = Path(self.folder.name) / "home"
        self.calls_left, self.hours, self.long_edge = None, 0, 96
        self.runner.run(self._open())
        # The films lie among our own files, where a careless deletion would find them.
        self.films = [self.home / "media/films" / film.name for film in films]
        self.strangers = {path: film.read_bytes() for path, film in zip(self.films, films, strict=True)}
        self._write_strangers(self.films)
        self.ids = [file_id(film) for film in films]
        self.published, self.exports = set(), {}

    def teardown(self):
        self.runner.run(self.stack.aclose())
        self.runner.close()
        self.folder.cleanup()

    @rule(place=PLACES, film=FILMS)
    def plant(self, place, film):
        path = self.home / place.format(id=self.ids[film])
        self.strangers[path] = b"the user's"
        self._write_strangers([path])

    @rule(film=FILMS, upload=st.booleans(), kill=KILLS)
    def add(self, film, upload, kill):
        async def work():
            if not upload:
                return await self._settled(await self.library.add(self.films[film], None, "", None))
            with self.films[film].open("rb") as file:
                media = await self.library.services.frames.upload(chunks_of(file))
            await self._settled(await self.library.catalog.accept(media, "upload.mp4", None, "", None))

        if self._survives(work, kill):
            self.published.add(self.ids[film])

    @precondition(lambda self: self.published)
    @rule(film=FILMS, kill=KILLS)
    def remove(self, film, kill):
        video_id = self._one_published(film)
        self._survives(lambda: self.library.remove(video_id), kill)
        if video_id not in self.runner.run(self.store.video_ids()):
            self.published.remove(video_id)
        else:
            assert kill is not None

    @precondition(lambda self: self.published)
    @rule(film=FILMS, long_edge=st.sampled_from([48, 64, 96]), kill=KILLS)
    def rebuild(self, film, long_edge, kill):
        async def work():
            with suppress(InputError):  # an imported memory has no file to be rebuilt from
                await self._settled(await self.library.rebuild(self._one_published(film)))

        self.long_edge = long_edge
        self.runner.run(self._open())
        self._survives(work, kill)

    @precondition(lambda self: self.published)
    @rule(film=FILMS, then_remove=st.booleans())
    def export(self, film, then_remove):
        video_id = self._one_published(film)
        self.exports[video_id] = Path(self.folder.name) / f"{video_id}.zip"
        self.runner.run(self.library.export(video_id, self.exports[video_id]))
        if then_remove:
            self.remove(film, None)

    @precondition(lambda self: self.exports)
    @rule(film=FILMS, kill=KILLS)
    def import_(self, film, kill):
        video_id = sorted(self.exports)[film % len(self.exports)]
        if self._survives(lambda: self.library.import_(self.exports[video_id], True), kill):
            self.published.add(video_id)

    @rule(hours=st.sampled_from([0, 2]))
    def collect(self, hours):
        self.hours += hours
        self.runner.run(self.library.collector.round(everything=False))

    @rule()
    def collect_everything(self):
        """After this, nothing is left that no video uses."""
        self.hours += 2
        self.runner.run(self._open())
        self.runner.run(self.library.collector.round(everything=True))
        assert set(self.runner.run(self.frames.held())) <= set(self.runner.run(self.store.video_ids()))
        for video_id in self.published:
            if self.runner.run(self.library.video(video_id)).status == "ready":
                used = self.runner.run(self._keyframe_ids(video_id))
                assert self.runner.run(self.frames.holding(video_id)).keyframes == len(used)

    @invariant()
    def no_file_of_a_strangers_is_lost(self):
        assert {path: path.read_bytes() for path in self.strangers} == self.strangers

    @invariant()
    def every_published_memory_is_whole(self):
        async def check(video_id):
            await self.frames.keyframes(video_id, await self._keyframe_ids(video_id))
            assert (await self.library.search(video_id, "scene", 1)).hits

        for video_id in self.published:
            self.runner.run(check(video_id))
        checks = self.runner.run(self.library.doctor()).checks
        assert [check for check in checks if not check.ok] == []

    async def _open(self):
        """Start as a new process would."""
        await self.stack.aclose()
        self.calls_left = None
        wiring = await self.stack.enter_async_context(
            scripted_wiring(self.home, sampling={"long_edge": self.long_edge})
        )
        self.store, self.frames = wiring.store, wiring.frames
        self.store.clock = lambda: time.time() + 3600 * self.hours
        services = replace(wiring.services, store=Mortal(self.store, self), frames=Mortal(self.frames, self))
        self.library = Library(services, wiring.settings, wiring, queued=False)
        self.stack.push_async_callback(self.library.close)
        await self.library.collector.at_opening()

    def _survives(self, work, kill):
        self.calls_left = kill
        try:
            self.runner.run(work())
        except* Killed:
            survived = False
        else:
            survived = True
        if kill is not None:
            self.runner.run(self._open())
        return survived

    async def _settled(self, video):
        """Waits for the build's task, since asking how far it is would use up calls at the whim of the clock."""
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
        video = await self.library.video(video.id)
        assert video.status == "ready", video.error

    async def _keyframe_ids(self, video_id):
        video = await self.store.get_video(LIBRARY, video_id)
        memory = await load_memory(self.store, await self.store.get_version(video.published.version_id))
        return tuple({keyframe.id for macro in memory.base.macros for keyframe in macro.keyframes})

    def _one_published(self, film):
        return sorted(self.published)[film % len(self.published)]

    def _write_strangers(self, paths):
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.strangers[path])


def test_no_history_loses_a_strangers_file_or_a_published_memory(tmp_path):
    films = [colour_film(tmp_path / f"{colour}.mp4", (colour,), 6) for colour in ("red", "green", "blue")]
    limits = settings(
        max_examples=int(os.environ.get("TEST_LIFECYCLE_RUNS", "15")),
        stateful_step_count=25,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(17)(lambda: Lifecycle(films)), settings=limits)
