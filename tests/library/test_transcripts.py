"""The transcript through REST, the Client and the command line."""

import json
from dataclasses import replace

import pytest

from tests.scripted.gateway import colour_film, running_gateway
from videoevolve import Client
from videoevolve.cli.main import run
from videoevolve.core.media import Cue, Word

SPEECH = [
    Cue(2.25, 5.5, "Take 500 milligrams with water.", "Speaker 1", (Word(2.25, 2.5, "Take"),)),
    Cue(62.0, 64.75, "The walrus sings at dawn.", "Speaker 2", (Word(62.0, 62.25, "The"),)),
]


@pytest.fixture
def talk(tmp_path):
    return colour_film(tmp_path / "talk.mp4", sound=True)


@pytest.fixture
def path(gateway, talk):
    """The address of a video whose speech was recognised."""
    gateway.writer.speech, gateway.writer.texts = SPEECH, [(5, 9, "GATE 47")]
    video_id = gateway.http.add(talk)
    gateway.writer.calls.clear()
    gateway.embedding.calls.clear()
    return f"/v1/videos/{video_id}"


def lines(transcript):
    return [(cue["start"], cue["end"], cue["speaker"], cue["text"]) for cue in transcript["cues"]]


def perceived(gateway):
    return [method for method, *_ in gateway.writer.calls if method != "group"]


def remembered(gateway, path):
    return json.dumps(gateway.http.get(f"{path}/memory").json(), ensure_ascii=False)


def corrected(gateway, path, format="srt"):
    text = gateway.http.get(f"{path}/transcript", params={"format": format}).text
    return gateway.http.put(f"{path}/transcript", content=text.replace("Take 500", "Take 50"))


def test_it_is_served_in_each_format_with_no_second_recognition(gateway, path):
    srt, vtt, text = (gateway.http.get(f"{path}/transcript?format={name}") for name in ("srt", "vtt", "text"))
    assert srt.text.startswith("1\n00:00:02,250 --> 00:00:05,500\nSpeaker 1: Take 500 milligrams with water.\n\n2\n")
    assert vtt.text.startswith("WEBVTT\n\n00:00:02.250 --> 00:00:05.500\n<v Speaker 1>Take 500")
    assert text.text.endswith("01:02-01:04  Speaker 2: The walrus sings at dawn.\n")
    assert vtt.headers["content-type"] == "text/vtt; charset=utf-8"
    assert lines(gateway.http.get(f"{path}/transcript").json())[1] == (62, 64.75, "Speaker 2", SPEECH[1].text)
    assert gateway.writer.calls == []


@pytest.mark.parametrize("format", ["json", "text", "srt", "vtt"])
def test_a_corrected_line_updates_that_track_alone(gateway, path, format):
    before = gateway.http.get(f"{path}/memory").json()
    after = corrected(gateway, path, format).raise_for_status().json()
    assert lines(after)[0] == (2.25, 5.5, "Speaker 1", "Take 50 milligrams with water.")
    assert after["cues"][1]["words"] and after == gateway.http.get(f"{path}/transcript").json()
    assert perceived(gateway) == [] and "embed_images" not in dict(gateway.embedding.calls)
    assert gateway.http.get(f"{path}/memory").json()["macros"] == before["macros"]
    assert "500 m" not in remembered(gateway, path) and "GATE 47" in remembered(gateway, path)
    hits = gateway.http.post(f"{path}/search", json={"query": "50 milligrams"}).json()["hits"]
    assert "Take 50 milligrams" in hits[0]["text"]


def test_one_corrected_line_of_many_embeds_only_its_own_passages(gateway, talk):
    gateway.writer.speech = [Cue(2 * n, 2 * n + 1.5, f"The lantern stands on shelf {100 + n}.") for n in range(40)]
    path = f"/v1/videos/{gateway.http.add(talk)}/transcript"
    gateway.writer.calls.clear()
    gateway.embedding.calls.clear()
    gateway.http.put(path, content=gateway.http.get(path).text.replace("shelf 123", "shelf 321")).raise_for_status()
    embedded = [text for _, texts in gateway.embedding.calls for text in texts]
    assert embedded and all("shelf 321" in text for text in embedded)
    assert gateway.writer.calls == []


def test_a_correction_outlasts_a_rebuild_with_new_models_and_another_add(gateway, path, talk):
    transcript = corrected(gateway, path).json()
    gateway.writer.card = replace(gateway.writer.card, writer="better", speech="better")
    gateway.http.post(f"{path}/rebuild").raise_for_status()
    gateway.http.add(talk)
    assert gateway.http.get(path).json()["outdated"] is None
    assert gateway.http.get(f"{path}/transcript").json() == transcript
    assert set(perceived(gateway)) == {"write_macro"}


def test_an_imported_memory_is_corrected_and_keeps_its_delta(gateway, talk, tmp_path):
    with running_gateway(tmp_path / "other", augment={"strategy": "uniform"}) as other:
        other.writer.speech = SPEECH
        path = f"/v1/videos/{other.http.add(talk)}"
        exported = other.http.get(f"{path}/export").content
    gateway.http.post("/v1/imports", files={"file": ("memory", exported)}).raise_for_status()
    flashes = remembered(gateway, path).count("flash")
    corrected(gateway, path).raise_for_status()
    assert remembered(gateway, path).count("flash") == flashes > 0
    assert "Take 50 m" in remembered(gateway, path) and perceived(gateway) == []


def test_notes_that_a_model_took_from_a_misheard_word_are_written_again(gateway, talk):
    gateway.writer.card = replace(gateway.writer.card, reads_cues=True)
    gateway.writer.speech, gateway.writer.events = SPEECH, [(2, 5, "A dose of 500 mg is advised")]
    path = f"/v1/videos/{gateway.http.add(talk)}"
    gateway.writer.calls.clear()
    gateway.writer.events = [(2, 5, "A dose of 50 mg is advised")]
    corrected(gateway, path).raise_for_status()
    ((_, window, cues),) = gateway.writer.called("write_macro")
    assert (window.start, len(window.frames), cues[0].text) == (0, 15, "Take 50 milligrams with water.")
    assert "500 m" not in remembered(gateway, path)


def test_a_correction_does_not_wait_for_another_videos_build(gateway, path, tmp_path):
    gateway.writer.flowing.clear()
    waiting = gateway.http.upload(colour_film(tmp_path / "other.mp4", ("cyan",))).json()["id"]
    assert corrected(gateway, path).status_code == 200
    refused = gateway.http.put(f"/v1/videos/{waiting}/transcript", json={"cues": [{"start": 1, "end": 2, "text": "A"}]})
    assert refused.status_code == 409
    gateway.writer.flowing.set()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "no cues"),
        ("Words with no times", "no cues"),
        ('{"cues": []}', "no cues"),
        ('{"cues": [{"start": 1, "end": 2', "not a transcript in JSON"),
        ('{"cues": [{"start": "1", "end": 2, "text": "A"}]}', "cues[0].start"),
        ('{"cues": [{"start": 5, "end": 2, "text": "A"}]}', "cue 1 runs from 5 to 2"),
        ('{"cues": [{"start": 500, "end": 502, "text": "A"}]}', "after the video's end"),
    ],
)
def test_a_faulty_transcript_is_refused_and_the_stored_one_stays(gateway, path, body, cause):
    before = gateway.http.get(path).json()
    refused = gateway.http.put(f"{path}/transcript", content=body)
    assert (refused.status_code, cause in refused.json()["error"]["message"]) == (400, True)
    assert gateway.http.get(path).json() == before


def test_the_client_corrects_cues_and_renames_speakers(gateway, path):
    with Client(gateway.url) as client:
        first, second = client.transcript("talk").cues
        client.replace_transcript("talk", [first, replace(second, text="The walrus sleeps.")])
        client.rename_speakers("talk", {"Speaker 1": "Speaker 2", "Speaker 2": "Ada Moss"})
        assert client.transcript_text("talk").splitlines() == [
            "00:02-00:05  Speaker 2: Take 500 milligrams with water.",
            "01:02-01:04  Ada Moss: The walrus sleeps.",
        ]
        assert client.transcript("talk").cues[0].words == first.words
    assert perceived(gateway) == []


def test_the_command_prints_the_librarys_own_and_takes_it_back(gateway, path, talk, tmp_path, monkeypatch, capsys):
    def cli(*arguments, code=0):
        assert run(["transcript", *map(str, arguments)]) == code
        printed = capsys.readouterr()
        return printed.err if code else printed.out

    monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)
    saved = tmp_path / "saved.srt"
    saved.write_text(cli(talk, "--format", "srt").replace("walrus", "seal"), encoding="utf-16")
    cli("talk", "--replace", saved)
    cli("talk", "--rename-speaker", "Speaker 2=Ada")
    assert cli("talk").endswith("01:02-01:04  Ada: The seal sings at dawn.\n")
    assert "its speakers are Speaker 1, Ada" in cli("talk", "--rename-speaker", "Bob=Rob", code=2)
    assert perceived(gateway) == []
