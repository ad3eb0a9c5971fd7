"""Choosing between subtitles and speech with `add`, and what `list` and `show` say about the choice."""

import json

import pytest

from tests.scripted.gateway import colour_film, subtitle_file
from videoevolve.cli.main import run
from videoevolve.core.media import Cue


@pytest.fixture
def talk(gateway, monkeypatch, tmp_path):
    """A film in which one line is spoken."""
    monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)
    gateway.writer.speech = (Cue(41.0, 44.0, "As it was heard"),)
    return colour_film(tmp_path / "talk.mp4", ("red", "green"), sound=True)


@pytest.fixture
def printed(capsys):
    def call(*arguments, code=0):
        assert run([str(argument) for argument in arguments]) == code
        return "".join(capsys.readouterr())

    return call


def test_subtitles_stay_ignored_until_some_are_given(talk, printed):
    beside = subtitle_file(talk.with_suffix(".srt"), "As it was written")
    printed("add", talk)
    assert "words from subtitles" in printed("list")
    printed("add", talk, "--no-subtitles")
    assert "subtitles are ignored for this video" in printed("add", talk)
    printed("rebuild", "talk")
    assert "As it was heard" in printed("transcript", "talk")
    for command in (("list",), ("show", "talk")):
        assert "words from recognised speech" in (said := printed(*command)) and "Subtitles were ignored" in said
    printed("add", talk, "--subtitles", beside)
    assert "As it was written" in printed("transcript", "talk")
    assert "given and ignored at once" in printed("add", talk, "--subtitles", beside, "--no-subtitles", code=2)


def test_terms_reach_recognition_and_stay(talk, gateway, printed):
    printed("add", talk)
    printed("add", talk, "--terms", "Zürich, gRPC", "--terms", "Ines Varga")
    printed("add", talk, "--language", "en")
    terms = ("Zürich", "gRPC", "Ines Varga")
    assert [call[-1] for call in gateway.writer.called("transcribe")] == [(), terms, terms]
    assert json.loads(printed("list", "--json"))["videos"][0]["terms"] == list(terms)
    assert "600 characters" in printed("add", talk, "--terms", "x" * 601, code=2)


@pytest.mark.parametrize("content", ["", "no times here", "1\n00:20:00,000 --> 00:20:01,000\nAnother film's\n"])
def test_a_bad_file_beside_the_video_is_passed_over_and_a_given_one_refused(talk, printed, content):
    (beside := talk.with_suffix(".srt")).write_text(content)
    assert "talk.srt" in printed("add", talk, "--subtitles", beside, code=2)
    assert "passed over" in printed("add", talk)
    assert "passed over" in printed("list") and "As it was heard" in printed("transcript", "talk")
    subtitle_file(beside, "As it was written")
    printed("add", talk)
    beside.write_text(content)
    assert "passed over" in printed("add", talk)
    assert "As it was written" in printed("transcript", "talk")
