"""Samples a video: plans which pictures to take, decodes them, and returns them as JPEG frames. All calls block."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, tee
from typing import NamedTuple

from videoevolve.core.codec import content_id
from videoevolve.core.media import Frame, Gap, Sampling, Span, Window, join_gaps
from videoevolve.services.frames.damage import DAMAGED
from videoevolve.services.frames.decoding import Decoders
from videoevolve.services.frames.picture import Picture, to_jpeg
from videoevolve.services.frames.plan import Shot, sample_shots, shots_at
from videoevolve.services.frames.repeats import Look, mark_repeats
from videoevolve.services.frames.source import Source
from videoevolve.services.frames.timeline import SECOND


class Encoded(NamedTuple):
    """A decoded picture as a JPEG, with its `look` if it is to be checked for being a repeat."""

    width: int
    height: int
    jpeg: bytes
    look: Look | None


def windows(decoders: Decoders, source: Source, sampling: Sampling, spans: Sequence[Span]) -> Iterator[Window]:
    """A window for each span, with a frame for each sampling interval, and a gap wherever none could be decoded."""
    for window, looks in unmarked_windows(decoders, source, sampling, spans):
        yield with_repeats_marked(window, looks)


def with_repeats_marked(window: Window, looks: Sequence[Look], earlier: Sequence[Look] = ()) -> Window:
    """`looks` are those of the window's frames, and `earlier` those of the samples just before it."""
    if not looks:
        return window
    marked = zip(window.frames, mark_repeats([*earlier, *looks])[len(earlier) :], strict=True)
    return replace(window, frames=tuple(replace(frame, repeat=mark.repeat, ticks=mark.ticks) for frame, mark in marked))


def unmarked_windows(
    decoders: Decoders, source: Source, sampling: Sampling, spans: Sequence[Span]
) -> Iterator[tuple[Window, list[Look]]]:
    """Each window with the looks of its frames. There are none where repeats are not to be skipped."""
    media = source.probe.media

    def plan(span: Span) -> list[Shot]:
        inside = Span(max(0.0, span.start), min(span.end, media.duration))
        return sample_shots(source.index, media.gaps, inside, sampling) if source.probe.coding else []

    plans, ahead = tee(map(plan, spans))  # the decoders work through their copy a little ahead of the loop below
    pictures = decoders.pictures(
        source, chain.from_iterable(ahead), sampling.long_edge, lambda picture: _encode(picture, sampling.skip_repeats)
    )
    for span, shots in zip(spans, plans, strict=True):
        frames, looks, gaps = [], [], list(media.gaps)
        for shot, picture in zip(shots, pictures, strict=False):
            if picture is None:
                start = span.start + (shot.time / SECOND - span.start) // sampling.interval * sampling.interval
                gaps.append(Gap(start, start + sampling.interval, DAMAGED))
                continue
            frames.append(_frame(media.id, shot, picture))
            looks += [picture.look] if picture.look else []
        clipped = (Gap(max(gap.start, span.start), min(gap.end, span.end), gap.reason) for gap in gaps)
        source.index.release()
        lost = join_gaps(gap for gap in clipped if gap.start < gap.end)
        yield Window(span.start, span.end, tuple(frames), lost, sampling.interval), looks


def frames_at(
    decoders: Decoders, source: Source, times: Sequence[float], span: Span, long_edge: int, slack: float = 0.0
) -> tuple[Frame, ...]:
    """The frames on screen at these times, inside `span`. With `slack`, a cheaper frame that near may stand in."""
    media = source.probe.media
    inside = Span(max(0.0, span.start), min(span.end, media.duration))
    if not source.probe.coding or inside.start > inside.end:
        return ()
    shots = shots_at(source.index, media.gaps, times, inside, slack)
    pictures = decoders.pictures(source, shots, long_edge, _encode)
    return tuple(_frame(media.id, shot, picture) for shot, picture in zip(shots, pictures, strict=True) if picture)


def _encode(picture: Picture, compare: bool = False) -> Encoded:
    return Encoded(picture.shape[1], picture.shape[0], to_jpeg(picture), Look.of(picture) if compare else None)


def _frame(video_id: str, shot: Shot, picture: Encoded) -> Frame:
    width, height, jpeg, _ = picture
    return Frame(content_id(video_id, shot.time, width, height)[:16], shot.time / SECOND, width, height, jpeg)
