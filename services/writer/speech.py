"""Speech recognition for one stretch of sound. All detected speech is either transcribed or reported as a gap.

Whisper writes each window in one language. It skips or translates a second one, and sometimes skips a sentence. So
speech that the first pass left without words, or with doubtful ones, is recognised again on its own.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import fmean

from videoevolve.core.media import Gap, Span, Transcript
from videoevolve.core.spans import runs, subtract, total_seconds, union, within
from videoevolve.services.writer.recognizer import CLIP_SECONDS, Hints, Recognized, RecognizedWord, Recognizer
from videoevolve.services.writer.samples import Samples, excerpt
from videoevolve.services.writer.utterances import SENTENCE_END, Line, cue_of, lines_of

UNHEARD = "speech was found here, but no words could be made out"

RETRIES = 2
"""How many passes may follow the first."""
MIN_UNHEARD_SECONDS = 1.5
"""Speech without words that is shorter than this is taken for a laugh, a cough or a hesitation."""
MIN_GAP_SECONDS = 2.0
"""Speech that no pass found words for is reported as a gap if it lasts this long."""
MIN_DOUBTFUL_SECONDS = 4.0
"""Speech with doubtful words is recognised again if it lasts this long."""
DOUBTFUL_PROBABILITY = 0.55
"""A line is doubtful if its words' mean probability is below this. It may be a translation."""
MIN_PROBABILITY = 0.35
"""A line from a later pass is dropped if its probability is below this, since it is a guess at noise."""
MAX_WORD_SECONDS = 1.2
"""The longest that one word may last. Whisper stretches a word over any skipped speech beside it."""
WORD_MARGIN = 0.4
"""Speech within this many seconds of a recognised word counts as heard."""
RUN_PAUSE = 2.0
"""Spans of speech with a pause longer than this between them are retried separately."""

Clip = list[Span]
"""Spans of speech that are recognised together, with the silence between them cut out."""


@dataclass(frozen=True, slots=True)
class _HeardLine:
    """A recognised line, and the language that it was written in."""

    words: Line
    language: str

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def probability(self) -> float:
        return fmean(word.probability for word in self.words)


async def transcribe(
    recognizer: Recognizer, samples: Samples, speech: list[Span], start: float, hints: Hints
) -> Transcript:
    """The transcript of a stretch of sound that begins `start` seconds into the video.

    `speech` holds the spans in which the detector found speech, in seconds from the stretch's first sample.
    """
    if not speech:
        return Transcript()
    passes = _Passes(recognizer, samples, speech)
    lines = await passes.run(hints)
    cues = tuple(cue_of(line.words, start) for line in lines)
    gaps = tuple(
        Gap(round(start + run[0].start, 2), round(start + run[-1].end, 2), UNHEARD)
        for run in passes.unheard(lines)
        if total_seconds(run) >= MIN_GAP_SECONDS
    )
    return Transcript(cues, "speech" if cues else "none", _main_language(lines), gaps=gaps)


class _Passes:
    """The passes of recognition over one stretch. All times are seconds from its first sample."""

    def __init__(self, recognizer: Recognizer, samples: Samples, speech: list[Span]) -> None:
        self._recognizer, self._samples, self._speech = recognizer, samples, speech
        self._tried: list[Clip] = []

    async def run(self, hints: Hints) -> list[_HeardLine]:
        """Recognises all the speech, and then tries again what is missing or doubtful, in any language."""
        lines = [line for heard in await self._recognize(_packed(self._speech), hints) for line in heard]
        for _ in range(RETRIES):
            clips = [clip for run in self._to_retry(lines) for clip in self._untried(run)]
            if not clips:
                break
            any_language = Hints("", hints.terms, _main_language(lines) or hints.language)
            for clip, heard in zip(clips, await self._recognize(clips, any_language), strict=True):
                lines = _with_better(lines, [line for line in heard if line.probability >= MIN_PROBABILITY], clip)
        return lines

    def unheard(self, lines: Sequence[_HeardLine]) -> list[Clip]:
        """The runs of detected speech that these lines have no words for."""
        left = subtract(self._speech, union((word for line in lines for word in line.words), WORD_MARGIN))
        return [run for run in _separate_runs(left, lines) if total_seconds(run) >= MIN_UNHEARD_SECONDS]

    def _to_retry(self, lines: Sequence[_HeardLine]) -> list[Clip]:
        """The runs of speech between trusted lines that are long enough to be worth another pass."""
        trusted = [line for line in lines if line.probability >= DOUBTFUL_PROBABILITY]
        unheard = union(span for run in self.unheard(lines) for span in run)
        left = subtract(self._speech, union(word for line in trusted for word in line.words))
        return [
            run
            for run in _separate_runs(left, trusted)
            if total_seconds(run) >= MIN_DOUBTFUL_SECONDS or within(unheard, Span(run[0].start, run[-1].end))
        ]

    def _untried(self, run: Clip) -> list[Clip]:
        """The clips to send for a run. One that was tried before would give the same words, so it is halved."""
        clips = []
        for clip in _packed(run):
            tried = any(total_seconds(subtract(other, clip) + subtract(clip, other)) < 1.0 for other in self._tried)
            clips += _halves(clip) if tried else [clip]
        return [clip for clip in clips if total_seconds(clip) >= MIN_UNHEARD_SECONDS]

    async def _recognize(self, clips: list[Clip], hints: Hints) -> list[list[_HeardLine]]:
        self._tried += clips
        sounds = [excerpt(self._samples, clip) for clip in clips]
        results = await self._recognizer.recognize(sounds, hints)
        return [_placed_lines(result, clip) for result, clip in zip(results, clips, strict=True)]


def _packed(speech: Sequence[Span]) -> list[Clip]:
    """Packs consecutive spans of speech into clips of at most `CLIP_SECONDS`."""
    clips: list[Clip] = []
    for span in speech:
        if not clips or total_seconds([*clips[-1], span]) > CLIP_SECONDS:
            clips.append([])
        clips[-1].append(span)
    return clips


def _halves(clip: Clip) -> list[Clip]:
    """The clip cut in two at the pause nearest to its middle, or in the middle if it has no pause."""
    if len(clip) == 1:
        middle = (clip[0].start + clip[0].end) / 2
        return [[Span(clip[0].start, middle)], [Span(middle, clip[0].end)]]
    cut = min(range(1, len(clip)), key=lambda index: abs(total_seconds(clip[:index]) - total_seconds(clip[index:])))
    return [clip[:cut], clip[cut:]]


def _separate_runs(spans: Sequence[Span], lines: Sequence[_HeardLine]) -> list[Clip]:
    """Groups of nearby spans with no word of these lines between them."""
    middles = sorted((word.start + word.end) / 2 for line in lines for word in line.words)
    groups: dict[int, Clip] = {}
    for span in spans:
        groups.setdefault(bisect_right(middles, span.start), []).append(span)
    return [run for group in groups.values() for run in runs(group, RUN_PAUSE)]


def _placed_lines(result: Recognized, clip: Clip) -> list[_HeardLine]:
    """The lines of a clip, with times moved back onto the stretch's clock, which includes the silences."""
    if result.is_noise:
        return []
    ends = list(accumulate(span.end - span.start for span in clip))

    def placed(word: RecognizedWord) -> RecognizedWord:
        # Whisper skips speech between sentences. So an overlong word keeps its start if it ends a sentence, and
        # otherwise its end.
        if SENTENCE_END.search(word.text):
            start, end = word.start, min(word.end, word.start + MAX_WORD_SECONDS)
        else:
            start, end = max(word.start, word.end - MAX_WORD_SECONDS), word.end
        index = min(bisect_right(ends, (start + end) / 2), len(clip) - 1)
        span, shift = clip[index], clip[index].end - ends[index]
        first, last = (min(max(time + shift, span.start), span.end) for time in (start, end))
        return replace(word, start=first, end=last)

    return [_HeardLine(line, result.language) for line in lines_of([placed(word) for word in result.words])]


def _with_better(lines: list[_HeardLine], again: list[_HeardLine], clip: Clip) -> list[_HeardLine]:
    """The lines, with a clip's doubtful ones replaced by its second recognition if that is more confident."""
    old = [
        line
        for line in lines
        if line.probability < DOUBTFUL_PROBABILITY and clip[0].start <= (line.start + line.end) / 2 <= clip[-1].end
    ]
    if _sure_seconds(again) <= _sure_seconds(old):
        return lines
    return sorted([line for line in lines if line not in old] + again, key=lambda line: line.start)


def _sure_seconds(lines: Sequence[_HeardLine]) -> float:
    """The time that the lines' words cover, each weighted by its probability."""
    return sum((word.end - word.start) * word.probability for line in lines for word in line.words)


def _main_language(lines: Sequence[_HeardLine]) -> str:
    words = Counter(line.language for line in lines for _ in line.words)
    return words.most_common(1)[0][0] if words else ""
