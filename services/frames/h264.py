"""Finds whether H.264 pictures can be reached without decoding any B-frame.

They can where each P-frame refers only to the I- or P-frame before it, its anchor, as with x264's `veryfast` preset,
which streaming and screen recording commonly use. FFmpeg does not tell, so the headers are read here. Fields have the
names that section 7.3 of ITU-T H.264 gives them.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from videoevolve.services.frames.bits import BitReader, UnsupportedStream

NAL_SLICE, NAL_IDR_SLICE, NAL_SPS, NAL_PPS = 1, 5, 7, 8
P_SLICE, B_SLICE, I_SLICE = 0, 1, 2
PROFILES_WITHOUT_CHROMA_FORMAT = (66, 77, 88)
MONOCHROME, CHROMA_420, CHROMA_444 = 0, 1, 3
EARLIER_PICTURE, END_OF_MODIFICATIONS = 0, 3
END_OF_OPERATIONS, FORGET_SHORT_TERM_PICTURE = 0, 1
LENGTH_BYTES = 4
"""The size of the length that stands before each NAL unit of a packet."""
HEADER_BYTES = 64
"""Enough of a NAL unit to hold every field that is read here."""


class SequenceParameters(NamedTuple):
    frame_num_bits: int
    pic_order_cnt_bits: int
    max_num_ref_frames: int
    has_chroma: bool


class PictureParameters(NamedTuple):
    default_references: int
    weighted_prediction: bool


class SliceHeader(NamedTuple):
    slice_type: int
    frame_num: int
    is_idr: bool
    is_reference: bool
    distance: int
    """For a P-slice, how many frame numbers back its only reference is."""


def needs_b_frames(header: bytes, packets: Iterable[tuple[int, memoryview]], wanted: Collection[int]) -> bool:
    """Whether any B-frame must be decoded to show the wanted packets. It is true where in doubt.

    `packets` are numbered, and start at a keyframe. `header` is the stream's avcC record.
    """
    try:
        sequence, picture = _parameter_sets(header)
        frame_nums = 2**sequence.frame_num_bits
        anchor = last_reference = None
        for number, data in packets:
            frame = _frame(data, header, sequence, picture)
            if frame is None:
                continue
            if frame.slice_type == B_SLICE and number in wanted:
                return True
            # A jump in the numbers means that a frame is lost, or that one has reset the decoder's references.
            if last_reference is not None and not frame.is_idr and frame.frame_num != (last_reference + 1) % frame_nums:
                return True
            if frame.slice_type == P_SLICE:
                refers_to_anchor = (frame.frame_num - frame.distance) % frame_nums == anchor
                # The decoder keeps a stand-in for each frame left out, and these must not crowd out the anchor.
                if not refers_to_anchor or frame.distance > sequence.max_num_ref_frames:
                    return True
            if frame.is_reference:
                last_reference = frame.frame_num
                if frame.slice_type != B_SLICE:
                    anchor = frame.frame_num
    except UnsupportedStream:
        return True
    return False


def _frame(
    packet: memoryview, header: bytes, sequence: SequenceParameters, picture: PictureParameters
) -> SliceHeader | None:
    """What all of a packet's slices say, or None if it has no slice."""
    slices = set()
    for unit in _nal_units(packet):
        nal_unit_type = unit[0] & 31
        if nal_unit_type in (NAL_SPS, NAL_PPS) and bytes(unit) not in header:
            raise UnsupportedStream
        if nal_unit_type in (NAL_SLICE, NAL_IDR_SLICE):
            slices.add(_slice_header(unit, sequence, picture))
    if len(slices) > 1:
        raise UnsupportedStream
    return slices.pop() if slices else None


def _nal_units(packet: memoryview) -> Iterator[memoryview]:
    while packet:
        end = LENGTH_BYTES + int.from_bytes(packet[:LENGTH_BYTES])
        if not LENGTH_BYTES < end <= len(packet):
            raise UnsupportedStream
        yield packet[LENGTH_BYTES:end]
        packet = packet[end:]


def _payload(unit: bytes | memoryview) -> BitReader:
    """What follows a NAL unit's first byte, without the bytes that prevent start code emulation."""
    return BitReader(bytes(unit[1:HEADER_BYTES]).replace(b"\0\0\3", b"\0\0"))


def _parameter_sets(header: bytes) -> tuple[SequenceParameters, PictureParameters]:
    """An avcC record must be of version 1, use 4-byte lengths, and hold one parameter set of each kind."""
    version, length_size_and_sps_count = header[:1], header[4:6]
    sps_end = 8 + int.from_bytes(header[6:8])
    pps_count = header[sps_end : sps_end + 1]
    if (version, length_size_and_sps_count, pps_count) != (b"\x01", b"\xff\xe1", b"\x01"):
        raise UnsupportedStream
    return _sequence_parameters(_payload(header[8:sps_end])), _picture_parameters(_payload(header[sps_end + 3 :]))


def _sequence_parameters(bits: BitReader) -> SequenceParameters:
    profile_idc = bits.read(8)
    bits.skip(16)  # constraint flags, level_idc
    bits.golomb()  # seq_parameter_set_id
    chroma_format_idc = CHROMA_420
    if profile_idc not in PROFILES_WITHOUT_CHROMA_FORMAT:
        chroma_format_idc = bits.golomb()
        if chroma_format_idc == CHROMA_444 and bits.flag():  # separate_colour_plane_flag
            raise UnsupportedStream
        bits.golomb()  # bit_depth_luma_minus8
        bits.golomb()  # bit_depth_chroma_minus8
        bits.skip(1)  # qpprime_y_zero_transform_bypass_flag
        if bits.flag():  # seq_scaling_matrix_present_flag
            raise UnsupportedStream
    frame_num_bits = bits.golomb() + 4
    pic_order_cnt_type = bits.golomb()
    if frame_num_bits > 16 or pic_order_cnt_type != 0:
        raise UnsupportedStream
    pic_order_cnt_bits = bits.golomb() + 4
    max_num_ref_frames = bits.golomb()
    bits.skip(1)  # gaps_in_frame_num_value_allowed_flag
    bits.golomb()  # pic_width_in_mbs_minus1
    bits.golomb()  # pic_height_in_map_units_minus1
    if not bits.flag():  # frame_mbs_only_flag, which interlaced video lacks
        raise UnsupportedStream
    return SequenceParameters(frame_num_bits, pic_order_cnt_bits, max_num_ref_frames, chroma_format_idc != MONOCHROME)


def _picture_parameters(bits: BitReader) -> PictureParameters:
    bits.golomb()  # pic_parameter_set_id
    bits.golomb()  # seq_parameter_set_id
    bits.skip(1)  # entropy_coding_mode_flag
    if bits.flag():  # bottom_field_pic_order_in_frame_present_flag
        raise UnsupportedStream
    if bits.golomb():  # num_slice_groups_minus1
        raise UnsupportedStream
    default_references = bits.golomb() + 1  # num_ref_idx_l0_default_active_minus1
    bits.golomb()  # num_ref_idx_l1_default_active_minus1
    weighted_pred_flag = bits.flag()
    bits.skip(2)  # weighted_bipred_idc
    bits.golomb()  # pic_init_qp_minus26
    bits.golomb()  # pic_init_qs_minus26
    bits.golomb()  # chroma_qp_index_offset
    bits.skip(2)  # deblocking_filter_control_present_flag, constrained_intra_pred_flag
    if bits.flag():  # redundant_pic_cnt_present_flag
        raise UnsupportedStream
    return PictureParameters(default_references, weighted_pred_flag)


def _slice_header(unit: memoryview, sequence: SequenceParameters, picture: PictureParameters) -> SliceHeader:
    is_idr, is_reference = unit[0] & 31 == NAL_IDR_SLICE, unit[0] >> 5 != 0  # nal_unit_type, nal_ref_idc
    bits = _payload(unit)
    bits.golomb()  # first_mb_in_slice
    slice_type = bits.golomb() % 5
    bits.golomb()  # pic_parameter_set_id
    frame_num = bits.read(sequence.frame_num_bits)
    if slice_type not in (P_SLICE, B_SLICE, I_SLICE) or (is_idr and slice_type != I_SLICE):
        raise UnsupportedStream
    if slice_type == B_SLICE:
        return SliceHeader(slice_type, frame_num, is_idr, is_reference, distance=0)
    if is_idr:
        bits.golomb()  # idr_pic_id
    bits.skip(sequence.pic_order_cnt_bits)  # pic_order_cnt_lsb
    distance = 0
    if slice_type == P_SLICE:
        distance = _reference_distance(bits, picture)
        if picture.weighted_prediction:
            _skip_weights(bits, sequence.has_chroma)
    if is_reference:
        _check_reference_marking(bits, is_idr)
    return SliceHeader(slice_type, frame_num, is_idr, is_reference, distance)


def _reference_distance(bits: BitReader, picture: PictureParameters) -> int:
    """Reads a P-slice's list of references, which must hold one earlier picture."""
    references = picture.default_references
    if bits.flag():  # num_ref_idx_active_override_flag
        references = bits.golomb() + 1
    if references > 1:
        raise UnsupportedStream
    if not bits.flag():  # ref_pic_list_modification_flag_l0
        return 1
    modification = bits.golomb()  # modification_of_pic_nums_idc
    distance = bits.golomb() + 1  # abs_diff_pic_num_minus1
    next_modification = bits.golomb()
    if (modification, next_modification) != (EARLIER_PICTURE, END_OF_MODIFICATIONS):
        raise UnsupportedStream
    return distance


def _skip_weights(bits: BitReader, has_chroma: bool) -> None:
    """Passes over the pred_weight_table of a slice with one reference."""
    bits.golomb()  # luma_log2_weight_denom
    if has_chroma:
        bits.golomb()  # chroma_log2_weight_denom
    if bits.flag():  # luma_weight_l0_flag
        bits.golomb()  # luma_weight_l0
        bits.golomb()  # luma_offset_l0
    if has_chroma and bits.flag():  # chroma_weight_l0_flag
        for _ in range(4):  # chroma_weight_l0 and chroma_offset_l0, for both planes
            bits.golomb()


def _check_reference_marking(bits: BitReader, is_idr: bool) -> None:
    """Reads dec_ref_pic_marking. A long-term reference leaves the order by which a P-frame's reference is known."""
    if is_idr:
        bits.skip(1)  # no_output_of_prior_pics_flag
        if bits.flag():  # long_term_reference_flag
            raise UnsupportedStream
    elif bits.flag():  # adaptive_ref_pic_marking_mode_flag
        operation = bits.golomb()  # memory_management_control_operation
        while operation == FORGET_SHORT_TERM_PICTURE:
            bits.golomb()  # difference_of_pic_nums_minus1
            operation = bits.golomb()
        if operation != END_OF_OPERATIONS:
            raise UnsupportedStream
