"""The pictures and sound of a live source, read across its segments on the source's clock. Everything here blocks."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from cachetools import LRUCache

from videoevolve.core.errors import UnreadableMedia
from videoevolve.core.media import SAMPLE_RATE, Frame, Gap, Sampling, Segment, Sound, Span, Window, join_gaps
from videoevolve.services.frames.damage import DAMAGED
from videoevolve.services.frames.decoding import Decoders
from videoevolve.services.frames.plan import cells
from videoevolve.services.frames.repeats import Look
from videoevolve.services.frames.sampling import frames_at, unmarked_windows, with_repeats_marked
from videoevolve.services.frames.segments import SegmentFolders
from videoevolve.services.frames.sound import stretches
from videoevolve.services.frames.timeline import SECOND

EARLIER_LOOKS = 10
"""How many earlier samples new ones are compared with. It takes this many to recognise a ticking clock."""
KEPT_SOURCES = 64


class SegmentReader:
    def __init__(self, segments: SegmentFolders, decoders: Decoders) -> None:
        self._segments, self._decoders = segments, decoders
        self._earlier: LRUCache[str, tuple[float, list[Look]]] = LRUCache(KEPT_SOURCES)
        """For each source, the end of the last window and the looks of the latest samples."""
        self._lock = threading.Lock()

    def window(self, video_id: str, sampling: Sampling, span: Span) -> Window:
        """Where it follows straight on from the last window, its first frame may be a repeat of that one's."""
        frames: list[Frame] = []
        looks: list[Look] = []
        gaps: list[Gap] = []
        planned = _cells_by_segment(self._segments.placed(video_id, span), span, sampling.interval)
        for segment, own in groupby(planned, lambda pair: pair[0]):
            local = [_moved(cell, -segment.start) for _, cell in own]
            try:
                source = self._segments.open(video_id, segment).source
            except UnreadableMedia:
                gaps.append(Gap(max(span.start, segment.start), min(span.end, segment.end), DAMAGED))
                continue
            for window, its_looks in unmarked_windows(self._decoders, source, sampling, local):
                frames += [_at(frame, segment) for frame in window.frames]
                looks += its_looks
                gaps += [Gap(gap.start + segment.start, gap.end + segment.start, gap.reason) for gap in window.gaps]
        window = Window(span.start, span.end, tuple(frames), join_gaps(gaps), sampling.interval)
        return with_repeats_marked(window, looks, self._looks_before(video_id, span, looks))

    def frames_at(
        self, video_id: str, times: Sequence[float], span: Span, long_edge: int, slack: float
    ) -> tuple[Frame, ...]:
        """A time at which nothing was recorded has no frame."""
        wanted: dict[Segment, list[float]] = {}
        for time in sorted(min(max(time, span.start), span.end) for time in times):
            for segment in self._segments.between(video_id, Span(time, time)):
                if time <= segment.end:
                    wanted.setdefault(segment, []).append(time - segment.start)
        found = []
        for segment, local in wanted.items():
            source, inside = self._segments.open(video_id, segment).source, _moved(span, -segment.start)
            found += [
                _at(frame, segment) for frame in frames_at(self._decoders, source, local, inside, long_edge, slack)
            ]
        return tuple(found)

    def sound(self, video_id: str, start: float, language: str) -> Iterator[Sound]:
        """Each segment's sound is cut to the segment's length, so that neighbours join without a seam."""
        for segment in self._segments.placed(video_id, Span(start, float("inf"))):
            source = self._segments.open(video_id, segment).source
            local = max(0.0, start - segment.start)
            for sound in stretches(source.path, local, language) if source.probe.media.has_sound else ():
                end = min(segment.start + sound.end, segment.end)
                if (samples := round((end - segment.start - sound.start) * SAMPLE_RATE)) > 0:
                    yield Sound(segment.start + sound.start, end, sound.pcm[: 2 * samples])

    def _looks_before(self, video_id: str, span: Span, looks: list[Look]) -> list[Look]:
        with self._lock:
            end, earlier = self._earlier.get(video_id, (0.0, []))
            if end != span.start or len({look.detail.shape for look in (*earlier, *looks)}) > 1:
                earlier = []
            self._earlier[video_id] = span.end, [*earlier, *looks][-EARLIER_LOOKS:]
        return earlier


def _cells_by_segment(segments: Sequence[Segment], span: Span, interval: float) -> Iterator[tuple[Segment, Span]]:
    """Each sampling cell with the segment to take its frame from: one that starts in it, as that is a keyframe."""
    for number, (first, last) in enumerate(cells(span, interval)):
        start, end = first / SECOND, last / SECOND
        inside = [each for each in segments if each.start < end and each.end > start]
        is_sliver = number > 0 and end - start < interval / 2
        if inside and not is_sliver:
            segment = next((each for each in inside if each.start >= start), inside[0])
            yield segment, Span(max(start, segment.start), min(end, segment.end))


def _moved(span: Span, seconds: float) -> Span:
    return Span(span.start + seconds, span.end + seconds)


def _at(frame: Frame, segment: Segment) -> Frame:
    return replace(frame, time=round(segment.start + frame.time, 6))
