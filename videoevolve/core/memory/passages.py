"""Joining a transcript's cues into the passages that are searched and cited."""

from collections.abc import Iterable, Iterator, Sequence

from videoevolve.core.media import Cue

PASSAGE_SECONDS = 12.0
PASSAGE_CHARS = 300
PAUSE_SECONDS = 2.0
SENTENCE_CHARS = 80
"""A passage this long ends with its sentence."""
SENTENCE_ENDS = tuple(".!?。！？؟")


def passages(cues: Iterable[Cue]) -> Iterator[Sequence[Cue]]:
    """Runs of cues long enough to have a meaning and short enough to cite. More cues change only the last run."""
    run: list[Cue] = []
    length = 0
    for cue in cues:
        if run and (
            cue.start - run[-1].end > PAUSE_SECONDS
            or cue.end - run[0].start > PASSAGE_SECONDS
            or length + len(cue.text) > PASSAGE_CHARS
            or (length >= SENTENCE_CHARS and run[-1].text.endswith(SENTENCE_ENDS))
        ):
            yield run
            run, length = [], 0
        run.append(cue)
        length += len(cue.text)
    if run:
        yield run
