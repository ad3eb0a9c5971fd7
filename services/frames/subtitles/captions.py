"""CEA-608 closed captions, which have a track of their own or ride in the picture's packets as ATSC A/53 data.

Caption data is a row of three-byte codes: a byte of flags, then two bytes of text or of a command.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer
from av.packet import Packet
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from videoevolve.core.media import Cue
from videoevolve.services.frames.container import demux_only, open_media, picture_stream
from videoevolve.services.frames.subtitles.formats import ass_text
from videoevolve.services.frames.timeline import SECOND, timed_packets

MARK = b"GA94\x03"
"""The bytes that announce caption data in a picture's packet."""
PACKETS_TO_CHECK = 300
"""A captioned stream has the mark within this many packets, even while nobody speaks."""
ERASE = b"\xfc\x94\x2c"
"""The command that clears the screen. It is sent at the end, to get the last caption out of the decoder."""


def closed_captions(path: Path) -> Iterator[Cue]:
    """The file's captions, each from when it appears until it leaves the screen."""
    if not _is_captioned(path):
        return
    data, end = [], 0
    with open_media(path) as container:
        for start, stop, codes in _carried(container):
            end = max(end, stop)
            if codes:
                data.append((start, codes))
    decoder = cast(SubtitleCodecContext, av.CodecContext.create("cc_dec", "r"))
    decoder.options = {"data_field": "first"}
    shown = 0
    for time, triples in [*sorted(data, key=lambda entry: entry[0]), (end, ERASE)]:
        packet: Packet[Any] = Packet(len(triples))
        packet.update(triples)
        with suppress(av.FFmpegError):
            # The decoder gives a caption as it leaves the screen.
            for caption in decoder.decode2(packet) or ():
                if isinstance(caption, AssSubtitle):
                    text = ass_text(caption.ass.decode(errors="replace").split(",", 8)[-1])
                    yield Cue(shown / SECOND, time / SECOND, text)
                    shown = time
        if _shows(triples):
            shown = time


def _shows(triples: bytes) -> bool:
    """Whether these codes hold a command that changes the screen: erase, carriage return or end of caption."""
    codes = zip(triples[::3], triples[1::3], triples[2::3], strict=False)
    return any(kind & 7 == 4 and high & 0x76 == 0x14 and low & 0x7F in (0x2C, 0x2D, 0x2F) for kind, high, low in codes)


def _is_captioned(path: Path) -> bool:
    with open_media(path, headers_only=True) as container:
        return any(codes is not None for _, _, codes in islice(_carried(container), PACKETS_TO_CHECK))


def _carried(container: InputContainer) -> Iterator[tuple[int, int, bytes | None]]:
    """Each packet's start, end and caption codes. The codes are None if the packet has no caption data at all.

    Only the codes of the first field, which holds the main language, are kept, and padding is dropped.
    """
    own = [track for track in container.streams.subtitles if track.codec_context and track.name == "cc_dec"]
    stream = own[0] if own else picture_stream(container)
    if not stream:
        return
    demux_only(container, stream)
    for packet, start, end in timed_packets(container, stream):
        triples = bytes(packet)
        if not own:
            place = triples.find(MARK, 0, 4096) + len(MARK)
            if not len(MARK) <= place < len(triples):
                yield start, end, None
                continue
            triples = triples[place + 2 : place + 2 + 3 * (triples[place] & 31)]
        codes = (triples[place : place + 3] for place in range(0, len(triples) - 2, 3))
        yield start, end, b"".join(code for code in codes if code[0] & 7 == 4 and code[1] & 0x7F)
