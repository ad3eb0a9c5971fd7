"""Alerts on what is said or written. Shared words and text vectors pick the sentences, and entailment checks them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache

from videoevolve.core.alerts.reading import AlertReading
from videoevolve.core.alerts.types import AlertMedium, Finding
from videoevolve.core.answering.exact_words import APART_SECONDS, LONGEST_TERM
from videoevolve.core.media import Cue, Vectors
from videoevolve.core.memory.passages import PAUSE_SECONDS, join_text, sentences
from videoevolve.core.ports import Embedding
from videoevolve.core.retrieval.answers import Check
from videoevolve.core.retrieval.evidence import HIT_CHARS
from videoevolve.core.terms import exact_words, key_terms, share_held
from videoevolve.core.text import shortened

TOPIC_SECONDS = 30.0
"""Talk of a topic is one event until it has rested for this long."""
RELATED_TEXT = 0.35
"""A sentence is checked if it has this cosine with the alert's words, or half of them."""
REMEMBERED_TEXTS = 512


@dataclass(frozen=True, slots=True)
class WordedMoment:
    """A sentence that is said, or a piece of text on screen."""

    start: float
    end: float
    text: str
    medium: AlertMedium
    before: str = ""
    """What was said directly before it. A quoted phrase may begin there."""


@dataclass(slots=True)
class WordsState:
    last_found: float | None = None
    """The end of the latest words that matched."""


def spoken_moments(previous: Cue | None, cues: Sequence[Cue]) -> tuple[list[WordedMoment], Cue | None]:
    """The sentences that these cues add to or begin, and the last of them, which is the next call's `previous`."""
    moments = []
    for cue in cues:
        for sentence in sentences([previous, cue] if previous else [cue]):
            if sentence != previous:
                follows = previous and previous.start < sentence.start <= previous.end + PAUSE_SECONDS
                before = previous.text if previous and follows else ""
                moments.append(WordedMoment(sentence.start, sentence.end, sentence.text, "said", before))
                previous = replace(sentence, words=())
    return moments, previous


class WordJudge:
    """Scores texts for a video's alerts. Screen text stays for minutes, so each result is remembered."""

    def __init__(self, models: Embedding, text_embedder: str) -> None:
        self._models = models
        self._embedder = text_embedder
        self._vectors: LRUCache[str, Vectors] = LRUCache(REMEMBERED_TEXTS)
        self._checks: LRUCache[tuple[str, str], Check | None] = LRUCache(8 * REMEMBERED_TEXTS)

    async def check(self, reading: AlertReading, moment: WordedMoment) -> Check | None:
        """None where the text plainly does not bear on the alert."""
        if reading.is_quoted:
            joined = join_text([moment.before, moment.text])
            is_said = _occurrences(reading.words, joined) > _occurrences(reading.words, moment.before)
            return Check("exact_words", {"found": 1.0}) if is_said else None
        key = (reading.words, moment.text[:HIT_CHARS])
        if key not in self._checks:
            self._checks[key] = await self._check_topic(*key, share_held(key_terms(reading.words), moment.text))
        return self._checks[key]

    async def _check_topic(self, words: str, text: str, held: float) -> Check | None:
        if held == 1 and len(exact_words(words)) <= LONGEST_TERM:
            return Check("exact_words", {"found": 1.0})
        if held < 0.5 and float(await self._vector(words) @ await self._vector(text)) < RELATED_TEXT:
            return None
        # The words may be a claim ("the budget is approved") or a topic ("climate change").
        found = await self._models.entail((text, text), (words, f"This is about {words}."))
        entailed, contradicted = max(each.entailed for each in found), min(each.contradicted for each in found)
        # Unlike a citation, this text was not chosen as the best of many, so a part of the words counts for little.
        scores = {"entailed": entailed, "contradicted": contradicted, "held": held**3 * (1 - contradicted)}
        return Check("cited_words", scores)

    async def _vector(self, text: str) -> Vectors:
        if text not in self._vectors:
            self._vectors[text] = (await self._models.embed_documents(self._embedder, (text,)))[0]
        return self._vectors[text]


class WordsCheck:
    def __init__(
        self,
        reading: AlertReading,
        state: WordsState,
        judge: WordJudge,
        confidence: Callable[[Check], float],
        min_confidence: float,
    ) -> None:
        self._reading = reading
        self._state = state
        self._judge = judge
        self._confidence = confidence
        self._min_confidence = min_confidence

    async def read(self, moment: WordedMoment) -> Finding | None:
        reading, last = self._reading, self._state.last_found
        if not (reading.said if moment.medium == "said" else reading.written):
            return None
        check = await self._judge.check(reading, moment)
        if check is None or (confidence := self._confidence(check)) < self._min_confidence:
            return None
        self._state.last_found = max(moment.end, last or 0.0)
        apart = TOPIC_SECONDS if moment.medium == "said" and not reading.is_quoted else APART_SECONDS
        if last is not None and moment.start - last <= apart:
            return None
        return Finding(moment.start, moment.end, confidence, moment.medium, shortened(moment.text, HIT_CHARS))


def _occurrences(phrase: str, text: str) -> int:
    wanted, words = exact_words(phrase), exact_words(text)
    return sum(words[at : at + len(wanted)] == wanted for at in range(len(words)))
