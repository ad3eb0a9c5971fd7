"""Recognised words, grouped into the lines of a transcript."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from videoevolve.core.media import Cue, Word
from videoevolve.services.writer.recognizer import RecognizedWord, is_loop, text_of

SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[\"'”’»]*$")
ABBREVIATION = regex.compile(r"(Mr|Mrs|Ms|Dr|Prof|St|vs|[^\P{Lu}I]|\.\p{L})\.$")
CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}$")
SOUND_LABEL = regex.compile(r"\[[^\]]*\]?|\([^)]*\)?|\*[^*]*\*|[♪♫]")

LINE_BREAKING_PAUSE = 1.5
"""A pause of more than this many seconds ends a line, even without a full stop."""
MAX_LINE_SECONDS = 10.0
MAX_REPEATS = 2
"""A line that comes more often than this in a row is dropped: the decoder is stuck in a loop."""

Line = list[RecognizedWord]


def lines_of(words: Sequence[RecognizedWord]) -> list[Line]:
    """One line for each sentence, without loops and labels such as "[Music]". A long sentence makes several."""
    lines: list[Line] = []
    for sentence in _sentences(words):
        text = text_of(sentence)
        repeated = [text_of(line) for line in lines[-MAX_REPEATS:]] == [text] * MAX_REPEATS
        if any(map(str.isalnum, SOUND_LABEL.sub("", text))) and not repeated and not is_loop(text):
            lines += _split_if_long(sentence)
    return lines


def cue_of(line: Line, offset: float) -> Cue:
    """The line as a cue, with `offset` seconds added to its times."""
    words = tuple(Word(round(offset + word.start, 2), round(offset + word.end, 2), word.text.strip()) for word in line)
    return Cue(words[0].start, max(words[-1].end, round(words[0].start + 0.01, 2)), text_of(line), words=words)


def _sentences(words: Sequence[RecognizedWord]) -> Iterator[Line]:
    """Splits the words at each sentence's end, and at each long pause."""
    first = 0
    for index, (word, following) in enumerate(pairwise(words), 1):
        text = word.text.strip()
        ends = SENTENCE_END.search(text) and not ABBREVIATION.fullmatch(text)
        if ends or following.start - word.end > LINE_BREAKING_PAUSE:
            yield list(words[first:index])
            first = index
    if words:
        yield list(words[first:])


def _split_if_long(line: Line) -> list[Line]:
    """Cuts a long line near its middle, at a comma or a pause where there is one."""
    length = line[-1].end - line[0].start
    if length <= MAX_LINE_SECONDS or len(line) < 2:
        return [line]

    def merit(index: int) -> float:
        before, after = line[index - 1], line[index]
        off_centre = abs((after.start - line[0].start) / length - 0.5)
        return bool(CLAUSE_END.search(before.text)) + after.start - before.end - 4 * off_centre

    cut = max(range(1, len(line)), key=merit)
    return _split_if_long(line[:cut]) + _split_if_long(line[cut:])
