"""Text on screen, from a video file through the frames service and real OCR."""

from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
import rapidocr
from PIL import Image, ImageDraw, ImageFont

from tests.scripted.videos import make_video, sample_all
from tests.scripted.windows import frame, lettered, window
from videoevolve.core.errors import ModelRejected
from videoevolve.core.media import Window
from videoevolve.services.frames.service import FrameService
from videoevolve.services.writer.ocr import OcrReader
from videoevolve.services.writer.pictures import PixelBox
from videoevolve.services.writer.screen_text import blocks, page, text_records, unread_text
from videoevolve.services.writer.text_recogniser import TextBox

WHITE = np.full((504, 896, 3), 255, np.uint8)
CODE = ["import queue", "WORKER_COUNT = 26", "LISTEN_PORT = {port}", "def drain(pending):", "return pending.oldest"]


class CountingFrames(FrameService):
    decoded_again = 0

    async def frames_at(self, *arguments):
        frames = await super().frames_at(*arguments)
        self.decoded_again += len(frames)
        return frames


@pytest.fixture
def frames(tmp_path):
    return CountingFrames(tmp_path / "media")


async def records(frames, path):
    media = await frames.link(path)
    sampled = Window(0.0, media.duration, tuple((await sample_all(frames, media))[0]), interval=2.0)
    readings = await OcrReader(True, frames).read_run(media.id, sampled.frames)
    return [(text.text, text.start, text.end) for text in text_records(sampled, readings)]


def editor(size, port):
    """Light 14-pixel code on a dark ground."""
    image = Image.new("RGB", size, (30, 30, 30))
    for row, line in enumerate(CODE):
        ImageDraw.Draw(image).text((300, 90 + 20 * row), line.format(port=port), "#d4d4d4", ImageFont.load_default(14))
    return np.asarray(image)


async def test_every_value_of_a_gauge_has_its_own_two_seconds(frames, tmp_path):
    def draw(time):
        return lettered(lettered(WHITE, "Boiler room", 40, 60), f"Pressure {310 + 3 * int(time // 2)}", 40, 300, 0.8)

    found = await records(
        frames, make_video(tmp_path / "a.mp4", 30, fps=1, size=(896, 504), draw=draw, options={"bf": "0"})
    )
    assert found == [("Boiler room", 0, 30), *((f"Pressure {310 + 3 * i}", 2 * i, 2 * i + 2) for i in range(15))]


async def test_a_value_is_not_stretched_to_a_sample_that_comes_late_in_its_cell(frames, tmp_path):
    """With reordered frames, the cheapest of a cell is not its first."""

    def draw(time):
        return lettered(WHITE, f"Score {40 + int(time // 2)}", 40, 300)

    found = await records(frames, make_video(tmp_path / "a.mp4", 20, fps=1, size=(896, 504), draw=draw))
    assert any(start % 2 for _, start, _ in found)
    assert [(text, start // 2 * 2, end) for text, start, end in found] == [
        (f"Score {40 + i}", 2 * i, 2 * i + 2) for i in range(10)
    ]


@pytest.mark.parametrize("words", ["Библиотека закрыта до вторника", "المكتبة مغلقة حتى يوم الثلاثاء"])
async def test_a_script_with_no_recogniser_is_reported_and_not_garbled(words):
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", 40)
    slide = Image.fromarray(WHITE)
    ImageDraw.Draw(slide).text((60, 200), words, "black", font)
    shown = window(lambda time: np.asarray(slide) if time < 10 else lettered(WHITE, "Opening hours", 40, 200))
    readings = await OcrReader(True).read_run("v", shown.frames)
    assert [text.text for text in text_records(shown, readings)] == ["Opening hours"]
    (gap,) = unread_text(shown, readings)
    assert (gap.start, gap.end) == (0, 10) and "ocr_scripts" in gap.reason


@pytest.mark.parametrize("size", [(1920, 1080), (2560, 1440), (3840, 2160)], ids=str)
async def test_small_code_is_read_at_full_size_and_a_changed_digit_ends_its_record(frames, tmp_path, size):
    def draw(time):
        return editor(size, 7163 if time < 6 else 7168)

    path = make_video(tmp_path / "a.mp4", 12, fps=1, size=size, draw=draw, options={"preset": "ultrafast"})
    found = {line: (start, end) for text, start, end in await records(frames, path) for line in text.splitlines()}
    assert found == {line: (0, 12) for line in CODE if "{" not in line} | {
        "LISTEN_PORT = 7163": (0, 6),
        "LISTEN_PORT = 7168": (6, 12),
    }
    assert frames.decoded_again <= 4


async def test_large_text_is_not_decoded_again(frames, tmp_path):
    slide = lettered(cv2.resize(WHITE, (1920, 1080)), "Tidal power", 200, 300, 3)
    path = make_video(tmp_path / "a.mp4", 12, fps=1, size=(1920, 1080), draw=lambda time: slide)
    assert await records(frames, path) == [("Tidal power", 0, 12)]
    assert frames.decoded_again == 1  # to learn the video's size


async def test_a_changed_operator_ends_a_record():
    shown = window(lambda time: lettered(WHITE, f"while depth {'<' if time < 10 else '>'} limit", 40, 200))
    found = text_records(shown, await OcrReader(True).read_run("v", shown.frames))
    assert [(text.text, text.end) for text in found] == [("while depth < limit", 10), ("while depth > limit", 30)]


@pytest.mark.parametrize(("word", "records"), [("offline", 2), ("onllne", 1)])
def test_another_word_in_a_long_line_ends_its_record_and_a_misread_letter_does_not(word, records):
    lines = (f"The backup server is {state} today" for state in ("online", word))
    assert len(blocks([(TextBox(line, 0.95, PixelBox(0, 0, 400, 20)),) for line in lines])) == records


async def test_a_recogniser_of_ones_own_is_loaded_beside_the_default(tmp_path):
    (model,) = (Path(rapidocr.__file__).parent / "models").glob("*_rec_*.onnx")
    sign = [frame(lettered(WHITE, "Departures hall", 40, 200), 0)]
    assert page((await OcrReader(True, scripts=[str(model)]).read_each(sign))[0]) == "Departures hall"
    with pytest.raises(ModelRejected, match="ocr_scripts"):
        await OcrReader(True, scripts=[str(tmp_path / "absent.onnx")]).read_each(sign)
