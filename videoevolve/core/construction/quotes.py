"""Keeping notes true when the transcript under them changes, without writing them again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from videoevolve.core.media import Cue
from videoevolve.core.memory.records import Macro, Notes

WORD = re.compile(r"\w+")
QUOTE_CHARS = 12
"""The fewest letters that notes must share with the speech, word for word, to count as quoting it."""
CORRECTED_WORDS, CORRECTED_SHARE = 2, 1 / 3
"""A correction changes at most this many of a Macro's words, or at most this share of them."""
CONTENT_WORD_CHARS = 4
"""Shorter words, numbers aside, turn up in any notes by chance."""


def wording(cues: Sequence[Cue]) -> list[Cue]:
    """The cues with only their times and text, which is all that notes and chapters are made from."""
    return [Cue(cue.start, cue.end, cue.text) for cue in cues]


def with_quotes_corrected(macro: Macro, before: Sequence[Cue], after: Sequence[Cue]) -> Macro:
    """The Macro, with whatever its label and summary quote from the cues `before` worded as it is `after`."""
    label, summary = (corrected_quotes(text, before, after) for text in (macro.notes.label, macro.notes.summary))
    return replace(macro, notes=replace(macro.notes, label=label, summary=summary))


def corrected_quotes(text: str, before: Sequence[Cue], after: Sequence[Cue]) -> str:
    """The text, with each passage that quotes the cues `before` reworded as the cues `after` have it."""
    new_speech = _spoken(after)
    text_matches, new_matches = list(WORD.finditer(text)), list(WORD.finditer(new_speech))
    old_words, new_words = _words(_spoken(before)), _words(new_speech)
    places = _places(old_words, new_words)
    quotes = SequenceMatcher(None, _words(text), old_words, autojunk=False).get_matching_blocks()
    for in_text, in_speech, length in reversed(quotes):  # from the end, so that earlier offsets stay valid
        quoted = old_words[in_speech : in_speech + length]
        if sum(map(len, quoted)) < QUOTE_CHARS:
            continue
        first, end = places[in_speech][0], places[in_speech + length - 1][1]
        if new_words[first:end] != quoted:
            new_quote = new_speech[new_matches[first].start() : new_matches[end - 1].end()] if first < end else ""
            if new_words[first:end][:1] == quoted[:1]:  # a quote that opens a sentence keeps its capital
                new_quote = text_matches[in_text][0] + new_quote[len(new_matches[first][0]) :]
            text = text[: text_matches[in_text].start()] + new_quote + text[text_matches[in_text + length - 1].end() :]
    return text


def relies_on_lost_words(notes: Notes, before: Sequence[Cue], after: Sequence[Cue]) -> bool:
    """Whether the notes use a word or a number that the cues held `before` and no longer hold."""
    return any(len(word) >= CONTENT_WORD_CHARS or word.isdigit() for word in _lost_words(notes, before, after))


def is_other_text(before: Sequence[Cue], after: Sequence[Cue]) -> bool:
    """Whether the cues `after` have too many new words to be a mere correction of those `before`."""
    old, new = set(_words(_spoken(before))), _words(_spoken(after))
    return sum(word not in old for word in new) > max(CORRECTED_WORDS, CORRECTED_SHARE * len(new))


def relies_on_lost_numbers(notes: Notes, before: Sequence[Cue], after: Sequence[Cue]) -> bool:
    return any(word.isdigit() for word in _lost_words(notes, before, after))


def _lost_words(notes: Notes, before: Sequence[Cue], after: Sequence[Cue]) -> set[str]:
    """The notes' words that only the cues `before` hold. A name that has become a cue's speaker is not lost."""
    speakers = " ".join(cue.speaker for cue in after)
    lost = set(_words(_spoken(before))) - set(_words(f"{_spoken(after)} {speakers}"))
    written = [notes.label, notes.summary, notes.narrative]
    written += [event.description for event in notes.events]
    written += [f"{entity.name} {entity.description}" for entity in notes.entities]
    written += [f"{change.entity} {change.before} {change.after}" for change in notes.state_changes]
    return lost.intersection(_words(" ".join(written)))


def _spoken(cues: Sequence[Cue]) -> str:
    return " ".join(cue.text for cue in cues)


def _words(text: str) -> list[str]:
    return [word.casefold() for word in WORD.findall(text)]


def _places(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """For each old word, the range of new words that replaced it. A rewritten stretch is shared out evenly."""
    places = []
    for _, old_first, old_end, new_first, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        old_count, new_count = old_end - old_first, new_end - new_first
        for step in range(old_count):
            places.append((new_first + step * new_count // old_count, new_first + (step + 1) * new_count // old_count))
    return places
