from dataclasses import replace

import pytest

from tests.scripted.gateway import colour_film, running_gateway, subtitle_file
from tests.scripted.stack import until
from videoevolve.core.errors import BadReply, ModelRejected
from videoevolve.core.memory.versions import Embedders


def post(gateway, film, subtitles=None, **data):
    files = {"file": (film.name, film.read_bytes())}
    if subtitles:
        files["subtitles"] = (subtitles.name, subtitles.read_bytes())
    return gateway.http.post("/v1/videos", files=files, data=data)


def status(gateway, video_id):
    return gateway.http.get(f"/v1/videos/{video_id}").json()


def test_an_upload_becomes_a_memory_and_a_second_one_costs_nothing(gateway, film):
    accepted = post(gateway, film)
    assert accepted.status_code == 202
    video_id = gateway.http.ready(accepted.json()["id"])
    assert gateway.http.get(accepted.headers["location"]).json()["duration"] == 90
    memory = gateway.http.memory(video_id).json()
    assert [macro["label"] for macro in memory["macros"]] == ["A red scene", "A green scene", "A blue scene"]
    calls = len(gateway.writer.calls)
    assert post(gateway, film).json()["status"] == "ready"
    assert len(gateway.writer.calls) == calls


def test_the_list_is_paged(gateway, tmp_path):
    ids = [gateway.http.add(colour_film(tmp_path / "same.mp4", (name,), 4)) for name in ("red", "green", "blue")]
    first = gateway.http.get("/v1/videos", params={"limit": 2}).json()
    rest = gateway.http.get("/v1/videos", params={"after": first["next"]}).json()
    assert [video["id"] for video in first["videos"] + rest["videos"]] == sorted(ids)
    assert rest["next"] is None


@pytest.mark.parametrize("fault", ["video", "subtitles"])
def test_a_refused_upload_is_named_and_leaves_nothing(gateway, film, tmp_path, fault):
    junk = tmp_path / "junk.srt"
    junk.write_text("neither a film nor cues")
    refused = post(gateway, junk) if fault == "video" else post(gateway, film, junk)
    assert refused.status_code in (400, 415)
    assert "junk.srt" in refused.json()["error"]["message"]
    assert gateway.http.get("/v1/videos").json()["videos"] == []
    assert gateway.http.faults() == []


def test_a_failed_macro_is_a_gap_that_adding_again_fills(gateway, film):
    gateway.writer.failures[30.0] = BadReply("cut off")
    video_id = gateway.http.add(film)
    gap = {"start": 30.0, "end": 60.0, "reason": "cut off"}
    assert status(gateway, video_id)["gaps"] == gateway.http.ask(video_id).json()["gaps"] == [gap]
    assert gateway.http.post("/v1/search", json={"query": "red"}).json()["incomplete"][0]["gaps"] == [gap]
    gateway.writer.failures.clear()
    gateway.writer.calls.clear()
    gateway.http.add(film)
    assert status(gateway, video_id)["gaps"] == []
    assert [window.start for _, window, _ in gateway.writer.called("write_macro")] == [30.0]


def test_a_rejected_model_fails_the_build_by_name_and_a_retry_works(gateway, film):
    gateway.writer.failures[0.0] = ModelRejected("the key is wrong")
    video_id = post(gateway, film).json()["id"]
    until(lambda: status(gateway, video_id)["status"] == "failed")
    assert status(gateway, video_id)["error"] == "the key is wrong"
    gateway.writer.failures.clear()
    assert gateway.http.add(film) == video_id


def test_subtitles_are_searchable_while_it_builds_and_the_draft_says_so(gateway, film, tmp_path):
    gateway.writer.flowing.clear()
    video_id = post(gateway, film, subtitle_file(tmp_path / "words.srt", "The walrus sings")).json()["id"]
    until(lambda: status(gateway, video_id)["searchable"])
    assert status(gateway, video_id)["version_id"] is None
    answer = gateway.http.ask(video_id, {"question": "Where is the [walrus]?"}).json()
    assert (answer["draft"], answer["coverage"], answer["citations"][0]["start"]) == (True, 0, 41)
    assert gateway.http.post("/v1/search", json={"query": "walrus"}).json()["incomplete"][0]["draft"]
    gateway.writer.flowing.set()
    gateway.http.ready(video_id)
    assert gateway.http.ask(video_id).json()["draft"] is False


def test_a_changed_model_marks_the_memory_and_rebuild_serves_the_old_until_it_ends(gateway, film, tmp_path):
    video_id = gateway.http.ready(post(gateway, film, subtitle_file(tmp_path / "w.srt", "The walrus")).json()["id"])
    old = status(gateway, video_id)["version_id"]
    gateway.writer.card = replace(gateway.writer.card, writer="another")
    assert post(gateway, film).json()["outdated"] == "rebuild"
    gateway.writer.flowing.clear()
    assert gateway.http.post(f"/v1/videos/{video_id}/rebuild").status_code == 202
    assert gateway.http.ask(video_id).json()["version_id"] == old
    gateway.writer.flowing.set()
    gateway.http.ready(video_id)
    assert status(gateway, video_id)["outdated"] is None
    memory = gateway.http.memory(video_id).json()
    assert memory["version_id"] != old
    assert "The walrus" in [document["text"] for document in memory["documents"]]


def test_reindex_changes_the_embedder_without_the_writer(gateway, film):
    video_id = gateway.http.add(film)
    gateway.embedding.embedders = Embedders("another")
    gateway.writer.calls.clear()
    assert status(gateway, video_id)["outdated"] == "reindex"
    gateway.http.post(f"/v1/videos/{video_id}/reindex").raise_for_status()
    gateway.http.ready(video_id)
    assert (status(gateway, video_id)["outdated"], gateway.writer.calls, gateway.http.faults()) == (None, [], [])


def test_augmenting_later_keeps_the_base_and_none_takes_the_delta_away(gateway, film):
    def layers():
        return {document["layer"] for document in gateway.http.memory(video_id).json()["documents"]}

    video_id = gateway.http.add(film)
    gateway.writer.calls.clear()
    gateway.http.ready(post(gateway, film, augment="uniform").json()["id"])
    assert layers() == {"base", "delta"}
    assert not gateway.writer.called("write_macro")
    assert post(gateway, film).json()["augment"] == "uniform"
    gateway.http.ready(post(gateway, film, augment="none").json()["id"])
    assert layers() == {"base"}


def test_a_full_job_queue_answers_429_and_keeps_nothing_of_the_upload(tmp_path, film):
    with running_gateway(tmp_path / "home", {"max_jobs": 1}) as gateway:
        gateway.writer.flowing.clear()
        post(gateway, film).raise_for_status()
        refused = post(gateway, colour_film(tmp_path / "other.mp4", ("red",), 4))
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert len(gateway.http.get("/v1/videos").json()["videos"]) == 1


def test_delete_removes_the_video_and_its_files(gateway, film, tmp_path):
    video_id = gateway.http.add(film)
    assert gateway.http.delete(f"/v1/videos/{video_id}").status_code == 204
    assert gateway.http.delete(f"/v1/videos/{video_id}").status_code == 404
    assert gateway.http.ask(video_id).status_code == 404
    assert not list((tmp_path / "home").rglob(f"*{video_id}*"))


@pytest.mark.parametrize(
    ("wanted", "part"),
    [("bytes=10-19", slice(10, 20)), ("bytes=-7", slice(-7, None)), ("bytes=100-", slice(100, None))],
)
def test_the_file_is_served_in_ranges(gateway, film, wanted, part):
    url = f"/v1/videos/{gateway.http.add(film)}/file"
    served = gateway.http.get(url, headers={"Range": wanted})
    assert (served.status_code, served.content) == (206, film.read_bytes()[part])
    assert gateway.http.get(url, headers={"Range": "bytes=99999999-"}).status_code == 416
