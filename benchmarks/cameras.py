"""Cameras on loopback: FFmpeg plays a clip again and again, in real time, into the streaming server MediaMTX."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.harness import inputs_folder

SERVER_SETTINGS = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
paths:
  all_others:
"""


def camera_file(clip: Path) -> Path:
    """The clip as a camera would send it: 720p at 25 frames a second and 2 Mbit/s, a keyframe every 2 seconds."""
    path = inputs_folder() / f"camera-720p-{clip.stem}.mkv"
    if not path.exists():
        picture = "-vf scale=1280:720,fps=25 -c:v libx264 -preset veryfast -bf 0 -g 50 -sc_threshold 0 -b:v 2M"
        draft = path.with_suffix(".draft.mkv")
        command = ["ffmpeg", "-v", "error", "-y", "-i", str(clip), *picture.split(), "-c:a", "aac", "-shortest"]
        subprocess.run([*command, str(draft)], stdin=subprocess.DEVNULL, check=True)
        draft.replace(path)
    return path


@contextmanager
def playing(files: Mapping[str, Path], folder: Path) -> Iterator[dict[str, str]]:
    """Yields each camera's RTSP address, by its name. Playing only copies packets."""
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        raise SystemExit("this benchmark needs ffmpeg and mediamtx on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (settings := folder / "mediamtx.yml").write_text(SERVER_SETTINGS.format(port=port))
    addresses = {name: f"rtsp://127.0.0.1:{port}/{name}" for name in files}
    with ExitStack() as stack:
        stack.enter_context(process(["mediamtx", str(settings)]))
        _wait_for(port)
        for name, file in files.items():
            play = ["ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-i", str(file), "-c", "copy"]
            stack.enter_context(process([*play, "-rtsp_transport", "tcp", "-f", "rtsp", addresses[name]]))
        yield addresses


@contextmanager
def process(command: list[str], **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as running:
        try:
            yield running
        finally:
            running.kill()  # asked to stop, a `watch` that is behind would first build all that is waiting


def _wait_for(port: int) -> None:
    for _ in range(100):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise SystemExit("mediamtx did not start")
