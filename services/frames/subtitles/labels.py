"""Speakers' names that are written into the text of cues, as in "Mara Quill: Good morning"."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from videoevolve.core.media import Cue

LABEL = regex.compile(
    r"(?:[-–]|>>)?\s*(?:\[(?P<name>[^\[\]:]{1,60})\]|(?P<name>\p{L}[^:：!?;\"“”\[\]]{0,59}?)"
    r"|(?P<name>[+(]?\d[\d*() -]{5,20}\d))"  # someone who joins a meeting by telephone is named by the number
    r"(?::\s+|：\s*|:$)(?P<text>.*)"
)
ANY_LABEL = regex.compile(r"[^:：\n]{1,100}(?::\s|：)")
NEW_TURN = regex.compile(r"[-–]|>>")
"""Captions mark a change to an unnamed speaker with a dash or with chevrons."""
SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…\])♪][\"'”’»]*$")
CONTINUATION = regex.compile(r"[\p{Ll}\p{Lo}\d]|I\b")
HEADING = regex.compile(
    r"(?i)(note|nb|ps|warning|caution|important|tip|hint|example|exercise|step|part|chapter|section|lesson|rule|slide"
    r"|figure|table|title|subtitles?|source|summary|result|problem|solution|error|update|remember|first|second|third"
    r"|next|finally)(\s+\w+)?"
)
"""Words that open a line with a colon and name nobody."""
REMARK = regex.compile(r"\s*\([^()]*\)$")

MAX_NAME_WORDS = 6
LABELLED_THROUGHOUT = 0.5
"""The share of labelled cues from which a file counts as a meeting's transcript, which names each line's speaker."""
MIN_TURNS = 2
MIN_TURN_SHARE = 0.02
"""How often a name must recur, and the share of the cues that recurring names must label, in any other file.

Names that stand out in capitals need neither.
"""


def with_labelled_speakers(cues: Sequence[Cue]) -> list[Cue]:
    """Moves each label from the text to `speaker`. A cue with lines of two speakers becomes two cues.

    A colon has other uses, so the whole file decides which labels are names. A file that names its speakers by
    its format's own means is left as it is.
    """
    if any(cue.speaker for cue in cues):
        return list(cues)
    opening = [_label(cue.text.partition("\n")[0]) for cue in cues]
    throughout = sum(map(bool, opening)) >= LABELLED_THROUGHOUT * len(cues)
    names = _names(cues, throughout)
    turns = [turn for cue in cues for turn in _turns(cue, names)]
    return [turn for turn in _carried_on(turns, throughout) if turn.text]


def _label(line: str) -> str:
    match = LABEL.fullmatch(line)
    name = match["name"].strip() if match else ""
    return "" if len(name.split()) > MAX_NAME_WORDS or HEADING.fullmatch(name) else name


def _names(cues: Sequence[Cue], throughout: bool) -> set[str]:
    counts = Counter(name for cue in cues for line in cue.text.split("\n") if (name := _label(line)))
    capitalised = {name for name in counts if _is_capitalised(name)}
    if throughout:
        # People join meetings under names such as "mara.quill" and "tom reed".
        return capitalised | {name for name, count in counts.items() if count >= MIN_TURNS or len(name.split()) <= 2}
    all_capitals = all(cue.text == cue.text.upper() for cue in cues)
    marked = {name for name in capitalised if name.isupper() and not all_capitals}
    recurring = {name for name in capitalised if counts[name] >= MIN_TURNS}
    # Once two people are seen to take turns, a name that occurs once is a third.
    taking_turns = len(recurring) >= 2 and sum(counts[name] for name in recurring) >= MIN_TURN_SHARE * len(cues)
    return capitalised if taking_turns else marked


def _is_capitalised(name: str) -> bool:
    """Whether a name's first and last words start with capitals, as in "Jan van Dijk". Scripts without them pass."""
    words = REMARK.sub("", name).split()
    return bool(words) and not words[0][0].islower() and not words[-1][0].islower()


def _turns(cue: Cue, names: set[str]) -> Iterator[Cue]:
    speaker = ""
    lines: list[str] = []
    for line in cue.text.split("\n"):
        match = LABEL.fullmatch(line)
        named = match["name"].strip() if match and match["name"].strip() in names else ""
        if named or (speaker and NEW_TURN.match(line)):
            if lines:
                yield replace(cue, text="\n".join(lines).strip(), speaker=speaker)
            speaker, lines = named, []
        lines.append(match["text"] if match and named else line)
    yield replace(cue, text="\n".join(lines).strip(), speaker=speaker)


def _carried_on(turns: list[Cue], throughout: bool) -> Iterator[Cue]:
    """Gives unlabelled cues the speaker before them, where that is safe.

    Some transcripts label only the first cue of each turn. Captions for films label only a speaker who is out of
    sight, so there a name lasts only to the end of its sentence. In a file that is labelled `throughout`, a cue
    that opens with some other label is most likely another person's, and gets no speaker.
    """
    labels = [turn.speaker for turn in turns if turn.speaker]
    changes = sum(before != after for before, after in pairwise(labels))
    unnamed_turns = any(not turn.speaker and NEW_TURN.match(turn.text) for turn in turns)
    every_turn = changes > 0.8 * (len(labels) - 1) > 0 and bool(turns[0].speaker) and not unnamed_turns
    previous = Cue(0.0, 0.0, "")
    for turn in turns:
        unfinished = not SENTENCE_END.search(previous.text) and CONTINUATION.match(turn.text)
        has_other_label = throughout and ANY_LABEL.match(turn.text)
        if not turn.speaker and not has_other_label and (every_turn or unfinished):
            turn = replace(turn, speaker=previous.speaker)
        yield turn
        previous = turn
