"""The other decoders, each in its fastest setting that still gives a picture for every cell. Needs the `bench` group.

Each is made for one file and keeps it open. It takes evenly spaced times and returns how many pictures it got.
"""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import decord
import torch
from torchcodec.decoders import VideoDecoder
from torchcodec.transforms import Resize

from benchmarks.footage import FPS

WIDTH, HEIGHT = 896, 504
CORES = len(os.sched_getaffinity(0))
Grab = Callable[[Sequence[float]], int]


def with_torchcodec(path: Path) -> Grab:
    torch.set_num_threads(CORES)
    resize = [Resize((HEIGHT, WIDTH))]
    decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=CORES, transforms=resize)
    return lambda times: len(decoder.get_frames_played_at(list(times)))


def with_decord(path: Path) -> Grab:
    reader = decord.VideoReader(str(path), width=WIDTH, height=HEIGHT, num_threads=CORES)
    return lambda times: reader.get_batch([int(time * FPS) for time in times]).shape[0]


def with_opencv(path: Path) -> Grab:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, CORES])

    def grab(times: Sequence[float]) -> int:
        wanted, pictures = {int(time * FPS) for time in times}, []
        if min(wanted):
            capture.set(cv2.CAP_PROP_POS_FRAMES, min(wanted))
        for index in range(min(wanted), max(wanted) + 1):
            if capture.grab() and index in wanted:
                pictures.append(cv2.resize(capture.retrieve()[1], (WIDTH, HEIGHT)))
        return len(pictures)

    return grab


def with_ffmpeg(path: Path, shortcuts: str = "-skip_frame noref -skip_loop_filter all -flags2 +fast") -> Grab:
    """By default it drops unreferenced frames and the loop filter, so its pixels are not the video's own."""

    def grab(times: Sequence[float]) -> int:
        filters = f"fps={1 / (times[1] - times[0])}:start_time=0,scale={WIDTH}:{HEIGHT}:flags=fast_bilinear"
        command = ["ffmpeg", "-v", "error", *shortcuts.split(), "-threads", str(CORES), "-ss", str(times[0])]
        command += ["-i", str(path), "-vf", filters, "-frames:v", str(len(times))]
        command += ["-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
        return len(subprocess.run(command, capture_output=True, check=True).stdout) // (WIDTH * HEIGHT * 3)

    return grab


def peers(exact: bool = False) -> dict[str, Callable[[Path], Grab]]:
    if not shutil.which("ffmpeg"):
        raise SystemExit("this benchmark needs the ffmpeg program")
    ffmpeg = (lambda path: with_ffmpeg(path, "")) if exact else with_ffmpeg
    return {"torchcodec": with_torchcodec, "decord": with_decord, "OpenCV": with_opencv, "ffmpeg": ffmpeg}


def gives_all(work: Callable[[], int], count: int) -> bool:
    """decord cannot read AV1."""
    with suppress(RuntimeError, decord.DECORDError):
        return work() == count
    return False
