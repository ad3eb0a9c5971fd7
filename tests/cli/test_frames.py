import json
import os
import subprocess
import sys
from pathlib import Path

from tests.scripted.videos import make_video, read_stamp


def frames(tmp_path, *arguments):
    command = [Path(sys.executable).with_name("videoevolve"), "frames", "--out", tmp_path / "out", "--json", *arguments]
    environment = os.environ | {"VIDEOEVOLVE_HOME": str(tmp_path / "home")}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_frames_are_written_without_touching_the_data_folder(tmp_path):
    video = make_video(tmp_path / "a.mp4", 6)
    result = json.loads(frames(tmp_path, video).stdout)
    assert (result["duration"], result["gaps"]) == (6, [])
    assert [frame["time"] // 2 for frame in result["frames"]] == [0, 1, 2]
    asked = json.loads(frames(tmp_path, video, "--at", "3.3", "--at", "1").stdout)["frames"]
    assert [read_stamp(Path(frame["path"]).read_bytes()) for frame in asked] == [3.2, 1]
    assert not (tmp_path / "home").exists()


def test_a_time_outside_the_video_is_refused(tmp_path):
    result = frames(tmp_path, make_video(tmp_path / "a.mp4", 2), "--at", "9")
    assert result.returncode == 2
    assert "2 seconds long" in result.stderr
    assert not (tmp_path / "out").exists()
