"""Finds the subtitle file that lies beside a video."""

import os
import re
import time
import unicodedata
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path

from videoevolve.core.languages import language_code, preference

EXTENSIONS = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".sbv", ".smi", ".sub")
FLAGS = {"forced", "sdh", "cc", "default", "auto", "orig", "und", "transcript", "captions"}
"""Tags in a subtitle file's name that are not languages."""
COMPANIONS = {*EXTENSIONS, ".txt", ".json", ".xml", ".nfo", ".idx", ".bak", ".jpg", ".png"}
"""The extensions of files that lie beside a video and are not videos themselves."""
ZOOM_VIEW = re.compile(r"(gmt\d{8}-\d{6}_.*?)(?:_(?:gallery|avo|gvo|as))?_\d+x\d+")
"""The name of a Zoom recording. Zoom adds a view and a size to each video's name, but not to the transcript's."""
TIMESTAMP_SECONDS = 2.0
"""The coarsest resolution of a folder's change time. A folder changed more recently is not cached."""


def find_sidecar(video: Path, language: str) -> Path | None:
    """The video's subtitle file, or None. One in another language than that asked for is never taken.

    For `talk.mp4` it may be `talk.srt`, `talk.mp4.srt` or `talk.en.sdh.VTT`. But `talk.part2.srt` belongs to another
    video, and so does `talk.en.srt` if there is a `talk.en.mp4`.
    """
    stem = _folded(video.stem)
    meeting = ZOOM_VIEW.fullmatch(stem)
    return _best_named(video, stem, language) or (_best_named(video, meeting[1], language) if meeting else None)


def _best_named(video: Path, stem: str, language: str) -> Path | None:
    """The best of the subtitle files named after `stem`: not forced, in the right language, and with few tags."""
    name = _folded(video.name)
    try:
        near = _named_after(video.parent, stem)
    except OSError:
        return None
    others = {_folded(path.stem) for path in near if path.suffix.lower() not in COMPANIONS} - {stem, name}
    ranked = {}
    for path in near:
        if not _holds_text_cues(path):
            continue
        label = f"{_folded(path.stem)}."
        if any(label.startswith(f"{other}.") for other in others):
            continue
        tags = label.removeprefix(f"{name}." if label.startswith(f"{name}.") else f"{stem}.").split(".")[:-1]
        languages = [tag for tag in tags if tag not in FLAGS]
        fit = preference(languages[0] if languages else "", language)
        if fit and all(map(language_code, languages)):
            same_case = path.name.startswith(video.stem)
            kind = (*EXTENSIONS, ".txt").index(path.suffix.lower())
            ranked[path] = ("forced" not in tags, fit, same_case, -len(tags), "transcript" in tags, -kind)
    return max(ranked, key=ranked.__getitem__, default=None)


def _holds_text_cues(path: Path) -> bool:
    """Whether a file is text subtitles. A `.sub` with an `.idx` holds pictures, and a plain `.txt` may be anything."""
    suffix = path.suffix.lower()
    if suffix == ".sub" and path.with_suffix(".idx").exists():
        return False
    return (suffix in EXTENSIONS or path.name.lower().endswith(".transcript.txt")) and path.is_file()


def _named_after(folder: Path, stem: str) -> list[Path]:
    """The files whose folded names start with this stem and a dot. A folder of many videos is listed only once."""
    folder_status = folder.stat()
    is_settled = time.time() - folder_status.st_ctime > TIMESTAMP_SECONDS
    listing = _kept_listing(folder.absolute(), folder_status.st_ctime_ns) if is_settled else _listing(folder)
    first, last = (bisect_left(listing, (f"{stem}{mark}",)) for mark in "./")  # "/" is the character after "."
    return sorted(folder / name for _, name in listing[first:last])


def _listing(folder: Path) -> list[tuple[str, str]]:
    return sorted((_folded(name), name) for name in os.listdir(folder))


@lru_cache(maxsize=64)
def _kept_listing(folder: Path, changed: int) -> list[tuple[str, str]]:
    """A cached listing. `changed` is only part of the cache's key, so that a changed folder is listed again."""
    return _listing(folder)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
