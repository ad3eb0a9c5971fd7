from videoevolve.core.hearing.sound_tracks import merge_tracks
from videoevolve.core.hearing.speakers import with_speakers
from videoevolve.core.media import Cue, SoundTrack, Transcript, Word
from videoevolve.core.ports.writer import SpeakerTurn


def timed(start, text):
    """A cue with one word a second."""
    words = tuple(Word(start + place, start + place + 1, word) for place, word in enumerate(text.split()))
    return Cue(start, words[-1].end, text, words=words)


def turns_of(cues):
    return [(cue.speaker, cue.text) for cue in cues]


def test_a_cue_is_cut_where_its_speaker_changes_and_voices_are_numbered_as_they_first_speak():
    cues = [timed(0, "so what can I do, I never hear that"), timed(9, "Nor do I, really")]
    turns = [SpeakerTurn(0, 5, 7), SpeakerTurn(5, 9, 2), SpeakerTurn(9, 12, 7), SpeakerTurn(12, 13, 2)]
    named = with_speakers(cues, turns)
    assert turns_of(named) == [
        ("Speaker 1", "so what can I do,"),
        ("Speaker 2", "I never hear that"),
        ("Speaker 1", "Nor do I, really"),
    ]
    assert (named[0].end, named[1].start, len(named[1].words)) == (5, 5, 4)


def test_one_odd_moment_does_not_make_a_lecture_a_dialogue():
    cues = [timed(0, "a long lecture"), timed(100, "ha ha")]
    assert with_speakers(cues, [SpeakerTurn(0, 100, 0), SpeakerTurn(100, 102, 1)]) == cues


def test_the_same_sound_on_two_tracks_is_kept_once_and_names_nobody():
    stereo = Transcript((Cue(0, 4, "We meet at the harbour."), Cue(5, 6, "Bring coats.")), "speech", "en")
    surround = Transcript((Cue(0, 4.1, "We meet at the harbor."), Cue(5, 6, "Ring goats.")), "speech", "en")
    assert merge_tracks({SoundTrack(1, "Stereo"): stereo, SoundTrack(2, "5.1"): surround}) == stereo


def test_people_who_talk_at_once_on_their_own_tracks_are_both_kept():
    first, second = (Transcript((Cue(0, 4, text),), "speech", "en") for text in ("It is late.", "Not for me."))
    merged = merge_tracks({SoundTrack(1, "Mic"): first, SoundTrack(2, "Mic"): second})
    assert turns_of(merged.cues) == [("Track 1", "It is late."), ("Track 2", "Not for me.")]


def test_a_dub_without_a_language_tag_is_left_out_with_a_notice():
    english = Transcript((Cue(0, 4, "Good morning."),), "speech", "en")
    merged = merge_tracks(
        {SoundTrack(1): english, SoundTrack(2): Transcript((Cue(0, 4, "Guten Tag."),), "speech", "de")}
    )
    assert (merged.cues, merged.notices) == (english.cues, ("Sound track 2 was left out: it is a dub in de",))


def test_remarks_in_another_language_over_a_talk_are_no_dub():
    talk = Transcript((Cue(0, 10, "A long sentence."), Cue(10, 20, "And another one.")), "speech", "en")
    remark = Transcript((Cue(5, 8, "Das stimmt nicht."),), "speech", "de")
    merged = merge_tracks({SoundTrack(1, "Desktop"): talk, SoundTrack(2, "Mic"): remark})
    assert ("Mic", "Das stimmt nicht.") in turns_of(merged.cues) and not merged.notices
