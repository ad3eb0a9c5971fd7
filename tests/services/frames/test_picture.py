from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from tests.scripted.videos import make_video, pixels, sample_all
from videoevolve.services.frames.picture import HLG, PQ, render
from videoevolve.services.frames.source import Geometry

MARKED = np.zeros((96, 160, 3), np.uint8)
MARKED[:32, :32] = (220, 30, 30)


async def shown(service, path, **video):
    frames, _ = await sample_all(service, await service.link(make_video(path, 1, **{"draw": lambda _: MARKED} | video)))
    return pixels(frames[0].jpeg)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
async def test_rotation_and_mirroring(service, tmp_path, turns, mirrored):
    picture = await shown(
        service, tmp_path / "a.mp4", prepare=lambda video: video.set_display_rotation(90 * turns, hflip=mirrored)
    )
    expected = np.rot90(MARKED, turns)[:, :: -1 if mirrored else 1]
    assert np.abs(picture.astype(int) - expected).mean() < 3


async def test_pixels_are_made_square_within_the_long_edge(service, tmp_path):
    def widen(video):
        video.codec_context.sample_aspect_ratio = Fraction(7)

    assert (await shown(service, tmp_path / "a.mp4", prepare=widen)).shape == (77, 896, 3)


async def test_interlaced_fields_are_not_woven(service, tmp_path):
    combed = np.zeros((96, 160, 3), np.uint8)
    combed[::2] = 200
    picture = await shown(service, tmp_path / "a.mp4", draw=lambda _: combed, options={"x264-params": "tff=1"})
    assert picture.std() < 5
    assert picture.mean() == pytest.approx(200, abs=8)


@pytest.mark.parametrize(("transfer", "grey", "white"), [(PQ, 0.38, 0.58), (HLG, 0.38, 0.75)])
def test_hdr_reference_levels_land_where_sdr_has_them(transfer, grey, white):
    """The signal levels of an 18% grey card and of diffuse white are those of ITU-R BT.2408."""

    def level(signal):
        frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), signal * 65535, np.uint16), format="rgb48le")
        frame.color_trc, frame.color_primaries = transfer, 9
        return render(frame, Geometry(), 1.0, 16, VideoReformatter()).mean()

    assert level(0) == 0
    assert 90 < level(grey) < 125
    assert 210 < level(white) < level(1) == 255
