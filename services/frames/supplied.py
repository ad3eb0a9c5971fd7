"""The record of a video's subtitles, and whether the subtitle file beside the video has changed since it was made."""

from dataclasses import replace
from pathlib import Path

import msgspec

from videoevolve.core.codec import content_id, dumps, loads
from videoevolve.core.errors import Damaged
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.ports.frames import SuppliedSubtitles
from videoevolve.library.disk import replacing
from videoevolve.services.frames.ownership import LINKS, SUBTITLES
from videoevolve.services.frames.sidecar import find_sidecar


def read_supplied(folder: Path) -> SuppliedSubtitles:
    try:
        return loads((folder / SUBTITLES).read_bytes(), SuppliedSubtitles)
    except (FileNotFoundError, NotADirectoryError):
        return SuppliedSubtitles()
    except (msgspec.DecodeError, OSError):
        raise Damaged(f"{folder / SUBTITLES} is damaged") from None


def write_supplied(folder: Path, supplied: SuppliedSubtitles, video: Path | None) -> None:
    """`video` is the user's own file, where there is one."""
    if supplied.sidecar_digest is None:
        sidecar = find_sidecar(video, supplied.language) if video else None
        supplied = replace(supplied, sidecar_digest=_digest(sidecar) if sidecar else "")
    with replacing(folder / SUBTITLES, mode=0o600) as file:
        file.write(dumps(supplied))


def changed_sidecar(folder: Path, video: Path) -> Path | None:
    """The subtitle file beside the video, if it is new or has changed since the video was added."""
    supplied = read_supplied(folder)
    sidecar = find_sidecar(video, supplied.language)
    if sidecar is None:
        return None
    if supplied.sidecar_digest is not None:
        return sidecar if _digest(sidecar) != supplied.sidecar_digest else None
    try:  # No digest was taken, so the file's time is compared with the time at which the video was linked.
        return sidecar if sidecar.stat().st_ctime_ns > (folder / LINKS).stat().st_mtime_ns else None
    except OSError:
        return None


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return content_id(file.read(MAX_SUBTITLE_BYTES))
    except OSError:
        return ""
