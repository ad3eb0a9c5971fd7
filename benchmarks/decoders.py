"""The other decoders, in each setting that may be the fastest to fill every cell. Needs the `bench` group.

Each is made for one file and keeps it open. It takes evenly spaced times and returns how many pictures it got.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import decord
import numpy as np
import torch
from torchcodec.decoders import VideoDecoder
from torchcodec.transforms import Resize

from benchmarks.footage import FPS

WIDTH, HEIGHT = 896, 504
CORES = len(os.sched_getaffinity(0))
Grab = Callable[[Sequence[float]], int]


def with_torchcodec(path: Path, decoders: int = 1) -> Grab:
    """Its guide to parallel decoding offers FFmpeg's threads, or a decoder for each share of the times."""
    torch.set_num_threads(CORES // decoders)
    settings = {"seek_mode": "approximate", "num_ffmpeg_threads": CORES // decoders}
    opened = [VideoDecoder(path, transforms=[Resize((HEIGHT, WIDTH))], **settings) for _ in range(decoders)]

    def grab(times: Sequence[float]) -> int:
        shares = (share.tolist() for share in np.array_split(np.array(times, float), decoders))
        with ThreadPoolExecutor(decoders) as pool:
            return sum(map(len, pool.map(VideoDecoder.get_frames_played_at, opened, shares)))

    return grab


def with_decord(path: Path) -> Grab:
    reader = decord.VideoReader(str(path), width=WIDTH, height=HEIGHT, num_threads=CORES)

    def grab(times: Sequence[float]) -> int:
        pictures = reader.get_batch([int(time * FPS) for time in times])
        reader.seek(0)  # or its thread decodes on into memory, taking a core from whoever is timed next
        return int(pictures.shape[0])

    return grab


def with_opencv(path: Path, skip: str = "default") -> Grab:
    with patch.dict(os.environ, OPENCV_FFMPEG_CAPTURE_OPTIONS=f"avdiscard;{skip}"):
        capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, CORES])

    def grab(times: Sequence[float]) -> int:
        pictures, cell = {}, -1
        if times[0]:
            capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * times[0])
        while cell < len(times) - 1 and capture.grab():
            cell = int((capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - times[0] + 1e-6) // (times[1] - times[0]))
            if 0 <= cell < len(times) and cell not in pictures:
                pictures[cell] = cv2.resize(capture.retrieve()[1], (WIDTH, HEIGHT))
        return len(pictures)

    return grab


def with_ffmpeg(path: Path, skip: str = "") -> Grab:
    """Selects each cell's first picture, since the `fps` filter would fill an empty cell with a copy."""
    shortcuts = ["-skip_frame", skip, "-skip_loop_filter", "all", "-flags2", "+fast"] if skip else []

    def grab(times: Sequence[float]) -> int:
        step = times[1] - times[0]
        select = f"select='isnan(prev_selected_t)+gt(floor(t/{step}),floor(prev_selected_t/{step}))'"
        command = ["ffmpeg", "-v", "error", *shortcuts, "-threads", str(CORES), "-ss", str(times[0]), "-i", str(path)]
        command += ["-vf", f"{select},scale={WIDTH}:{HEIGHT}:flags=fast_bilinear", "-vsync", "passthrough"]
        command += ["-frames:v", str(len(times)), "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
        return len(subprocess.run(command, capture_output=True, check=True).stdout) // (WIDTH * HEIGHT * 3)

    return grab


EXACT: dict[str, Callable[[Path], Grab]] = {
    "torchcodec": with_torchcodec,
    "torchcodec with a decoder a core": partial(with_torchcodec, decoders=CORES),
    "decord": with_decord,
    "OpenCV": with_opencv,
    "ffmpeg": with_ffmpeg,
}
SMEARING = "ffmpeg without B-frames or loop filter"
"""It drops frames that others refer to, which can garble pictures. The same in OpenCV leaves HEVC cells empty."""


def peers() -> dict[str, Callable[[Path], Grab]]:
    if not shutil.which("ffmpeg"):
        raise SystemExit("this benchmark needs the ffmpeg program")
    return EXACT | {
        "OpenCV without unreferenced frames": partial(with_opencv, skip="nonref"),
        "ffmpeg without unreferenced frames or loop filter": partial(with_ffmpeg, skip="noref"),
        SMEARING: partial(with_ffmpeg, skip="bidir"),
    }


def first_round(works: Mapping[str, Callable[[], int]], count: int) -> dict[str, float]:
    """The seconds of each that gives `count` pictures. decord cannot read AV1, and dropping frames may lose some."""
    seconds = {}
    for name, work in works.items():
        started = time.perf_counter()
        with suppress(RuntimeError, decord.DECORDError):
            if work() == count:
                seconds[name] = time.perf_counter() - started
    return seconds
