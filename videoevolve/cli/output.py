"""What commands print: results to standard output, progress and notices to standard error."""

import re
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.core.clock import time_range

if TYPE_CHECKING:
    from rich.progress import Progress

    from videoevolve.core.retrieval.answers import Citation
    from videoevolve.core.retrieval.evidence import Hit

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

# C0 and C1 controls but tab and line feed, the marks that reorder a line, and the halves of undecodable names.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """The text without control characters, so that a terminal shows it and never acts on it."""
    return _CONTROLS.sub("", text)


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def notice(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def emit(value: object) -> None:
    """Print a core value as JSON."""
    from videoevolve.core.codec import dumps

    print(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", dumps(value).decode()), flush=True)


def report_file(file: Path, json: bool) -> None:
    """Print the name and size of a file that a command has written."""
    name, size = one_line(str(file)), file.stat().st_size
    if json:
        emit({"file": name, "bytes": size})
    else:
        say(f"wrote {name} ({size / 1e6:.1f} MB)")


def progress_bar() -> "Progress":
    """A bar with the time left. It draws only on a terminal, and descriptions are never read as markup."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        speed_estimate_period=300,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


def tokens_used(input_tokens: int, output_tokens: int) -> str:
    return f"{input_tokens:,} tokens in, {output_tokens:,} out"


def when(moment: "Hit | Citation") -> str:
    """The times on the player's clock, and for a live source the date and time on this machine's clock too."""
    played = time_range(moment.start, moment.end)
    if not moment.wall_start:
        return played
    return f"{played} ({datetime.fromisoformat(moment.wall_start).astimezone():%Y-%m-%d %H:%M:%S})"
