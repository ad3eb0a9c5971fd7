"""The calls that the page relies on, without a browser."""

import io

import av

from tests.scripted.gateway import colour_film


def test_a_revision_changes_with_its_own_video_alone(gateway, film, tmp_path):
    first = gateway.http.add(film)
    gateway.writer.flowing.clear()
    second = gateway.http.upload(colour_film(tmp_path / "short.mp4", seconds=4)).json()["id"]
    building = gateway.http.get("/v1/revisions")
    gateway.writer.flowing.set()
    gateway.http.ready(second)
    ready = gateway.http.get("/v1/revisions", headers={"If-None-Match": building.headers["ETag"]})
    assert [name for name in (first, second) if ready.json()[name] != building.json()[name]] == [second]
    assert gateway.http.get("/v1/revisions", headers={"If-None-Match": ready.headers["ETag"]}).status_code == 304
    gateway.http.delete(f"/v1/videos/{first}")
    assert list(gateway.http.get("/v1/revisions").json()) == [second]


def test_a_fragment_holds_its_range_from_time_zero_and_names_its_codecs(gateway, tmp_path):
    video = gateway.http.add(colour_film(tmp_path / "old.avi", seconds=20, codec="mpeg4"))
    fragment = gateway.http.get(f"/v1/videos/{video}/fragment?start=18&end=24")
    assert fragment.headers["Content-Type"] == 'video/mp4; codecs="avc1.64002a"'
    assert b"moof" in fragment.content
    with av.open(io.BytesIO(fragment.content)) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")[0, 0].argmax()) for frame in container.decode(video=0)]
    assert frames[0] == (0, 0) and frames[-1][1] == 1 and 5.9 < frames[-1][0] < 6
    assert gateway.http.get(f"/v1/videos/{video}/fragment?start=0&end=31").status_code == 413
    assert gateway.http.get(f"/v1/videos/{video}/fragment?start=70&end=76").status_code == 400
