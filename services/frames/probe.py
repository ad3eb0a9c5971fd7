"""One pass over a file's packets: its true length, what it has lost, and the index that sampling plans from."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from videoevolve.core.errors import TooLarge, UnreadableMedia
from videoevolve.core.limits import MAX_DURATION, MAX_PIXELS
from videoevolve.core.media import Gap, Media, join_gaps
from videoevolve.services.frames.container import MIME, demuxer, open_media, picture_stream, refusal, sound_stream
from videoevolve.services.frames.damage import CUT_SHORT, NO_KEYFRAME, Inspector, promised_end
from videoevolve.services.frames.index import BLOCK, HIDDEN, KEY, PACKET, UNKNOWN, Index, new_table
from videoevolve.services.frames.picture import orientation
from videoevolve.services.frames.reader import FrameReader, coding_of
from videoevolve.services.frames.source import Coding, Geometry, Probe
from videoevolve.services.frames.timeline import SECOND, may_restart, micros, packets, timed_packets

LIMIT = micros(MAX_DURATION)
PLACEHOLDER = 16
"""MPEG-4 packets of up to this many bytes are padding, though XviD and DivX mark some of them as keyframes."""


def probe(path: Path, name: str) -> tuple[Probe, Index]:
    """Inspects a file, and builds its index. The id in the result is left empty, for the caller to fill in.

    Raises UnreadableMedia or TooLarge, with `name` in the message.
    """
    _check_limits(path, name)
    with open_media(path, name) as container:
        video, audio = picture_stream(container), sound_stream(container)
        if video and not video.codec_context:
            raise UnreadableMedia(f"{name} holds video in a codec that cannot be decoded")
        if not (watched := video or audio):
            raise refusal(path, name)
        index, coding, end, gaps = _scan(container, watched, name)
        if not end:
            raise UnreadableMedia(f"{name} holds no picture or sound that can be read")
        last = index.packets[-1] if coding else None
        position = path.stat().st_size if last is None else int(last["position"] + last["size"])
        promised = promised_end(container, path, end, position)
        if promised and promised <= LIMIT:
            readable = min(end, int(index.shown["time"][-1]) + 1) if len(index.shown) else end
            lost = min([readable / SECOND, *(gap.start for gap in gaps if gap.end >= readable / SECOND)])
            gaps = [*(gap for gap in gaps if gap.start < lost), Gap(lost, promised / SECOND, CUT_SHORT)]
            end = promised
        elif 0 < (container.duration or 0) - end <= SECOND // 2 and (container.start_time or 0) == 0:
            end = container.duration or end
        mime = _mime(container, path, bool(coding))
        aspect = float(video.sample_aspect_ratio or 1) if video else 1.0
        # The display matrix reaches only a decoder that the container set up.
        decoder = video.codec_context if video else None
    geometry, width, height = Geometry(), 0, 0
    if coding:
        geometry, width, height = _first_picture(FrameReader(path, coding, index, decoder=decoder), index, aspect, name)
    media = Media("", end / SECOND, width, height, bool(audio), mime, path.stat().st_size, join_gaps(gaps))
    return Probe(media, coding, geometry), index


def _check_limits(path: Path, name: str) -> None:
    """Refuses a file that is too large or too long. It reads the headers and seeks once, so it is quick."""
    with open_media(path, name, headers_only=True) as container:
        video = picture_stream(container)
        if video and video.codec_context and video.width * video.height > MAX_PIXELS:
            raise TooLarge(f"{name} is {video.width}x{video.height}, and the limit is 8K ({MAX_PIXELS:,} pixels)")
        stream = video or sound_stream(container)
        if stream and (container.duration or 0) > LIMIT and not may_restart(container):
            origin = container.start_time or 0
            with suppress(av.FFmpegError):
                container.seek(origin + LIMIT + 60 * SECOND)
                for packet in islice(packets(container, stream), 10_000):
                    if (packet.pts or 0) * packet.time_base * SECOND - origin > LIMIT + SECOND:
                        raise _too_long(name)


def _too_long(name: str) -> TooLarge:
    return TooLarge(f"{name} is longer than the limit of {MAX_DURATION / 3600:g} hours: split it")


def _scan(
    container: InputContainer, watched: VideoStream | AudioStream, name: str
) -> tuple[Index, Coding | None, int, list[Gap]]:
    """Reads every packet.

    Returns the index, the coding (None without pictures), the end in microseconds, and the gaps.
    """
    video = watched if isinstance(watched, VideoStream) else None
    table, count = new_table(max(BLOCK, len(watched.index_entries)) if video else 0, PACKET), 0
    inspector = Inspector(container, watched)
    which = video.index if video else -1
    end, headers_change = 0, False
    for packet, start, stop in timed_packets(container, *filter(None, (video, *container.streams.audio))):
        if start > LIMIT + SECOND:
            raise _too_long(name)
        hidden = packet.is_discard
        if stop > end and not hidden:
            end = stop
        inspector.see(packet, start)
        if packet.stream_index == which:
            pts, position, key = packet.pts, packet.pos, packet.is_keyframe
            flags = KEY * key | HIDDEN * hidden
            if count == len(table):
                table, full = new_table(2 * count, PACKET), table
                table[:count] = full
                del full
            table[count] = start, UNKNOWN if pts is None else pts, position or -1, packet.size, flags
            count += 1
            headers_change |= key and packet.has_sidedata("new_extradata")
    table = table[:count]
    if not video or not count:
        return Index.of(table), None, end, inspector.gaps(end)
    if video.codec_context.name == "mpeg4":
        table["flags"][table["size"] <= PLACEHOLDER] &= ~KEY
    unstamped = table["pts"] == UNKNOWN
    coding = coding_of(container, video, headers_change, stamped=bool(unstamped.mean() < 0.6))
    if coding.stamped:
        table["flags"][unstamped] |= HIDDEN
    else:
        table["time"] = _shown_times(table["time"], video.codec_context.reorder_depth)
        table["time"] -= min(0, table["time"][0]) if container.streams.audio else table["time"][0]
    index = Index.of(table)
    if not len(index.shown):
        raise UnreadableMedia(f"{name} holds no picture that can be decoded")
    first, last = (int(time) for time in index.shown["time"][[0, -1]])
    if end <= last:
        end = last + _usual_step(index.shown["time"])
    gaps = inspector.gaps(end)
    if not table["flags"][0] & KEY and first > SECOND // 10:
        gaps.append(Gap(0.0, first / SECOND, NO_KEYFRAME))
    return index, coding, end, gaps


def _shown_times(times: NDArray[np.int64], delay: int) -> NDArray[np.int64]:
    """The pictures' times in a stream with no timestamps, where each leaves the decoder `delay` packets late."""
    times = np.sort(times)
    delay, step = min(delay, len(times) - 1), _usual_step(times)
    return np.append(times[delay:], times[-1] + step * np.arange(1, delay + 1)) - step * delay


def _usual_step(times: NDArray[np.int64]) -> int:
    return int(np.clip(np.median(np.diff(times)), 1000, 10 * SECOND)) if len(times) > 1 else SECOND // 25


def _first_picture(reader: FrameReader, index: Index, aspect: float, name: str) -> tuple[Geometry, int, int]:
    """The orientation and the displayed size, from the first picture that decodes among 12 across the file."""
    for row in np.unique(np.linspace(0, len(index.shown) - 1, 12).astype(int)):
        anchor = int(index.shown["anchor"][row])
        packet = anchor if row else int(index.shown["packet"][0])
        for _, frame in reader.decode(anchor, [packet]):
            if frame:
                geometry = Geometry(aspect, reader.aspect, *orientation(frame))
                return geometry, *geometry.displayed(frame.width, frame.height, reader.aspect)
    raise UnreadableMedia(f"{name} holds no picture that can be decoded: it is damaged, encrypted or larger than 8K")


def _mime(container: InputContainer, path: Path, has_picture: bool) -> str:
    mime = MIME.get(demuxer(container), "application/octet-stream")
    with path.open("rb") as file:
        if mime == "video/x-matroska" and b"webm" in file.read(64):
            mime = "video/webm"
    return mime if has_picture else mime.replace("video/", "audio/")
