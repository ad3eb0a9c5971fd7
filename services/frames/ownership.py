"""Which files under `media/` are ours. Nothing else there is ever changed or deleted.

The folder may be shared with files of the user's, so a video is deleted file by file, by name, and never as a tree.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from videoevolve.library.disk import DRAFT_NAME, HEX_NAME

log = logging.getLogger(__name__)

UPLOAD = "video"
PROBE = "probe.json"
LINKS = "links.json"
SUBTITLES = "subtitles.json"
KEYFRAMES = "keyframes.db"
KEYFRAME_JOURNAL = "keyframes.db-journal"
SEGMENTS, SEGMENT_FILES = "segments.db", "segments"
OWN_NAMES = (
    *(UPLOAD, LINKS, SUBTITLES, "packets.npy", "shown.npy", f"{SEGMENTS}-journal", SEGMENTS),
    *(KEYFRAME_JOURNAL, KEYFRAMES, PROBE),
)
"""Every file that we put in a video's folder. The last two prove that the folder is ours, so they are deleted last."""

UNCLAIMED = ".unclaimed"
"""The folder of empty files that mark the videos which are on their way in or out."""

KEYFRAME_TABLE = "frames (id TEXT PRIMARY KEY, time REAL, width INTEGER, height INTEGER, jpeg BLOB)"
HEAD_BYTES = 4096


def is_video_folder(folder: Path) -> bool:
    """Whether a folder is named as a video's id, and holds that video's probe or our table of keyframes."""
    if not HEX_NAME.fullmatch(folder.name):
        return False
    probe_mark = f'"media":{{"id":"{folder.name}"'
    return _head_holds(folder / PROBE, probe_mark) or _head_holds(folder / KEYFRAMES, KEYFRAME_TABLE)


def video_folders(root: Path) -> Iterator[Path]:
    return filter(is_video_folder, root.glob("*"))


def has_claimed_videos(root: Path) -> bool:
    """Whether any video here has been accepted into the library, and so ought to have records."""
    return any(not (root / UNCLAIMED / folder.name).exists() for folder in video_folders(root))


def own_files(folder: Path) -> list[Path]:
    """Our files in a video's folder, with the drafts that a killed process left there."""
    try:
        names = {path.name for path in folder.iterdir() if path.is_file()}
    except (FileNotFoundError, NotADirectoryError):
        return []
    drafts = filter(DRAFT_NAME.fullmatch, names)
    return [folder / name for name in (*drafts, *OWN_NAMES) if name in names]


def segment_files(folder: Path) -> list[Path]:
    """The footage in a live source's folder."""
    return [path for path in (folder / SEGMENT_FILES).glob("*") if HEX_NAME.fullmatch(path.name)]


def delete_own_files(folder: Path) -> None:
    """The folder itself goes only if that leaves it empty."""
    for path in segment_files(folder):
        path.unlink(missing_ok=True)
    with suppress(OSError):
        (folder / SEGMENT_FILES).rmdir()
    files = own_files(folder)
    for path in files:
        path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
    if files:
        log.info("deleted %s in %s", ", ".join(path.name for path in files), folder)


def _head_holds(path: Path, text: str) -> bool:
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return text.encode() in file.read(HEAD_BYTES)
    except OSError:
        return False
