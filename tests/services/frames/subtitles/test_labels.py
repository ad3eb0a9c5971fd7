import pytest

from videoevolve.services.frames.subtitles.files import read_subtitles


def turns(*texts):
    blocks = (f"00:{2 * i:02}.000 --> 00:{2 * i + 1:02}.000\n{text}\n\n" for i, text in enumerate(texts))
    cues = read_subtitles("a.vtt", f"WEBVTT\n\n{''.join(blocks)}".encode(), 60).cues
    return [(cue.speaker, cue.text) for cue in cues]


def test_webvtt_voices_name_speakers_and_split_a_shared_cue():
    assert turns("<v.loud Q&amp;A Desk>Ready?</v>\n<v Ann Lee>Yes: now.</v>", "(A door shuts.)") == [
        ("Q&A Desk", "Ready?"),
        ("Ann Lee", "Yes: now."),
        ("", "(A door shuts.)"),
    ]


@pytest.mark.parametrize(
    "name", ["Ann Lee", "Dr. Jan van Dijk", "Ann Lee (she/her)", "Lee, Ann", "ann.lee", "SPEAKER_01", "Анна", "山田"]
)
def test_a_meeting_transcript_names_every_line(name):
    assert turns(f"{name}: We start at 10:30.", "Bo: One thing: the room.") == [
        (name, "We start at 10:30."),
        ("Bo", "One thing: the room."),
    ]


def test_other_ways_to_write_a_label():
    assert turns("[Ann]: One.", ">> BO: Two.", "山田：三。", "- Ann: Four.\n- Five.") == [
        ("Ann", "One."),
        ("BO", "Two."),
        ("山田", "三。"),
        ("Ann", "Four."),
        ("", "- Five."),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ("Note: bring a coat.",),
        ("Its name is Yuan,", "Chinese: 元", "and its capital Dadu,", "Chinese: 大都", "in the north."),
        ("Step 1: open it.", "Step 2: close it."),
        ("Here is the plan: we wait.", "See https://example.org", "Paris: a city of light.", "It is 10:30.", "Go."),
    ],
)
def test_other_colons_are_text(texts):
    assert turns(*texts) == [("", text) for text in texts]


def test_a_label_on_the_first_cue_of_each_turn_lasts_to_the_next():
    found = turns("Ann: One.", "Two.", "Three.", "Bo: Four.", "Five.", "Ann: Six.", "Seven.", "Bo: Eight.", "Nine.")
    assert [speaker for speaker, _ in found] == ["Ann"] * 3 + ["Bo"] * 2 + ["Ann"] * 2 + ["Bo"] * 2


def test_a_label_in_film_captions_lasts_to_the_end_of_its_sentence():
    found = turns("Who is there?", "GUARD: Open the door", "or we break it.", "Never.")
    assert [speaker for speaker, _ in found] == ["", "GUARD", "GUARD", ""]


@pytest.mark.parametrize("name", ["+1 555 010 0199", "1555****199", "(555) 010-0199"])
def test_a_caller_is_named_by_the_telephone_number(name):
    assert turns("Ann: Who pays", f"{name}: I do.", "Bo: Good.")[1] == (name, "I do.")


@pytest.mark.parametrize("label", ["🌸 Cy", "3rd floor room", 'Cy "Red" Fox', "Cy Fox | Head of Sales | North Region"])
def test_a_line_with_a_label_that_is_not_understood_is_not_given_to_the_speaker_before(label):
    found = turns("Ann: Who pays?", f"{label}: I do.", "Bo: Good.", "Ann: Thanks.")
    assert found[1] == ("", f"{label}: I do.")
