"""Finds whether H.264 pictures can be reached without decoding any B-frame.

They can where each P-frame refers only to the I- or P-frame before it, as with x264's `veryfast` preset, which
streaming and screen recording commonly use. FFmpeg does not tell, so the headers are read here, as in section 7.3 of
ITU-T H.264.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from videoevolve.services.frames.bits import Bits, Unusual

SLICES, PARAMETERS = (1, 5), (7, 8)
P, B, I = 0, 1, 2  # noqa: E741
PLAIN_PROFILES = (66, 77, 88)
EARLIER, END_OF_LIST = 0, 3


class Sequence(NamedTuple):
    number_bits: int
    order_bits: int
    references: int


def needs_b_frames(header: bytes, packets: Iterable[tuple[int, memoryview]], wanted: Collection[int]) -> bool:
    """For numbered packets from a keyframe on. `header` is the stream's avcC record. True where in doubt."""
    try:
        sequence, default_references = _parameters(header)
        anchor = None
        for number, data in packets:
            kinds, latest = set(), anchor
            for unit in _units(data, 4):
                if unit[0] & 31 in PARAMETERS and bytes(unit) not in header:
                    return True
                if unit[0] & 31 in SLICES:
                    kind, own, back = _slice(unit, sequence, default_references)
                    # The decoder keeps a stand-in for each frame left out, which must not crowd out the anchor.
                    if kind == P and (back > sequence.references or (own - back) % 2**sequence.number_bits != anchor):
                        return True
                    kinds.add(kind)
                    latest = own if kind != B and unit[0] >> 5 else latest
            if B in kinds and (number in wanted or len(kinds) > 1):
                return True
            anchor = latest
    except Unusual:
        return True
    return False


def _units(data: memoryview, prefix: int) -> Iterator[memoryview]:
    while data:
        end = prefix + int.from_bytes(data[:prefix])
        if not prefix < end <= len(data):
            raise Unusual
        yield data[prefix:end]
        data = data[end:]


def _bits(unit: bytes | memoryview) -> Bits:
    return Bits(bytes(unit[1:32]).replace(b"\0\0\3", b"\0\0"))


def _parameters(header: bytes) -> tuple[Sequence, int]:
    """The one sequence parameter set, and the number of references that the one picture parameter set gives."""
    second = 8 + int.from_bytes(header[6:8])
    if header[:1] != b"\x01" or header[4:6] != b"\xff\xe1" or header[second : second + 1] != b"\x01":
        raise Unusual
    bits = _bits(header[second + 3 :])
    bits.golomb(), bits.golomb(), bits()
    if bits() or bits.golomb():  # field order; slice groups
        raise Unusual
    references = bits.golomb() + 1
    bits.golomb(), bits(3), bits.golomb(), bits.golomb(), bits.golomb(), bits(2)
    if bits():  # redundant pictures
        raise Unusual
    return _sequence(_bits(header[8:])), references


def _sequence(bits: Bits) -> Sequence:
    profile = bits(24) >> 16
    bits.golomb()
    if profile not in PLAIN_PROFILES:
        planes_apart = bits.golomb() == 3 and bits()
        bits.golomb(), bits.golomb(), bits()
        if planes_apart or bits():  # the second is scaling lists
            raise Unusual
    number_bits = bits.golomb() + 4
    if number_bits > 16 or bits.golomb():  # the second is another way to count pictures
        raise Unusual
    sequence = Sequence(number_bits, bits.golomb() + 4, bits.golomb())
    bits(), bits.golomb(), bits.golomb()
    if not bits():  # interlaced
        raise Unusual
    return sequence


def _slice(unit: memoryview, sequence: Sequence, default_references: int) -> tuple[int, int, int]:
    """Its type, its frame's number, and for a P-slice how many numbers back its only reference is."""
    bits = _bits(unit)
    _, kind, _, number = bits.golomb(), bits.golomb() % 5, bits.golomb(), bits(sequence.number_bits)
    if kind in (B, I):
        return kind, number, 0
    bits(sequence.order_bits)
    if kind != P or (bits.golomb() + 1 if bits() else default_references) > 1:
        raise Unusual
    if not bits():
        return kind, number, 1
    direction, back, then = bits.golomb(), bits.golomb() + 1, bits.golomb()
    if (direction, then) != (EARLIER, END_OF_LIST):
        raise Unusual
    return kind, number, back
