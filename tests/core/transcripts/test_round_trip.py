"""What is written out and read back unchanged is the same transcript, and a change touches only its own line."""

from dataclasses import replace

import pytest

from videoevolve.core.media import Cue, Gap, Transcript, Word
from videoevolve.core.transcripts.edits import checked_cues, edited_transcript, restored_from_file
from videoevolve.core.transcripts.formats import format_cues
from videoevolve.services.frames.subtitles.files import read_subtitles

FORMATS = ["text", "srt", "vtt"]
WORDS = (Word(0.52, 0.9, "Take"), Word(0.9, 2.0, "500"), Word(2.0, 3.48, "milligrams."))
MEETING = (
    Cue(0.52, 3.48, "Take 500 milligrams.", "Speaker 1", WORDS),
    Cue(3.6, 3.9, "Yes.", "Dr. Zoë O'Neil"),
    Cue(3.7, 6.25, "Is x < y & y > z in vector<int>?", "R&D"),
    Cue(8.0, 9.5, "Write <b>bold</b> and &amp; as they are.", "Speaker 1"),
    Cue(3661.001, 3663.0, "请多喝水。", "王芳"),
)
NARRATED = (Cue(1.25, 3.0, "Anna: a name, then a colon."), Cue(4.0, 6.5, "12"), Cue(7.0, 9.0, "NOTE this, please."))


def read_back(stored, format, change=lambda text: text):
    text = change(format_cues(stored.cues, format))
    read = read_subtitles("sent", text.encode(), 4000.0)
    return edited_transcript(stored, restored_from_file(stored, read.cues, text))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("cues", [MEETING, NARRATED, (*MEETING[:1], *NARRATED)])
def test_an_unchanged_file_changes_nothing(format, cues):
    if format == "text":  # it has no way to escape a tag
        cues = tuple(cue for cue in cues if "<b>" not in cue.text)
    stored = Transcript(cues, "speech", "en")
    assert read_back(stored, format) == stored


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_a_file_gives_the_same_cues_and_speakers_in_another_library(format):
    read = read_subtitles("sent", format_cues(MEETING, format).encode(), 4000.0)
    assert read.cues == tuple(replace(cue, words=()) for cue in MEETING)


@pytest.mark.parametrize("format", FORMATS)
def test_a_corrected_line_keeps_its_time_and_speaker_and_the_others_their_word_times(format):
    stored = Transcript((*MEETING[:3], Cue(20.4, 22.9, "Thanks, Jon.")), "speech", "en")
    edited = read_back(stored, format, lambda text: text.replace("Jon", "Joan").replace("Yes.", "No."))
    expected = [MEETING[0], replace(MEETING[1], text="No."), MEETING[2], Cue(20.4, 22.9, "Thanks, Joan.")]
    assert edited == Transcript(tuple(replace(cue, source="speech") for cue in expected), "edited", "en")
    assert read_back(stored, format, lambda text: text.replace("500", "50")).cues[0].words == ()


@pytest.mark.parametrize("format", FORMATS)
def test_a_line_can_be_given_a_speaker(format):
    stored = Transcript((*MEETING[:2], Cue(20.4, 22.9, "Thanks.")), "speech")
    label = "<v Speaker 1>" if format == "vtt" else "Speaker 1: "
    edited = read_back(stored, format, lambda text: text.replace("Thanks.", f"{label}Thanks."))
    assert edited.cues[2] == Cue(20.4, 22.9, "Thanks.", "Speaker 1", source="speech")


def test_colour_codes_and_control_characters_are_left_out():
    stored = Transcript(MEETING[:3], "speech")
    assert read_back(stored, "text", lambda text: f"\x1b[32m{text}\x1b[0m") == stored
    assert checked_cues([Cue(1, 2, "\x1b[32mTwo\nlines\0", "Ada\0")], 10.0) == [Cue(1, 2, "Two lines", "Ada")]


def test_a_line_that_is_typed_into_a_gap_closes_it_and_an_aside_stays_one():
    gaps = Gap(10, 14, "nothing was recognised"), Gap(30, 35, "nothing was recognised")
    stored = Transcript((Cue(1, 2, "ALT 120 m", source="aside"),), "mixed", gaps=gaps)
    edited = read_back(stored, "vtt", lambda text: text + "00:11.000 --> 00:13.000\nLanding now.\n")
    assert (edited.cues, edited.gaps) == ((stored.cues[0], Cue(11, 13, "Landing now.")), gaps[1:])


@pytest.mark.parametrize("format", FORMATS)
def test_a_few_words_among_much_telemetry_survive_a_correction(format):
    readings = [Cue(second, second + 1, f"ISO 100, {second}.5 m, 3 m/s", source="aside") for second in range(30)]
    said = [
        Cue(4.2, 6.5, "Here is the roof.", source="speech"),
        Cue(9.3, 12.1, "See tiles 3, 4 and 9.", source="speech"),
    ]
    stored = Transcript(tuple(sorted([*readings, *said], key=lambda cue: cue.start)), "mixed")
    edited = read_back(stored, format, lambda text: text.replace("roof", "wall"))
    assert [cue for cue in edited.cues if cue not in readings] == [replace(said[0], text="Here is the wall."), said[1]]
    assert len(edited.cues) == len(stored.cues)
