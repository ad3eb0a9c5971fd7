import av
import pytest

from videoevolve import Client


@pytest.fixture(params=["embedded", "served"])
def run(request, machine):
    more = {"VIDEOEVOLVE_URL": request.getfixturevalue("gateway").url} if request.param == "served" else {}
    return lambda *arguments, **options: machine.here(*arguments, **options, **more)


def test_clip_writes_a_new_file_and_nothing_else(run, film, tmp_path):
    run("add", film)
    (folder := tmp_path / "clips").mkdir()
    out = folder / "cut.mp4"
    assert run("clip", "colours", "0:59", "61.5", "--out", out, "--json")["bytes"] == out.stat().st_size
    with av.open(out) as clip:
        strongest = [frame.to_ndarray(format="rgb24")[0, 0].argmax() for frame in clip.decode(video=0)]
    assert strongest == [1] * 30 + [2] * 45
    assert "exists already" in run("clip", "colours", "1", "2", "--out", out, code=2)
    assert ".mp4" in run("clip", "colours", "1", "2", "--out", folder / "cut.webm", code=2)
    assert "not a time" in run("clip", "colours", "1:75", "2", "--out", folder / "a.mp4", code=2)
    assert "inside the video" in run("clip", "colours", "2:00", "2:10", "--out", folder / "a.mp4", code=2)
    assert list(folder.iterdir()) == [out]


def test_the_client_writes_frames(film, tmp_path):
    with Client() as client:
        written = client.frames(film, tmp_path / "out", at=[45])
    assert [frame.time for frame in written.frames] == [45]
    assert [str(path) for path in (tmp_path / "out").iterdir()] == [written.frames[0].path]
