"""From a decoded frame to the picture that a player shows: square pixels, upright, progressive, in sRGB."""

from functools import cache

import av
import cv2
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from videoevolve.services.frames.source import Geometry

Picture = NDArray[np.uint8]
"""Rows of blue, green and red, as OpenCV takes them."""

JPEG_QUALITY = 88
PQ, HLG = 16, 18
"""FFmpeg's numbers for the two transfer functions of HDR video."""
BT2020_PRIMARIES = 9
UNSPECIFIED = 2
MATRICES = (0, 1, 4, 5, 6, 7, 9)
"""The colour matrices that swscale knows. It refuses a frame tagged with another."""
WHITE_NITS, PEAK_NITS = 203, 1000
"""Diffuse white and nominal peak, from ITU-R BT.2408."""
KNEE = 0.5
"""The brightness, as a share of diffuse white, above which tone mapping compresses highlights."""
BT2020_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])
"""Converts linear light from HDR's wide gamut to sRGB's. Rows and columns are blue, green and red."""
BT2020_LUMA = np.array([[0.0593, 0.6780, 0.2627]])


def orientation(frame: VideoFrame) -> tuple[bool, bool, bool]:
    """Whether the frame's display matrix transposes it, then mirrors it, then turns it upside down."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    a, b, _, c, d = (int(value) for value in np.frombuffer(bytes(matrix), np.int32)[:5])
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def render(frame: VideoFrame, geometry: Geometry, aspect: float, long_edge: int, scaler: VideoReformatter) -> Picture:
    """The frame as a player shows it, shrunk if its longer side exceeds `long_edge`.

    `aspect` is the stream's pixel shape. `scaler` is reused between frames because it keeps its tables.
    """
    width, height = geometry.displayed(frame.width, frame.height, aspect)
    scale = min(1.0, long_edge / max(width, height))
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    if geometry.transpose:
        width, height = height, width
    if frame.colorspace not in MATRICES or (frame.colorspace == 0 and not frame.format.is_rgb):
        frame.colorspace = UNSPECIFIED
    if frame.interlaced_frame:
        frame = _one_field(frame)
    high_range = frame.color_trc in (PQ, HLG)
    pixels = scaler.reformat(frame, width, height, "rgb48le" if high_range else "bgr24", threads=1).to_ndarray()
    if high_range:
        pixels = _tone_mapped(pixels[..., ::-1], frame.color_trc, frame.color_primaries == BT2020_PRIMARIES)
    if geometry.transpose:
        pixels = cv2.transpose(pixels)
    return np.ascontiguousarray(pixels[:: -1 if geometry.flip else 1, :: -1 if geometry.mirror else 1], np.uint8)


def to_jpeg(picture: Picture) -> bytes:
    return bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1])


def _one_field(frame: VideoFrame) -> VideoFrame:
    """Deinterlaces a frame by keeping its top field. Better methods need the neighbouring frames decoded too."""
    graph = av.filter.Graph()
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def _tone_mapped(signal: NDArray[np.generic], transfer: int, wide: bool) -> Picture:
    """An HDR picture as sRGB. Light is unchanged up to `KNEE`; highlights keep their hue and roll off to white."""
    light = _linear(transfer)[signal.astype(np.uint16, copy=False)]
    if transfer == HLG:
        light *= (cv2.pow(cv2.transform(light, BT2020_LUMA), 0.2) * (PEAK_NITS / WHITE_NITS))[..., None]
    if wide:
        light = np.maximum(cv2.transform(light, BT2020_TO_BT709), 0)
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], KNEE))
    over = brightest - KNEE
    rolled = KNEE + over / (1 + over * (1 / (1 - KNEE) - 1 / (PEAK_NITS / WHITE_NITS - KNEE)))
    light *= (rolled / brightest)[..., None]
    return np.asarray(cv2.convertScaleAbs(cv2.pow(light, 1 / 2.2), alpha=255))


@cache
def _linear(transfer: int) -> NDArray[np.float32]:
    """A table from each 16-bit code to linear light, by ITU-R BT.2100.

    For PQ that is display light as a share of diffuse white, and for HLG it is scene light.
    """
    code = np.linspace(0, 1, 2**16)
    if transfer == PQ:
        power = code ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
        light *= 10_000 / WHITE_NITS
    else:
        light = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(light, np.float32)
