"""Finds the AV1 frames that some pictures depend on, which in a layered stream are a small share of all.

A decoder has eight reference slots. Each frame's header lists the slots that it reads and those that it replaces, and
a frame affects later ones in no other way. FFmpeg tells neither, so the headers are read here. Fields have the names
that sections 5.3, 5.5 and 5.9 of the AV1 specification give them.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from videoevolve.services.frames.bits import BitReader, UnsupportedStream

OBU_SEQUENCE_HEADER, OBU_FRAME_HEADER, OBU_TILE_GROUP, OBU_FRAME, OBU_REDUNDANT_FRAME_HEADER = 1, 3, 4, 6, 7
FRAME_STARTS = (OBU_FRAME_HEADER, OBU_FRAME)
FRAME_PARTS = (*FRAME_STARTS, OBU_TILE_GROUP, OBU_REDUNDANT_FRAME_HEADER)
KEY_FRAME, INTER_FRAME = 0, 1
REFS_PER_FRAME = 7
EVERY_SLOT = 0xFF
PER_FRAME = 2
"""The value of a sequence's setting that each frame chooses for itself."""
HEADER_BYTES = 48
"""Enough of a unit to hold every field that is read here."""


class Obu(NamedTuple):
    """An open bitstream unit. A packet is a row of these."""

    frame_place: int
    """How many of its packet's frames have begun, counting one that it begins."""
    obu_type: int
    whole: memoryview
    payload: memoryview


class SequenceHeader(NamedTuple):
    screen_content_tools: int
    integer_mv: int
    order_hint_bits: int


class FrameHeader(NamedTuple):
    """`reads` and `replaces` are bit masks of the reference slots."""

    shown: bool
    reads: int
    replaces: int


def needed_frames(packets: Iterable[tuple[int, memoryview]], wanted: Collection[int]) -> dict[int, set[int]] | None:
    """The frames that must be decoded to show the wanted packets, by packet number. None means all of them.

    `packets` are numbered, and start at a keyframe.
    """
    try:
        frames = list(_frames(packets))
    except UnsupportedStream:
        return None
    needed: dict[int, set[int]] = {}
    awaited = 0  # the slots that a later needed frame reads
    for number, place, frame in reversed(frames):
        if frame.replaces & awaited or (frame.shown and number in wanted):
            awaited = (awaited & ~frame.replaces) | frame.reads
            needed.setdefault(number, set()).add(place)
    return needed


def only_frames(packet: memoryview, places: Collection[int]) -> bytes:
    """A packet without its other frames."""
    return b"".join(obu.whole for obu in _obus(packet) if obu.frame_place in places or obu.obu_type not in FRAME_PARTS)


def _frames(packets: Iterable[tuple[int, memoryview]]) -> Iterator[tuple[int, int, FrameHeader]]:
    """Each frame's header, after its packet's number and its place in that packet."""
    sequence, sequence_bytes = None, b""
    for number, packet in packets:
        for obu in _obus(packet):
            if obu.obu_type == OBU_SEQUENCE_HEADER:
                if sequence is not None and obu.payload != sequence_bytes:  # a new sequence empties every slot
                    raise UnsupportedStream
                sequence, sequence_bytes = _sequence_header(BitReader(obu.payload[:HEADER_BYTES])), bytes(obu.payload)
            elif obu.obu_type in FRAME_STARTS:
                if sequence is None:
                    raise UnsupportedStream
                yield number, obu.frame_place, _frame_header(BitReader(obu.payload[:HEADER_BYTES]), sequence)


def _obus(packet: memoryview) -> Iterator[Obu]:
    frame_place = 0
    while packet:
        obu_type = packet[0] >> 3
        obu_extension_flag = packet[0] & 4
        obu_has_size_field = packet[0] & 2
        start, end = (2 if obu_extension_flag else 1), len(packet)
        if obu_has_size_field:
            obu_size, size_bytes = _leb128(packet[start:])
            start += size_bytes
            end = start + obu_size
        if not 0 < obu_type < 16 or not start <= end <= len(packet):
            raise UnsupportedStream
        if obu_type in FRAME_STARTS:
            frame_place += 1
        yield Obu(frame_place, obu_type, packet[:end], packet[start:end])
        packet = packet[end:]


def _leb128(data: memoryview) -> tuple[int, int]:
    """A number that is written seven bits to a byte, lowest first, and how many bytes it took."""
    value = 0
    for place, byte in enumerate(data[:8]):
        value |= (byte & 127) << (7 * place)
        if byte < 128:
            return value, place + 1
    raise UnsupportedStream


def _sequence_header(bits: BitReader) -> SequenceHeader:
    bits.skip(4)  # seq_profile, still_picture
    if bits.flag():  # reduced_still_picture_header
        raise UnsupportedStream
    if bits.flag():  # timing_info_present_flag
        bits.skip(64)  # num_units_in_display_tick, time_scale
        if bits.flag():  # equal_picture_interval
            bits.golomb()  # num_ticks_per_picture_minus_1
        if bits.flag():  # decoder_model_info_present_flag
            raise UnsupportedStream
    _skip_operating_point(bits)
    frame_width_bits, frame_height_bits = bits.read(4) + 1, bits.read(4) + 1
    bits.skip(frame_width_bits + frame_height_bits)  # max_frame_width_minus_1, max_frame_height_minus_1
    if bits.flag():  # frame_id_numbers_present_flag
        raise UnsupportedStream
    bits.skip(7)  # the flags from use_128x128_superblock to enable_dual_filter
    enable_order_hint = bits.flag()
    if enable_order_hint:
        bits.skip(2)  # enable_jnt_comp, enable_ref_frame_mvs
    screen_content_tools = integer_mv = PER_FRAME
    if not bits.flag():  # seq_choose_screen_content_tools
        screen_content_tools = bits.read(1)
    if screen_content_tools and not bits.flag():  # seq_choose_integer_mv
        integer_mv = bits.read(1)
    order_hint_bits = bits.read(3) + 1 if enable_order_hint else 0
    return SequenceHeader(screen_content_tools, integer_mv, order_hint_bits)


def _skip_operating_point(bits: BitReader) -> None:
    """Operating points choose among a stream's layers. Only one, which takes every layer, is supported."""
    initial_display_delay_present_flag = bits.flag()
    operating_points_cnt_minus_1, operating_point_idc = bits.read(5), bits.read(12)
    if operating_points_cnt_minus_1 or operating_point_idc:
        raise UnsupportedStream
    seq_level_idx = bits.read(5)
    if seq_level_idx > 7:
        bits.skip(1)  # seq_tier
    if initial_display_delay_present_flag and bits.flag():  # initial_display_delay_present_for_this_op
        bits.skip(4)  # initial_display_delay_minus_1


def _frame_header(bits: BitReader, sequence: SequenceHeader) -> FrameHeader:
    if bits.flag():  # show_existing_frame
        frame_to_show_map_idx = bits.read(3)
        return FrameHeader(shown=True, reads=1 << frame_to_show_map_idx, replaces=0)
    frame_type, show_frame = bits.read(2), bits.flag()
    if frame_type == KEY_FRAME and show_frame:
        return FrameHeader(shown=True, reads=0, replaces=EVERY_SLOT)
    if frame_type != INTER_FRAME:
        raise UnsupportedStream
    if not show_frame:
        bits.skip(1)  # showable_frame
    if bits.flag():  # error_resilient_mode, which may reset slots
        raise UnsupportedStream
    bits.skip(1)  # disable_cdf_update
    allow_screen_content_tools = sequence.screen_content_tools
    if allow_screen_content_tools == PER_FRAME:
        allow_screen_content_tools = bits.read(1)
    if allow_screen_content_tools and sequence.integer_mv == PER_FRAME:
        bits.skip(1)  # force_integer_mv
    bits.skip(1)  # frame_size_override_flag
    bits.skip(sequence.order_hint_bits)  # order_hint
    bits.skip(3)  # primary_ref_frame
    refresh_frame_flags = bits.read(8)
    if sequence.order_hint_bits and bits.flag():  # frame_refs_short_signaling: the decoder chooses among all slots
        return FrameHeader(show_frame, reads=EVERY_SLOT, replaces=refresh_frame_flags)
    reads = 0
    for _ in range(REFS_PER_FRAME):
        reads |= 1 << bits.read(3)  # ref_frame_idx
    return FrameHeader(show_frame, reads, replaces=refresh_frame_flags)
