"""A transcript as sentences, and as the overlapping passages that are searched and read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import regex

from videoevolve.core.media import Cue

PASSAGE_SECONDS = 24.0
PASSAGE_CHARS = 480
"""The limits of a passage. It takes no further sentence that would make it longer than either."""
SENTENCE_SECONDS = 20.0
SENTENCE_CHARS = 400
"""Text without punctuation is cut into pieces no longer than these, where its cues allow."""
PAUSE_SECONDS = 2.0
"""A pause this long ends a sentence."""
SILENCE_SECONDS = 10.0
"""A pause this long ends a passage."""
SENTENCE_ENDS = tuple(".!?。！？؟")

# A full stop after an initial, or after a short word with no vowel (Dr., St., Mrs.), ends no sentence.
SENTENCE_END = regex.compile(
    r"""[。！？]+[”」』]* | \p{Sentence_Terminal}+ (?<!\b\p{Lu}[b-df-hj-np-tv-xz]{0,2}\.) ["'”’»)\]]* (?=\s|$)""",
    regex.VERBOSE,
)
UNSPACED = regex.compile(r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Thai}，！？]")


def sentences(cues: Iterable[Cue]) -> list[Cue]:
    """The cues cut and joined into whole sentences. A sentence never runs across speakers or sources."""
    found: list[Cue] = []
    is_open = False
    for cue in cues:
        for piece, ends in _pieces(cue):
            if is_open and _continues(found[-1], piece):
                last = found[-1]
                found[-1] = replace(last, end=max(last.end, piece.end), text=join_text([last.text, piece.text]))
            else:
                found.append(piece)
            is_open = not ends
    return [sentence for sentence in found if any(map(str.isalnum, sentence.text))]


def passages(cues: Sequence[Cue]) -> Iterator[Sequence[Cue]]:
    """Runs of sentences. Each begins about halfway through the one before, so a sentence is read with its neighbours.

    What runs beside the speech, such as a chat, has passages of its own.
    """
    yield from _windows(sentences(cue for cue in cues if cue.source != "aside"))
    yield from _windows(sentences(cue for cue in cues if cue.source == "aside"))


def dialogue(said: Iterable[Cue]) -> str:
    """The sentences as text, with a line for each turn that begins with its speaker's name where that is known."""
    lines = []
    for speaker, turn in groupby(said, lambda sentence: sentence.speaker):
        text = join_text([sentence.text for sentence in turn])
        lines.append(f"{speaker}: {text}" if speaker else text)
    return "\n".join(lines)


def sole_speaker(said: Iterable[Cue]) -> str:
    """The one who says all these sentences, or nothing where there are several."""
    speakers = {sentence.speaker for sentence in said}
    return speakers.pop() if len(speakers) == 1 else ""


def join_text(parts: Sequence[str]) -> str:
    """Joins the parts with spaces, except in scripts that use none."""
    text = ""
    for part in parts:
        text += part if not text or (UNSPACED.match(text[-1]) and UNSPACED.match(part)) else f" {part}"
    return text


def _pieces(cue: Cue) -> Iterator[tuple[Cue, bool]]:
    """A cue cut at its sentence ends, each piece with whether it ends one."""
    text = " ".join(cue.text.split())
    ends = [match.end() for match in SENTENCE_END.finditer(text)]
    first = 0
    for last in dict.fromkeys([*ends, len(text)]):
        if words := text[first:last].strip():
            start, end = _times(cue, text, first, last)
            yield Cue(start, end, words, cue.speaker, source=cue.source), last in ends
        first = last


def _times(cue: Cue, text: str, first: int, last: int) -> tuple[float, float]:
    """When a part of a cue's text is said: by its words' own times, or else in proportion to its length."""
    if first == 0 and last == len(text):
        return cue.start, cue.end
    if len(cue.words) == len(text.split()) and (
        words := cue.words[len(text[:first].split()) : len(text[:last].split())]
    ):
        return words[0].start, words[-1].end
    seconds_per_char = (cue.end - cue.start) / len(text)
    return round(cue.start + first * seconds_per_char, 3), round(cue.start + last * seconds_per_char, 3)


def _continues(sentence: Cue, piece: Cue) -> bool:
    return (
        (sentence.speaker, sentence.source) == (piece.speaker, piece.source)
        and piece.start - sentence.end <= PAUSE_SECONDS
        and piece.end - sentence.start <= SENTENCE_SECONDS
        and len(sentence.text) + len(piece.text) < SENTENCE_CHARS
    )


def _windows(said: Sequence[Cue]) -> Iterator[Sequence[Cue]]:
    first = reached = 0
    while reached < len(said):
        last = _window_end(said, first, 1.0)
        if last > reached:  # a window that adds no sentence would only repeat the one before
            yield said[first:last]
            reached = last
        first = _window_end(said, first, 0.5)


def _window_end(said: Sequence[Cue], first: int, share: float) -> int:
    """The place after the last sentence of a window that starts at `first` and has this share of a passage's size."""
    last, chars = first + 1, len(said[first].text)
    while last < len(said):
        sentence = said[last]
        if (
            sentence.start - said[last - 1].end > SILENCE_SECONDS
            or (sentence.start + sentence.end) / 2 - said[first].start > share * PASSAGE_SECONDS
            or chars + len(sentence.text) / 2 > share * PASSAGE_CHARS
        ):
            break
        last, chars = last + 1, chars + len(sentence.text)
    return last
