"""Finds the AV1 frames that some pictures depend on, which in a layered stream are a small share of all.

A decoder has eight slots. Each frame's header lists the slots that it reads and those that it replaces, and a frame
affects later ones in no other way. FFmpeg tells neither, so the headers are read here, as in sections 5.3, 5.5 and
5.9 of the AV1 specification.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from videoevolve.services.frames.bits import Bits, Unusual

SEQUENCE_HEADER, FRAME_HEADER, FRAME = 1, 3, 6
FRAME_PARTS = (FRAME_HEADER, 4, FRAME, 7)
KEY_FRAME, INTER_FRAME = 0, 1
EVERY_SLOT = 0xFF
PER_FRAME = 2


class Sequence(NamedTuple):
    screen_tools: int
    integer_motion: int
    order_bits: int


def needed_frames(packets: Iterable[tuple[int, memoryview]], wanted: Collection[int]) -> dict[int, set[int]] | None:
    """For numbered packets from a keyframe on, which frames of each must be decoded. None means all of them."""
    frames: list[tuple[int, int, bool, int, int]] = []
    sequence = None
    try:
        for number, data in packets:
            for place, kind, _, content in _units(data):
                if kind == SEQUENCE_HEADER:
                    sequence = _sequence(Bits(content[:48]))
                elif kind in (FRAME_HEADER, FRAME):
                    frames.append((number, place, *_frame(Bits(content[:48]), sequence)))
    except Unusual:
        return None
    needed: dict[int, set[int]] = {}
    awaited = 0
    for number, place, shown, reads, replaces in reversed(frames):
        if replaces & awaited or (shown and number in wanted):
            awaited = awaited & ~replaces | reads
            needed.setdefault(number, set()).add(place)
    return needed


def only_frames(data: memoryview, places: Collection[int]) -> bytes:
    """A packet without its other frames."""
    return b"".join(unit for place, kind, unit, _ in _units(data) if place in places or kind not in FRAME_PARTS)


def _units(data: memoryview) -> Iterator[tuple[int, int, memoryview, memoryview]]:
    """Each unit of a packet: how many frames have begun, its type, its bytes, and those after its header."""
    place = 0
    while data:
        kind, sized, start = data[0] >> 3, data[0] & 2, 2 if data[0] & 4 else 1
        size = 0 if sized else len(data) - start
        for step, byte in enumerate(data[start : start + 8] if sized else ()):
            size, start = size | (byte & 127) << 7 * step, start + 1
            if byte < 128:
                break
        if not 0 < kind < 16 or start + size > len(data):
            raise Unusual
        place += kind in (FRAME_HEADER, FRAME)
        yield place, kind, data[: start + size], data[start : start + size]
        data = data[start + size :]


def _sequence(bits: Bits) -> Sequence:
    bits(4)
    if bits():  # a still picture
        raise Unusual
    if bits():  # timing
        bits(64)
        if bits():
            bits.golomb()
        if bits():  # a decoder model
            raise Unusual
    delays = bits()
    if bits(17):  # operating points, which choose among layers
        raise Unusual
    bits(bits(5) > 7)
    bits(4 * (delays and bits()))
    bits(bits(4) + bits(4) + 2)  # the largest size
    if bits():  # frame ids
        raise Unusual
    bits(7)
    ordered = bits()
    bits(2 * ordered)
    screen_tools = PER_FRAME if bits() else bits()
    integer_motion = PER_FRAME if not screen_tools or bits() else bits()
    return Sequence(screen_tools, integer_motion, bits(3) + 1 if ordered else 0)


def _frame(bits: Bits, sequence: Sequence | None) -> tuple[bool, int, int]:
    """Whether it is shown, and as bit masks the slots that it reads and replaces."""
    if sequence is None:
        raise Unusual
    if bits():  # shows a frame that was decoded earlier
        return True, 1 << bits(3), 0
    kind, shown = bits(2), bool(bits())
    if kind == KEY_FRAME and shown:
        return True, 0, EVERY_SLOT
    bits(not shown)
    if kind != INTER_FRAME or bits():  # the second is error resilience, which resets slots
        raise Unusual
    bits()
    screen_tools = bits() if sequence.screen_tools == PER_FRAME else sequence.screen_tools
    bits(screen_tools and sequence.integer_motion == PER_FRAME)
    bits(1 + sequence.order_bits + 3)
    replaces = bits(8)
    if sequence.order_bits and bits():  # the decoder works the list out
        return shown, EVERY_SLOT, replaces
    return shown, sum({1 << bits(3) for _ in range(7)}), replaces
