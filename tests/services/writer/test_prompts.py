"""The subtitles that a served Writer is shown. Under the `paper` profile, nothing else keeps what they say."""

import pytest

from videoevolve.core.media import Cue
from videoevolve.core.ports.writer import NamedCue, Observation
from videoevolve.services.writer.prompts import macro_request, observe_request


def for_macro(cues):
    return macro_request(0, 30, cues)


def for_observation(cues):
    named = tuple(NamedCue(f"q{number}", cue) for number, cue in enumerate(cues))
    return observe_request(Observation(0, 30, (), named, ("general",), (), 256, True))


@pytest.mark.parametrize("request_of", [for_macro, for_observation])
def test_a_line_comes_with_its_speakers_name_but_not_with_a_voices_number(request_of):
    request = request_of([Cue(0, 2, "I will pay.", "Ann Lee"), Cue(2, 4, "I will drive.", "Speaker 2")])
    assert '"Ann Lee: I will pay."' in request and '"I will drive."' in request


@pytest.mark.parametrize("request_of", [for_macro, for_observation])
def test_telemetry_does_not_crowd_out_the_speech(request_of):
    readings = [Cue(second, second + 1, "iso: 100, shutter: 1/320, " * 8, source="aside") for second in range(28)]
    assert "The roof leaks." in request_of([*readings, Cue(28, 30, "The roof leaks.")])
