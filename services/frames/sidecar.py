"""Finds the subtitle file that lies beside a video."""

import re
import unicodedata
from pathlib import Path

from videoevolve.core.languages import language_code, preference

EXTENSIONS = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".sbv", ".smi", ".sub")
FLAGS = {"forced", "sdh", "cc", "default", "auto", "orig", "und", "transcript", "captions"}
COMPANIONS = {*EXTENSIONS, ".txt", ".json", ".xml", ".nfo", ".idx", ".bak", ".jpg", ".png"}
ZOOM_VIEW = re.compile(r"(gmt\d{8}-\d{6}_.*?)(?:_(?:gallery|avo|gvo|as))?_\d+x\d+")
"""Zoom adds the view and the size to the name of each video of a meeting, and not to its transcript's."""


def find_sidecar(video: Path, language: str) -> Path | None:
    """`talk.srt`, `talk.mp4.srt` or `talk.en.sdh.VTT` for `talk.mp4`; never one in a language other than that asked.

    `talk.part2.srt` is another video's, and so is `talk.en.srt` where there is a `talk.en.mp4`.
    """
    stem = _folded(video.stem)
    meeting = ZOOM_VIEW.fullmatch(stem)
    return _best_named(video, stem, language) or (_best_named(video, meeting[1], language) if meeting else None)


def _best_named(video: Path, stem: str, language: str) -> Path | None:
    name = _folded(video.name)
    try:
        near = sorted(path for path in video.parent.iterdir() if _folded(path.name).startswith(f"{stem}."))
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
    """A `.sub` with an `.idx` holds pictures, and a `.txt` can be anything unless its name says what it is."""
    suffix = path.suffix.lower()
    if suffix == ".sub" and path.with_suffix(".idx").exists():
        return False
    return (suffix in EXTENSIONS or path.name.lower().endswith(".transcript.txt")) and path.is_file()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
