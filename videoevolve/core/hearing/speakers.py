"""Gives each cue the voice that speaks it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from videoevolve.core.media import Cue, Span
from videoevolve.core.ports.writer import SpeakerTurn
from videoevolve.core.spans import Timed, total_seconds, union, within

MIN_VOICE_SECONDS = 5.0
MIN_VOICE_SHARE = 0.1
"""A voice counts as a speaker only if it reaches one of these limits. Less is usually a laugh or a change of tone."""
MIN_TURN_WORDS = 3
"""The fewest words for which a cue is cut at a change of speaker. Word times are too rough for fewer."""


def with_speakers(cues: Sequence[Cue], turns: Sequence[SpeakerTurn]) -> list[Cue]:
    """Names the voices "Speaker 1", "Speaker 2" and so on, as they first speak. A single voice gets no name.

    A cue with word times is cut where its speaker changes.
    """
    spoken = {voice: union(turn for turn in turns if turn.voice == voice) for voice in {turn.voice for turn in turns}}
    enough = min(MIN_VOICE_SECONDS, MIN_VOICE_SHARE * total_seconds(turns))
    spoken = {voice: spans for voice, spans in spoken.items() if total_seconds(spans) >= enough}
    parts = [part for cue in cues for part in _cut_by_voice(cue, spoken)]
    voices = dict.fromkeys(voice for _, voice in parts if voice is not None)
    if len(voices) < 2:
        return list(cues)
    names = {voice: f"Speaker {number}" for number, voice in enumerate(voices, 1)}
    return [cue if voice is None else replace(cue, speaker=names[voice]) for cue, voice in parts]


def _voice_during(time: Timed, spoken: dict[int, list[Span]]) -> int | None:
    seconds = {voice: total_seconds(within(spans, time)) for voice, spans in spoken.items()}
    return max((voice for voice in seconds if seconds[voice] > 0), key=seconds.__getitem__, default=None)


def _cut_by_voice(cue: Cue, spoken: dict[int, list[Span]]) -> Iterator[tuple[Cue, int | None]]:
    main = _voice_during(cue, spoken)
    turns = [(voice, len(list(words))) for voice, words in groupby(_voices_of_words(cue, spoken, main))]
    if len(turns) < 2:
        yield cue, main
        return
    first, text = 0, cue.text
    for voice, count in turns:
        words, end = cue.words[first : first + count], 0
        for word in words:
            end = max(end, text.find(word.text, end) + len(word.text))
        yield replace(cue, start=words[0].start, end=words[-1].end, text=text[:end].strip(), words=words), voice
        first, text = first + count, text[end:]


def _voices_of_words(cue: Cue, spoken: dict[int, list[Span]], main: int | None) -> list[int | None]:
    """Each word's voice. The cue's main voice keeps the words during which it speaks, and short runs of others."""
    if main is None:
        return []
    heard = []
    for word in cue.words:
        mostly_main = total_seconds(within(spoken[main], word)) >= (word.end - word.start) / 2
        voice = main if mostly_main else _voice_during(word, spoken)
        heard.append(main if voice is None else voice)
    voices: list[int | None] = []
    for voice, run in groupby(heard):
        count = len(list(run))
        voices += [voice if count >= MIN_TURN_WORDS else main] * count
    return voices
