"""Makes island.mp4, the demo's video: five drawn scenes with a synthetic voice. The island is invented.

    pip install piper-tts && python examples/make_island.py

The voice is Piper's en_US-ljspeech-medium, which was trained on the public-domain LJ Speech recordings.
"""

import math
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFont
from piper import PiperVoice

WIDTH, HEIGHT, FPS, SCENE_SECONDS = 640, 360, 10, 8
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def write(draw: ImageDraw.ImageDraw, x: int, y: int, text: str, size: int, colour: str) -> None:
    draw.text((x, y), text, colour, ImageFont.load_default(size), anchor="mm")


def sea(draw: ImageDraw.ImageDraw, time: float) -> None:
    draw.rectangle((0, 0, WIDTH, HEIGHT), "#bfe3f5")
    draw.ellipse((40, 30, 110, 100), "#ffd447")
    crest = [(x, 250 + 5 * math.sin(x / 28 + 2 * time)) for x in range(0, WIDTH + 1, 8)]
    draw.polygon([*crest, (WIDTH, HEIGHT), (0, HEIGHT)], "#1f6fb2")


def title(draw: ImageDraw.ImageDraw, time: float) -> None:
    draw.rectangle((0, 0, WIDTH, HEIGHT), "#12355b")
    write(draw, 320, 150, "Puffin Island", 64, "white")
    write(draw, 320, 225, "A guide for visitors", 30, "#ffd447")


def ferry(draw: ImageDraw.ImageDraw, time: float) -> None:
    sea(draw, time)
    x = 130 + 16 * time
    draw.rectangle((x + 130, 125, x + 158, 175), "#222222")
    draw.rectangle((x + 50, 165, x + 200, 215), "white")
    for window in range(4):
        draw.ellipse((x + 64 + 33 * window, 180, x + 84 + 33 * window, 200), "#1f6fb2")
    draw.polygon([(x, 215), (x + 270, 215), (x + 225, 272), (x + 30, 272)], "#d62828")


def lighthouse(draw: ImageDraw.ImageDraw, time: float) -> None:
    sea(draw, time)
    draw.ellipse((140, 265, 520, 470), "#4c9a46")
    for band in range(5):
        top, half = 110 + 34 * band, 26 + 4 * band
        corners = [(330 - half, top), (330 + half, top), (334 + half, top + 34), (326 - half, top + 34)]
        draw.polygon(corners, "white" if band % 2 else "#d62828")
    draw.rectangle((312, 72, 348, 104), "#ffd447", "#222222", 3)
    draw.rectangle((296, 102, 364, 110), "#222222")
    draw.polygon([(304, 72), (356, 72), (330, 44)], "#222222")


def camp(draw: ImageDraw.ImageDraw, time: float) -> None:
    draw.rectangle((0, 0, WIDTH, HEIGHT), "#0d1b3d")
    draw.ellipse((500, 35, 570, 105), "#f4f1de")
    draw.rectangle((0, 275, WIDTH, HEIGHT), "#1d4428")
    for x in (70, 150, 540):
        draw.rectangle((x - 7, 250, x + 7, 290), "#4a2c17")
        for tier in range(3):
            draw.polygon(
                [(x - 48 + 9 * tier, 255 - 38 * tier), (x + 48 - 9 * tier, 255 - 38 * tier), (x, 185 - 38 * tier)],
                "#2f7a3d",
            )
    draw.polygon([(225, 305), (455, 305), (340, 150)], "#f77f00")
    draw.polygon([(305, 305), (375, 305), (340, 205)], "#3a2000")


def notice(draw: ImageDraw.ImageDraw, time: float) -> None:
    draw.rectangle((0, 0, WIDTH, HEIGHT), "#f4f1de")
    write(draw, 320, 140, "Last ferry home: 17:45", 44, "#12355b")
    write(draw, 320, 220, "Gate code: 4172", 44, "#d62828")


SCENES = [
    (title, "Welcome to Puffin Island. This short guide will help you plan your visit."),
    (ferry, "The ferry leaves from the north pier, and the crossing takes twenty minutes."),
    (lighthouse, "The lighthouse was built in eighteen seventy four. You can climb it on Sundays."),
    (camp, "You may stay the night, but bring your own water. Dogs are not allowed."),
    (notice, "Before you set off, please make a note of these details. Enjoy your trip."),
]


def main() -> None:
    model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    voice = PiperVoice.load(model, config)
    rate = voice.config.sample_rate
    with av.open(Path(__file__).with_name("island.mp4"), "w", options={"movflags": "faststart"}) as output:
        video = output.add_stream("libx264", FPS, {"crf": "26"}, width=WIDTH, height=HEIGHT, pix_fmt="yuv420p")
        audio = output.add_stream("aac", rate, layout="mono", bit_rate=40_000)
        for number, (paint, words) in enumerate(SCENES):
            for tick in range(SCENE_SECONDS * FPS):
                picture = Image.new("RGB", (WIDTH, HEIGHT))
                paint(ImageDraw.Draw(picture), tick / FPS)
                output.mux(video.encode(av.VideoFrame.from_image(picture)))
            speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(words)])
            samples = np.pad(speech, (rate, (SCENE_SECONDS - 1) * rate - len(speech))).astype(np.float32)
            sound = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            sound.sample_rate, sound.pts = rate, number * SCENE_SECONDS * rate
            output.mux(audio.encode(sound))
        output.mux([*video.encode(None), *audio.encode(None)])


if __name__ == "__main__":
    main()
