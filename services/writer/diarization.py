"""Works out who speaks when, by matching each voice that segmentation finds with the voices heard before.

A voice is known by a few short samples of it. The caller carries these from one stretch of a recording to the next.
"""

from videoevolve.core.media import SAMPLE_RATE
from videoevolve.core.ports.writer import Diarization, SpeakerTurn, Voice
from videoevolve.core.spans import total_seconds
from videoevolve.services.writer.samples import Samples, excerpt, pcm_of, samples_of
from videoevolve.services.writer.segmentation import LocalSpeaker, Segmenter

MAX_VOICES = 8
"""The most voices that are told apart, since each adds to the time of matching. Further ones get no label."""
SAMPLES_PER_VOICE = 3
SAMPLE_SECONDS = 4.0
MIN_SECONDS_TO_MATCH = 0.3
"""Shorter speech than this gets no speaker."""
MIN_SECONDS_FOR_NEW_VOICE = 2.0
"""Shorter speech than this may match a known voice, but never starts a new one or adds a sample."""

SAME_VOICE = 0.4
"""Two samples with at least this similarity are one voice. It is low, so that a speaker is seldom split in two."""
SURELY_SAME_VOICE = 0.85
"""The similarity at which no other voice is tried."""


def diarize(
    segmenter: Segmenter, samples: Samples, speakers: list[LocalSpeaker], start: float, known: tuple[Voice, ...]
) -> Diarization:
    """The turns in a stretch that begins at `start`, and the known voices with any new ones after them."""
    voices = _Voices(segmenter, known)
    turns = []
    # Long speech goes first, so that a voice is already known when a short remark of it is matched.
    for speaker in sorted(speakers, key=lambda each: total_seconds(each.alone) < MIN_SECONDS_FOR_NEW_VOICE):
        seconds = total_seconds(speaker.alone)
        if seconds < MIN_SECONDS_TO_MATCH:
            continue
        sample = excerpt(samples, speaker.alone)[: round(SAMPLE_SECONDS * SAMPLE_RATE)]
        voice = voices.identify(sample, may_learn=seconds >= MIN_SECONDS_FOR_NEW_VOICE)
        if voice is not None:
            turns += [SpeakerTurn(start + span.start, start + span.end, voice) for span in speaker.speaking]
    return Diarization(tuple(sorted(turns, key=lambda turn: turn.start)), voices.known())


class _Voices:
    """The voices known so far, each as a list of samples."""

    def __init__(self, segmenter: Segmenter, known: tuple[Voice, ...]) -> None:
        self._segmenter = segmenter
        self._samples = [[samples_of(pcm) for pcm in voice.samples] for voice in known]

    def known(self) -> tuple[Voice, ...]:
        return tuple(Voice(tuple(map(pcm_of, samples))) for samples in self._samples)

    def identify(self, sample: Samples, may_learn: bool) -> int | None:
        """The number of the sample's voice, or None. With `may_learn`, an unknown voice is added."""
        voice = self._best_match(sample)
        if voice is None and may_learn and len(self._samples) < MAX_VOICES:
            voice = len(self._samples)
            self._samples.append([])
        if voice is None:
            return None
        if may_learn and len(self._samples[voice]) < SAMPLES_PER_VOICE:
            self._samples[voice].append(sample)
        return voice

    def _best_match(self, sample: Samples) -> int | None:
        """Tries each voice's first sample before any voice's second, and stops as soon as one matches well.

        Older voices go first, so that a voice made by mistake from one odd moment never takes over its speaker.
        """
        scores: dict[int, float] = {}
        for place in range(SAMPLES_PER_VOICE):
            for voice, known in enumerate(self._samples):
                if place < len(known):
                    score = self._segmenter.similarity(known[place], sample)
                    if score >= SURELY_SAME_VOICE:
                        return voice
                    scores[voice] = max(score, scores.get(voice, 0.0))
        return max((voice for voice in scores if scores[voice] >= SAME_VOICE), key=scores.__getitem__, default=None)
