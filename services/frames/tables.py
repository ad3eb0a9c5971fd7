"""Spares FFmpeg the sample tables of those tracks of a long MP4 that are not going to be read.

It expands every track's table on opening, to about 18 MB for an hour of pictures and sound, and has no option not to.
So it is shown a view of the file in which such a track ends after its first chunks.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kinds = tuple[bytes, ...]
PICTURE, SOUND = b"vide", b"soun"
LONG = 100_000
"""Samples. A shorter table is not worth sparing."""
KEPT = 1000
"""Chunks: enough to learn a track's format and its start from."""
PARENTS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")


class Track(NamedTuple):
    """`counts` gives, by their places in the file, the numbers of entries that end its table early."""

    kind: bytes
    seconds: float
    counts: dict[int, int]


class Abridged(io.FileIO):
    def __init__(self, path: Path, tracks: Sequence[Track]) -> None:
        super().__init__(path)
        self._bytes = {
            place + step: byte
            for track in tracks
            for place, count in track.counts.items()
            for step, byte in enumerate(count.to_bytes(4))
        }

    def __del__(self) -> None:
        self.close()  # PyAV leaves that to whoever opened the file

    def read(self, size: int | None = -1, /) -> bytes:
        start, data = self.tell(), bytearray(super().read(size))
        for place, byte in self._bytes.items():
            if 0 <= place - start < len(data):
                data[place - start] = byte
        return bytes(data)


def long_tracks(path: Path) -> list[Track]:
    """Empty for any other kind of file, and for a header that makes no sense."""
    with path.open("rb") as file, suppress(KeyError, IndexError, ValueError, ZeroDivisionError, struct.error):
        tracks: list[dict[bytes, int]] = []
        for name, place in _boxes(file, 0, path.stat().st_size, PARENTS):
            if name == b"trak":
                tracks.append({})
            elif tracks:
                tracks[-1].setdefault({b"co64": b"stco"}.get(name, name), place)
        return [_track(file, boxes) for boxes in tracks if _words(file, boxes[b"stsz"] + 8, 1)[0] > LONG]
    return []


def _track(file: BinaryIO, boxes: dict[bytes, int]) -> Track:
    def count(name: bytes) -> int:
        return int(_words(file, boxes[name] + 4, 1)[0])

    header = _words(file, boxes[b"mdhd"], 6)
    runs = _words(file, boxes[b"stts"] + 8, 2 * min(count(b"stts"), 2**24)).reshape(-1, 2)
    seconds = float(np.einsum("i,i", runs[:, 0], runs[:, 1], dtype=float)) / int(header[5 if header[0] >> 24 else 3])
    counts = {}
    if count(b"stco") > KEPT:
        groups = _words(file, boxes[b"stsc"] + 8, 3 * min(count(b"stsc"), KEPT)).reshape(-1, 3)
        groups = groups[groups[:, 0] <= KEPT]
        samples = int(np.diff(groups[:, 0], append=KEPT + 1) @ groups[:, 1]) % 2**32
        counts = {boxes[b"stco"] + 4: KEPT, boxes[b"stsc"] + 4: len(groups), boxes[b"stsz"] + 8: samples}
        counts |= {boxes[name] + 4: min(count(name), samples) for name in (b"stts", b"ctts") if name in boxes}
    return Track(_words(file, boxes[b"hdlr"] + 8, 1).tobytes(), seconds, counts)


def _boxes(file: BinaryIO, start: int, end: int, parents: tuple[bytes, ...]) -> Iterator[tuple[bytes, int]]:
    """Each box's name and the place of its content, down the line of `parents`, as far as the end of the header."""
    while start + 16 <= end:
        file.seek(start)
        size, name, large = struct.unpack(">I4sQ", file.read(16))
        size, content = (large, start + 16) if size == 1 else (size, start + 8)
        if size < 8 or not name.isascii():
            return
        yield name, content
        if (name,) == parents[:1]:
            yield from _boxes(file, content, min(end, start + size), parents[1:])
        if name == b"moov":
            return
        start += size


def _words(file: BinaryIO, place: int, count: int) -> NDArray[np.int32]:
    file.seek(place)
    return np.frombuffer(file.read(4 * max(0, count)), ">i4")
