"""The chapters that a file lists for players."""

from pathlib import Path

from videoevolve.core.media import FileChapter
from videoevolve.services.frames.container import open_media
from videoevolve.services.frames.timeline import SECOND

MAX_CHAPTERS = 2000
MAX_TITLE_CHARS = 200


def read_chapters(path: Path, duration: float) -> tuple[FileChapter, ...]:
    """The file's own chapters, in order and on the player's clock.

    Of chapters that start together the first is kept, and none that starts past the end.
    """
    with open_media(path, headers_only=True) as container:
        listed, origin = container.chapters(), (container.start_time or 0) / SECOND
    titles: dict[float, str] = {}
    for chapter in listed[:MAX_CHAPTERS]:
        start = max(0.0, round(float(chapter["start"] * (chapter["time_base"] or 0)) - origin, 3))
        title = next((text for key, text in chapter["metadata"].items() if key.lower() == "title"), "")
        if start < duration:
            titles.setdefault(start, " ".join(title.split())[:MAX_TITLE_CHARS])
    return tuple(FileChapter(start, title) for start, title in sorted(titles.items()))
