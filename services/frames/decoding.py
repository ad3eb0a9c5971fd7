"""Decodes a stream of shots on every core: each keyframe interval is a job for a decoder of its own."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
from av.video.reformatter import VideoReformatter

from videoevolve.core.concurrency import usable_cores
from videoevolve.services.frames.picture import Picture, render
from videoevolve.services.frames.plan import Shot
from videoevolve.services.frames.reader import FrameReader
from videoevolve.services.frames.source import Source

T = TypeVar("T")

BATCH = 16
"""How many pictures a job hands over at a time, so that even a video with one keyframe is streamed."""
AHEAD = 32
"""How many pictures each core may decode ahead of the caller.

Pictures are counted and not jobs, since a few short jobs would leave a core idle behind a long one.
"""
HUGE = 4096 * 2304
"""Above this many pixels a decoder takes hundreds of megabytes, so one runs at a time and none is kept."""


class Decoders:
    """A pool of decoding threads, and of open readers that later jobs reuse."""

    def __init__(self) -> None:
        cores = usable_cores()
        self._cores = min(cores, 8)
        self._pool = ThreadPoolExecutor(self._cores, "decode")
        self._idle: deque[tuple[Source, int, FrameReader, VideoReformatter]] = deque(maxlen=2 * self._cores)
        self._lock = threading.Lock()

    def pictures(
        self, source: Source, shots: Iterable[Shot], long_edge: int, finish: Callable[[Picture], T]
    ) -> Iterator[T | None]:
        """Yields `finish(picture)` for each shot, in order, or None where it cannot be decoded."""
        runs, room = _runs(shots), 1 if _huge(source) else AHEAD * self._cores
        opening = _first(runs, room)
        # A job for each core is faster than a decoder with several threads, but only if there are enough jobs.
        threads = self._cores if len(opening) < 2 * self._cores else 1

        def start(run: list[Shot]) -> tuple[Iterator[T | None], Future[list[T | None]], int]:
            return *self._start(self._job(source, run, threads, long_edge, finish)), _held(run)

        room -= sum(map(_held, opening))
        order = list(enumerate(opening))
        if room > 0:  # these are all the jobs, so the longest start first, and no core is left to finish one alone
            order.sort(key=lambda pair: pair[1][0].anchor - pair[1][-1].packet)
        ahead = deque(started for _, started in sorted((place, start(run)) for place, run in order))
        try:
            while ahead:
                job, future, held = ahead.popleft()
                batch = future.result()
                if len(batch) == BATCH:
                    ahead.appendleft((*self._start(job), held))
                else:
                    more = _first(runs, room + held)
                    room += held - sum(map(_held, more))
                    ahead.extend(map(start, more))
                yield from batch
        finally:
            for _, future, _ in ahead:
                future.cancel()

    def forget(self, video_id: str) -> None:
        """Close the video's file, so that deleting it frees the disk."""
        with self._lock:
            for entry in [entry for entry in self._idle if video_id in _names(entry[0])]:
                self._idle.remove(entry)

    def _start(self, job: Iterator[T]) -> tuple[Iterator[T], Future[list[T]]]:
        """Has a thread decode the job's next batch. Returns the job and that batch's future."""
        return job, self._pool.submit(lambda: list(islice(job, BATCH)))

    def _job(
        self, source: Source, run: list[Shot], threads: int, long_edge: int, finish: Callable[[Picture], T]
    ) -> Iterator[T | None]:
        """Decodes one run of shots as it is iterated over, and then leaves its reader for reuse."""
        reader, scaler = self._borrow(source, threads)
        uses: dict[int, int] = {}
        for shot in run:
            uses[shot.packet] = uses.get(shot.packet, 0) + 1
        for packet, frame in reader.decode(run[0].anchor, list(uses)):
            done = finish(render(frame, source.probe.geometry, reader.aspect, long_edge, scaler)) if frame else None
            yield from [done] * uses[packet]
        if not _huge(source):
            with self._lock:
                self._idle.append((source, threads, reader, scaler))

    def _borrow(self, source: Source, threads: int) -> tuple[FrameReader, VideoReformatter]:
        with self._lock:
            for entry in self._idle:
                if entry[:2] == (source, threads):
                    self._idle.remove(entry)
                    return entry[2:]
        assert source.probe.coding
        return FrameReader(source.path, source.probe.coding, source.index, threads), VideoReformatter()


def _names(source: Source) -> tuple[str, ...]:
    """A file's id, and the folders that it lies in. A segment lies in its video's."""
    return source.probe.media.id, *source.path.parts


def _huge(source: Source) -> bool:
    return source.probe.media.width * source.probe.media.height > HUGE


def _held(run: list[Shot]) -> int:
    """How many of a run's pictures are in memory at once."""
    return min(len(run), BATCH)


def _first(runs: Iterator[list[Shot]], room: int) -> list[list[Shot]]:
    """The next runs, until they fill room for that many pictures."""
    taken = []
    while room > 0 and (run := next(runs, None)):
        taken.append(run)
        room -= _held(run)
    return taken


def _runs(shots: Iterable[Shot]) -> Iterator[list[Shot]]:
    """Groups the shots into runs, each of which one pass from a keyframe decodes."""
    run: list[Shot] = []
    for shot in shots:
        if run and (shot.anchor != run[-1].anchor or shot.time < run[-1].time):
            yield run
            run = []
        run.append(shot)
    if run:
        yield run
