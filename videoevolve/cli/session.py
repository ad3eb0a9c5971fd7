"""What the commands on a library share: their arguments, the build's progress, and how results are worded."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import notice, one_line, progress_bar
from videoevolve.core.clock import time_range
from videoevolve.core.memory.kinds import SOURCE_LABELS

if TYPE_CHECKING:
    from videoevolve.core.media import Gap
    from videoevolve.library.views import VideoView

VideoArgument = Annotated[str, typer.Argument(metavar="VIDEO", help="A file, a name or an id.")]
Language = Annotated[str, typer.Option(help="Picks among subtitle and sound tracks, such as `de`.")]
Terms = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="Names and jargon for speech recognition, comma-separated. May be repeated."),
]
NoSubtitles = Annotated[bool, typer.Option("--no-subtitles", help="Ignore all subtitles, and recognise the speech.")]

STAGES = {
    "": "waiting for its turn",
    "speech": "recognising speech",
    "macros": "describing the video",
    "supers": "grouping scenes",
    "augmenting": "taking a closer look",
}
SOURCES = SOURCE_LABELS
TRANSCRIPT_SOURCES = {
    "subtitle": "words from subtitles",
    "speech": "words from recognised speech",
    "mixed": "words from subtitles and recognised speech",
    "edited": "words from a corrected transcript",
}
MAX_GAPS_SHOWN = 5


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], None]]:
    """Shows a label and a share: as a bar on a terminal, and elsewhere as a line for each label and each tenth."""
    with ExitStack() as stack:
        bar, shown = None, None

        def show(label: str, share: float) -> None:
            nonlocal bar, shown
            if sys.stderr.isatty():
                if bar is None:
                    bar = stack.enter_context(progress_bar())
                    bar.add_task(label, total=1.0)
                bar.update(bar.task_ids[0], description=label, completed=share)
            elif shown != (label, int(10 * share)):
                shown = (label, int(10 * share))
                notice(f"{label} ({share:.0%})")

        yield show


@contextmanager
def building() -> Iterator[Callable[["VideoView"], None]]:
    """Yields a callback that shows a build's progress. The wait for its turn is shown only on a terminal."""
    with showing_progress() as show:

        def on_progress(video: "VideoView") -> None:
            if video.stage or sys.stderr.isatty():
                show(one_line(f"{one_line(video.name, 40)}: {STAGES.get(video.stage, video.stage)}"), video.progress)

        yield on_progress


def missing(gaps: Sequence["Gap"]) -> str:
    """Words for the ranges that a memory lacks, and why."""
    more = f" and {len(gaps) - MAX_GAPS_SHOWN} more" if len(gaps) > MAX_GAPS_SHOWN else ""
    ranges = ", ".join(time_range(gap.start, gap.end) for gap in gaps[:MAX_GAPS_SHOWN])
    return one_line(f"missing {ranges}{more} ({gaps[0].reason})")


def caveats(draft: bool, coverage: float, gaps: Sequence["Gap"]) -> list[str]:
    """Lines that warn of what a result could not take into account: an unfinished memory, or gaps in it."""
    lines = [f"the memory is not finished: {coverage:.0%} of the video is described so far"] if draft else []
    if gaps:
        lines.append(f"the memory is {missing(gaps)}")
    return lines


def table(rows: Iterable[Sequence[str]]) -> str:
    """The rows as text in aligned columns."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def made_from(video: "VideoView") -> list[str]:
    """Where a video's words came from, and what was left out."""
    source = TRANSCRIPT_SOURCES.get(video.transcript_source)
    return [*([source] if source else []), *video.notices]
