"""Opens a user's file so that FFmpeg reads that file and no other, and chooses among its streams."""

import re
from pathlib import Path

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from videoevolve.core.errors import UnreadableMedia
from videoevolve.core.languages import preference
from videoevolve.core.limits import MAX_PIXELS

MIME = {
    "mov": "video/mp4", "matroska": "video/x-matroska", "avi": "video/x-msvideo", "mpegts": "video/mp2t",
    "mpeg": "video/mpeg", "flv": "video/x-flv", "live_flv": "video/x-flv", "ogg": "video/ogg",
    "asf": "video/x-ms-asf", "gif": "image/gif", "mp3": "audio/mpeg", "wav": "audio/wav", "flac": "audio/flac",
    "aac": "audio/aac", "aiff": "audio/aiff",
} | dict.fromkeys(
    ("mxf", "dv", "rm", "nut", "ivf", "wtv", "dhav", "yuv4mpegpipe", "h264", "hevc", "m4v", "mpegvideo", "obu",
     "ac3", "eac3", "dts", "amr", "caf", "w64", "au", "ape", "wv"),
    "application/octet-stream",
)  # fmt: skip
"""The demuxers that are allowed, with their MIME types. Each reads one file only, unlike those for playlists."""

DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS + 2**20)}
"""The limit on a picture's size. It has a margin, since decoders count their padding against it."""

NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
PICTURE_CODECS = ("mjpeg", "png", "bmp", "webp")
"""Beside other video, a track of these is a cover or thumbnails that nothing marks as such."""
ASIDES = Disposition.comment | Disposition.visual_impaired | Disposition.forced
"""The marks of a track that is not the main one: commentary, audio description, or forced subtitles."""

CAUSES = (
    (rb"\Z", "is empty"),
    (
        rb"(?is)(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|file\s|\[playlist\]|v=0\s|.*<(MPD|asx|smil|playlist)\b)",
        "is a playlist or a script that points to other files, which are never opened: give the video itself",
    ),
    (rb"(?s)\x89PNG|\xff\xd8\xff|RIFF....WEBP|....ftyp(heic|avif|mif1)", "is a still picture, not a video"),
    (rb"(?s)....(ftyp|mdat|moov|wide)", "has no readable index (moov atom): its download or recording did not finish"),
)
"""Patterns for the first bytes of a file that cannot be opened, each with the end of the message that explains it."""


def open_media(path: Path, name: str = "the video", *, headers_only: bool = False) -> InputContainer:
    """Opens a file with FFmpeg. With `headers_only`, no decoder is opened, which is enough to read its headers."""
    # So that damage does not shift every time: AVI follows its index, and MP4 fragments are read one by one.
    flags = "+ignidx" if is_fragmented(path) else "+sortdts"
    allowed = {"format_whitelist": ",".join(MIME), "protocol_whitelist": "file", "fflags": flags}
    options = DECODER_OPTIONS | ({"codec_whitelist": "none"} if headers_only else {})
    try:
        return av.open(f"file:{path}", "r", container_options=allowed, options=options, metadata_errors="replace")
    except av.FFmpegError:
        raise refusal(path, name) from None


def is_fragmented(path: Path) -> bool:
    """Whether the file is an MP4 that is written in fragments, as its `mvex` box declares."""
    with path.open("rb") as file:
        head = file.read(2**14)
    return head[4:8] == b"ftyp" and re.search(rb"(?s)mvex\0\0\0.(trex|mehd)", head) is not None


def refusal(path: Path, name: str) -> UnreadableMedia:
    """The error for a file that FFmpeg cannot open, with the cause if its first bytes tell it."""
    with path.open("rb") as file:
        head = file.read(1024)
    causes = (cause for pattern, cause in CAUSES if re.match(pattern, head))
    return UnreadableMedia(f"{name} {next(causes, 'is not a video or sound file that can be read')}")


def demuxer(container: InputContainer) -> str:
    """The first of FFmpeg's names for the file's format, which is its key in `MIME`."""
    return container.format.name.split(",")[0]


def picture_stream(container: InputContainer) -> VideoStream | None:
    """The video stream that a player would show: never cover art, but the default one, and then the largest."""
    footage = (stream for stream in container.streams.video if not stream.disposition & NOT_FOOTAGE)
    return max(footage, key=_picture_rank, default=None)


def _picture_rank(stream: VideoStream) -> tuple[bool, bool, bool, int]:
    area = stream.width * stream.height if stream.codec_context else 0
    is_decodable = area > 0
    is_moving = is_decodable and stream.codec_context.name not in PICTURE_CODECS
    is_default = bool(stream.disposition & Disposition.default)
    return is_decodable, is_moving, is_default, area


def sound_stream(container: InputContainer, language: str = "") -> AudioStream | None:
    """The audio stream that a player would play, preferring `language`."""
    playable = (stream for stream in container.streams.audio if stream.codec_context)
    return max(playable, key=lambda stream: (stream.rate > 0, track_rank(stream, language)), default=None)


def track_rank(stream: Stream, language: str) -> tuple[int, bool, bool]:
    """A sort key for tracks.

    Best is the language asked for, then not a commentary or forced track, then the default.
    """
    flags = stream.disposition
    return preference(stream.language or "", language), not flags & ASIDES, bool(flags & Disposition.default)


def demux_only(container: InputContainer, *wanted: Stream) -> None:
    """Tells the demuxer to discard every other stream."""
    indexes = {stream.index for stream in wanted}
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in indexes else Discard.all
