"""Marking repeats spares the models, and never hides an event."""

import cv2
import numpy as np
import pytest

from tests.scripted.videos import make_video, sample_all

SIZE = (896, 504)
SCENE = cv2.resize(np.random.default_rng(0).integers(60, 190, (18, 32, 3), np.uint8), SIZE)
NOISE = np.random.default_rng(1).normal(0, 1, (600, 1000, 3)).astype(np.float32)


def write(picture, text, corner, scale, colour):
    return cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)


def camera(noise, figure_at=None, contrast=0):
    """A fixed scene with a clock. From 13 s to 17 s, a figure of 0.5% of the picture."""

    def draw(time):
        top, left = np.random.default_rng(int(time)).integers(0, 96, 2)
        picture = SCENE + noise * NOISE[top : top + SIZE[1], left : left + SIZE[0]]
        picture = write(picture.clip(0, 255).astype(np.uint8), f"12:00:{time:02.0f}", (20, 40), 0.8, (255, 255, 255))
        if figure_at and 13 <= time < 17:
            x, y = figure_at
            picture[y : y + 70, x : x + 32] = (picture[y : y + 70, x : x + 32].astype(int) + contrast).clip(0, 255)
        return picture

    return draw


async def distinct(service, path, draw):
    media = await service.link(make_video(path, 30, fps=1, size=SIZE, draw=draw, options={"preset": "superfast"}))
    return [frame.time for frame in (await sample_all(service, media))[0] if not frame.repeat]


@pytest.mark.parametrize(
    ("noise", "place", "contrast"),
    [(3, (500, 300), -8), (12, (500, 300), 30), (6, (135, 5), -50), (6, (100, 0), -50), (6, (60, 400), (35, -18, 0))],
    ids=["faint", "noisy", "beside the clock", "over the clock", "colour alone"],
)
async def test_a_small_figure_is_kept(service, tmp_path, noise, place, contrast):
    kept = await distinct(service, tmp_path / "a.mp4", camera(noise, place, contrast))
    assert any(13 <= time < 17 for time in kept)
    assert len(kept) <= 7


async def test_a_still_camera_with_a_clock_is_mostly_repeats(service, tmp_path):
    assert len(await distinct(service, tmp_path / "a.mp4", camera(6))) <= 4


@pytest.mark.parametrize(
    ("before", "after", "scale", "ground", "ink"),
    [
        ("8", "3", 0.5, 245, (20, 20, 20)),
        ("6", "8", 0.4, 245, (20, 20, 20)),
        ("5", "6", 1.0, 245, (20, 20, 20)),
        ("6", "8", 0.5, 245, (170, 170, 170)),
        ("0", "8", 0.7, (40, 130, 60), (230, 50, 50)),
    ],
    ids=["small", "tiny", "large", "pale", "colour alone"],
)
async def test_one_changed_number_on_a_slide_is_kept(service, tmp_path, before, after, scale, ground, ink):
    def slide(time):
        picture = np.full((SIZE[1], SIZE[0], 3), ground, np.uint8)
        for line in range(6):
            write(picture, "Revenue grew in every region this year", (60, 80 + 50 * line), 0.9, ink)
        return write(picture, f"Total: 4{before if time < 18 else after}", (60, 440), scale, ink)

    assert [time // 2 for time in await distinct(service, tmp_path / "a.mp4", slide)] == [0, 9]


async def test_slow_change_adds_up(service, tmp_path):
    assert 3 <= len(await distinct(service, tmp_path / "a.mp4", lambda time: SCENE + np.uint8(2 * time))) <= 8


@pytest.mark.parametrize(("ground", "most_kept", "fewest_kept"), [(np.full_like(SCENE, 245), 5, 3), (SCENE, 15, 12)])
async def test_a_presenter_in_a_slides_corner_is_looked_at_now_and_then(
    service, tmp_path, ground, most_kept, fewest_kept
):
    """The same movement before a camera's picture is the subject, and is kept."""

    def draw(time):
        picture = write(ground.copy(), f"Step {1 + (time >= 14)}", (60, 80), 1.2, (20, 20, 20))
        return cv2.circle(picture, (760 + round(35 * np.sin(time * 0.9)), 400), 55, (200, 40, 40), -1)

    kept = await distinct(service, tmp_path / "a.mp4", draw)
    assert fewest_kept <= len(kept) <= most_kept and 7 in [time // 2 for time in kept]
