"""Reads the subtitle tracks inside a video. Tracks of bitmaps hold no text, and are ignored."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
from av.container import InputContainer
from av.stream import Disposition, Stream

from videoevolve.core.errors import InputError
from videoevolve.core.languages import language_code, preference
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.text import decode_text
from videoevolve.services.frames.container import demux_only, open_media, track_rank
from videoevolve.services.frames.subtitles.asides import with_asides_marked
from videoevolve.services.frames.subtitles.captions import closed_captions
from videoevolve.services.frames.subtitles.cues import USUAL_LENGTH, inside_video, tidy, voiced_cues
from videoevolve.services.frames.subtitles.formats import ass_text
from videoevolve.services.frames.subtitles.ttml import ttml_cues
from videoevolve.services.frames.timeline import SECOND, timed_packets

TEXT_CODECS = ("srt", "subrip", "text", "webvtt", "ass", "ssa", "mov_text")
FORCED_TITLE = re.compile(r"(?<!non-)\bforced\b|^signs\b", re.IGNORECASE)
"""Words in a track's title that say it holds only a few lines, or translates signs. It may have no such flag."""
UNKNOWN = "unknown"
"""Stands for a codec that FFmpeg cannot decode, whose packets are then looked at directly.

That covers TTML and WebVTT in MP4, and Matroska's own WebVTT.
"""


def read_track(path: Path, language: str, duration: float) -> Transcript:
    """The best subtitle track that has cues. One in another language than that asked for is never taken.

    If all tracks are in other languages, the result is empty so that speech is recognised instead; if the sound is in
    another language too, that is an error. A forced track, or one of telemetry, is taken only where no track holds the
    speech, and its cues are marked as asides.
    """
    with open_media(path, headers_only=True) as container:
        tracks = [stream for stream in container.streams if _codec(stream) in (*TEXT_CODECS, UNKNOWN)]
        tracks.sort(key=lambda stream: track_rank(stream, language), reverse=True)
        choices = [(stream.index, stream.language or "", _is_forced(stream)) for stream in tracks]
        spoken = [stream.language or "" for stream in container.streams.audio]
    fitting = [(index, label, forced) for index, label, forced in choices if preference(label, language)]
    if choices and not fitting:
        held = ", ".join(dict.fromkeys(language_code(label) for _, label, _ in choices))
        problem = f"video has no subtitles in {language!r}, only in {held}"
        if not any(preference(label, language) for label in spoken):
            raise InputError(f"the {problem}, and no sound in it either")
        return Transcript(notices=(f"The {problem}, so its speech is used",))
    asides = []
    for index, label, forced in fitting:
        with open_media(path) as container:
            cues = tidy(_cues(container, container.streams[index]))
        track = with_asides_marked(inside_video(cues, duration), forced=forced)
        if track.cues and all(cue.source != "aside" for cue in track.cues):
            return replace(track, language=language_code(label))
        asides += [track] if track.cues else []
    captions = inside_video(tidy(closed_captions(path)), duration)
    return captions if captions.cues else next(iter(asides), Transcript())


def _is_forced(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.forced or FORCED_TITLE.search(stream.metadata.get("title", "")))


def _codec(stream: Stream) -> str:
    if stream.type == "subtitle" and stream.codec_context:
        return stream.codec_context.name
    return UNKNOWN if stream.type in ("subtitle", "data") and "mpeg" not in stream.container.format.name else ""


def _cues(container: InputContainer, stream: Stream) -> Iterator[Cue]:
    demux_only(container, stream)
    codec = _codec(stream)
    times, payloads = [], []
    for packet, start, end in timed_packets(container, stream):
        data = bytes(packet)
        if codec == "mov_text":
            data = data[2 : 2 + int.from_bytes(data[:2])]
        elif codec == UNKNOWN and data[4:8] in (b"vttc", b"vtte", b"vtta"):
            data = b"\n".join(_web_payloads(data))
        elif codec == UNKNOWN and re.search(rb"<(\w+:)?tt[\s>]", data[:1000]):
            with suppress(ValueError):
                yield from ttml_cues(decode_text(data))
            continue
        elif codec == UNKNOWN and (stream.type == "data" or re.search(rb"[\x00-\x08]", data)):
            return
        times.append((start / SECOND, end / SECOND if end > start else start / SECOND + USUAL_LENGTH))
        payloads.append(data.replace(b"\0", b""))
    # All cues are decoded together, because one is too short to tell its encoding by.
    texts = decode_text(b"\n\n".join(re.sub(rb"\n+", b"\n", data).strip(b"\n") or b" " for data in payloads))
    for (first, last), text in zip(times, texts.split("\n\n"), strict=False):
        if codec in ("ass", "ssa"):
            fields = text.split(",", 8)  # order, layer, style, name, three margins, effect, text
            yield Cue(first, last, ass_text(fields[-1]), fields[3] if len(fields) == 9 else "")
        else:
            yield from voiced_cues(first, last, text)


def _web_payloads(data: bytes) -> Iterator[bytes]:
    """The text of each WebVTT cue in an MP4 packet."""
    for box in re.finditer(rb"(?s)(\0\0..)payl", data):
        yield data[box.end() : box.start() + int.from_bytes(box[1])]
