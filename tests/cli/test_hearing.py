"""`transcript` with the real speech models, on the kinds of recording in which speech is easily lost."""

import json

import numpy as np
import pytest

from tests.scripted.speech import narration, pause, sound_file, spoken
from tests.scripted.videos import remux
from videoevolve.cli.main import run

BUDGET = "I will send the budget to everyone on Friday morning, and then I will book a room for the next meeting."


@pytest.fixture
def transcript(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("VIDEOEVOLVE_HOME", str(tmp_path / "home"))

    def call(*arguments):
        assert run(["transcript", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return call


def only_cue(transcript, word):
    (cue,) = [cue for cue in transcript["cues"] if word in cue["text"].lower()]
    return cue


def test_lines_keep_their_times_after_silence_and_one_voice_gets_no_name(transcript, tmp_path):
    heard = transcript(sound_file(tmp_path / "late.mka", np.concatenate([pause(7), narration(0, 13.5)])))
    assert only_cue(heard, "welcome")["start"] == pytest.approx(7.8, abs=0.5)
    ferry = only_cue(heard, "crossing")
    assert (ferry["start"], ferry["end"]) == pytest.approx((16, 20), abs=0.5)
    assert " ".join(word["text"] for word in ferry["words"]) == ferry["text"]
    assert {cue["speaker"] for cue in heard["cues"]} == {""} and not heard["gaps"]


def test_a_microphone_in_opposite_phase_on_the_second_track(transcript, tmp_path):
    voice = narration(8, 13.5)
    path = sound_file(tmp_path / "obs.mka", (voice * 0, {"title": "Desktop"}), np.stack([voice, -voice]))
    assert only_cue(transcript(path), "crossing")["speaker"] == ""


def test_each_track_is_a_speaker_and_their_mix_is_not_heard_twice(transcript, tmp_path):
    first, second = narration(8, 13.5), spoken(BUDGET)
    ann, bo = np.concatenate([first, second * 0]), np.concatenate([first * 0, second])
    heard = transcript(sound_file(tmp_path / "call.mka", ann + bo, (ann, {"title": "Ann"}), bo))
    assert (only_cue(heard, "crossing")["speaker"], only_cue(heard, "friday")["speaker"]) == ("Ann", "Track 3")


def test_a_second_language_within_one_window(transcript, tmp_path):
    spanish = spoken("Buenos días a todos. El tren para Madrid sale mañana desde la estación central.", "es")
    heard = transcript(sound_file(tmp_path / "two.mka", np.concatenate([narration(0, 13.5), spanish])))
    assert only_cue(heard, "crossing")["end"] < 14 and only_cue(heard, "buenos días")["start"] > 13


def test_voices_are_told_apart_and_known_again(transcript, tmp_path):
    parts = [narration(0, 5.5), spoken(BUDGET), pause(20), narration(8, 13.5)]
    heard = transcript(sound_file(tmp_path / "meeting.mka", np.concatenate(parts)))
    speakers = [only_cue(heard, word)["speaker"] for word in ("welcome", "friday", "crossing")]
    assert speakers == ["Speaker 1", "Speaker 2", "Speaker 1"]


def test_a_term_guides_the_spelling(transcript, tmp_path):
    path = sound_file(tmp_path / "guide.mka", narration(0, 5.5))
    assert "Puffyn" not in only_cue(transcript(path), "welcome")["text"]
    assert "Puffyn" in only_cue(transcript(path, "--terms", "Puffyn Island"), "welcome")["text"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("talk.en.forced.srt", "NORTH GATE"),
        ("talk.sbv", "Mara Quill: sorry, running late"),
        ("talk.srt", "F/2.8, ISO 100, GPS (10.1, 50.2)"),
        ("inside.srt", "F/2.8, ISO 100, GPS (10.1, 50.2)"),
    ],
)
def test_subtitles_that_are_not_the_speech_stand_beside_it(transcript, tmp_path, name, text):
    path = sound_file(tmp_path / "talk.mka", narration(8, 13.5))
    (tmp_path / name).write_text(
        "".join(f"{i}\n00:00:0{2 * i},000 --> 00:00:0{2 * i + 2},000\n{text}\n\n" for i in range(3))
    )
    if name == "inside.srt":
        path = remux(path, tmp_path / "both.mkv", [("eng", tmp_path / name)])
    heard = transcript(path)
    assert (heard["source"], only_cue(heard, "crossing")["source"], len(heard["notices"])) == ("mixed", "speech", 1)
    assert sum(cue["source"] == "aside" for cue in heard["cues"]) == 3


def test_subtitles_over_silence_need_no_model(transcript, tmp_path, monkeypatch):
    for setting in ("SPEECH_MODEL", "SEGMENTATION_MODEL"):
        monkeypatch.setenv(f"VIDEOEVOLVE_WRITER__{setting}", str(tmp_path))
    (tmp_path / "quiet.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:03.000\n<v Ann>Hello.\n")
    heard = transcript(sound_file(tmp_path / "quiet.mka", pause(40)))
    assert (heard["source"], only_cue(heard, "hello")["speaker"]) == ("subtitle", "Ann")
