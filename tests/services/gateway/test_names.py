from urllib.parse import quote

from tests.scripted.gateway import colour_film


def test_every_route_takes_a_name(gateway, tmp_path):
    http = gateway.http
    video_id = http.add(colour_film(tmp_path / "Año #1?.mp4", seconds=5))
    for name in ("Año #1?.mp4", "Año #1?", video_id[:6]):
        assert http.get(f"/v1/videos/{quote(name)}").json()["id"] == video_id
    name = quote("Año #1?")
    assert http.ask(name).json()["video_id"] == video_id
    assert http.get(f"/v1/videos/{name}/file").is_success
    cues = {"cues": [{"start": 1, "end": 3, "text": "Hello."}]}
    assert http.put(f"/v1/videos/{name}/transcript", json=cues).is_success
    assert http.get("/v1/videos/other").status_code == 404
    assert http.delete(f"/v1/videos/{name}").status_code == 204
    assert http.get(f"/v1/videos/{video_id}").status_code == 404


def test_a_name_that_two_videos_have_removes_neither(gateway, tmp_path):
    ids = [gateway.http.add(colour_film(tmp_path / "talk.mp4", seconds=seconds)) for seconds in (2, 3)]
    refusal = gateway.http.delete("/v1/videos/talk")
    assert refusal.status_code == 400 and all(each in refusal.text for each in ids)
    assert len(gateway.http.get("/v1/videos").json()["videos"]) == 2
