"""One transcript from several sound tracks: a microphone each, a mix of them, or the same sound again."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from videoevolve.core.hearing.wording import CueIndex
from videoevolve.core.media import Cue, SoundTrack, Transcript, join_gaps
from videoevolve.core.spans import subtract, total_seconds, union, within

ECHO_MARGIN = 0.5
COPY_SHARE = 0.3
"""A track that repeats this much of the others is a mix or a copy."""
OWN_SHARE = 0.1
"""A mix or copy with less speech of its own than this has no speaker of its own."""
DUB_OVERLAP = 0.7
DUB_COVERAGE = 0.5
"""A track that speaks during less of the main one's speech holds someone's remarks, and is no dub."""


def merge_tracks(heard: Mapping[SoundTrack, Transcript]) -> Transcript:
    """Everything that was said, once. Where tracks hold different speech, each is a speaker, named by its title.

    The first track is the one that a player would choose.
    """
    speaking = {track: transcript for track, transcript in heard.items() if transcript.cues}
    main = next(iter(speaking.values()), Transcript())
    dubs = [track for track, transcript in speaking.items() if _is_dub(transcript, main)]
    kept: dict[SoundTrack, list[Cue]] = {}
    speakers = []
    # The track with least speech goes first, so that a person's words come from their microphone and not the mix.
    for track in sorted((track for track in speaking if track not in dubs), key=lambda t: _seconds(speaking[t])):
        kept[track] = _own_cues(speaking[track], [cue for cues in kept.values() for cue in cues])
        if total_seconds(kept[track]) >= OWN_SHARE * _seconds(speaking[track]):
            speakers.append(track)
    if len(speakers) > 1:
        names = _names(list(kept))
        kept = {track: [replace(cue, speaker=names[track]) for cue in cues] for track, cues in kept.items()}
    cues = tuple(sorted((cue for cues in kept.values() for cue in cues), key=lambda cue: cue.start))
    gaps = join_gaps(gap for track, transcript in heard.items() if track not in dubs for gap in transcript.gaps)
    notices = tuple(left_out_notice(track, f"it is a dub in {speaking[track].language}") for track in dubs)
    return Transcript(cues, "speech" if cues else "none", main.language, notices, gaps)


def left_out_notice(track: SoundTrack, reason: str) -> str:
    return f"Sound track {track.number} was left out: {reason}"


def _seconds(transcript: Transcript) -> float:
    return total_seconds(transcript.cues)


def _is_dub(transcript: Transcript, main: Transcript) -> bool:
    """Whether it speaks another language at the same times as the main track, and at many of those times."""
    is_in_step = _share_during(transcript, main) >= DUB_OVERLAP and _share_during(main, transcript) >= DUB_COVERAGE
    return transcript.language != main.language and is_in_step


def _share_during(transcript: Transcript, other: Transcript) -> float:
    """The share of a track's speech during which the other one speaks too."""
    apart = total_seconds(subtract(union(transcript.cues), union(other.cues, ECHO_MARGIN)))
    return 1 - apart / _seconds(transcript) if apart else 1.0


def _own_cues(transcript: Transcript, others: list[Cue]) -> list[Cue]:
    index = CueIndex(others)
    own = [cue for cue in transcript.cues if not index.repeats(cue, ECHO_MARGIN)]
    if total_seconds(own) > (1 - COPY_SHARE) * _seconds(transcript):
        return own
    # In a copy, other words at the same time are the same speech, heard differently.
    taken = union(others, ECHO_MARGIN)
    return [cue for cue in own if total_seconds(within(taken, cue)) < 0.8 * (cue.end - cue.start)]


def _names(tracks: list[SoundTrack]) -> dict[SoundTrack, str]:
    titles = Counter(track.title for track in tracks)
    return {
        track: track.title if track.title and titles[track.title] == 1 else f"Track {track.number}" for track in tracks
    }
