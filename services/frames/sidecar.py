"""Finds the subtitle file that lies beside a video."""

import unicodedata
from pathlib import Path

from videoevolve.core.languages import language_code, preference

EXTENSIONS = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".sbv", ".smi")
FLAGS = {"forced", "sdh", "cc", "default", "auto", "orig", "und"}
COMPANIONS = {*EXTENSIONS, ".txt", ".json", ".xml", ".nfo", ".sub", ".idx", ".bak", ".jpg", ".png"}


def find_sidecar(video: Path, language: str) -> Path | None:
    """`talk.srt`, `talk.mp4.srt` or `talk.en.sdh.VTT` for `talk.mp4`; never one in a language other than that asked.

    `talk.part2.srt` is another video's, and so is `talk.en.srt` where there is a `talk.en.mp4`.
    """
    stem, name = _folded(video.stem), _folded(video.name)
    try:
        near = sorted(path for path in video.parent.iterdir() if _folded(path.name).startswith(f"{stem}."))
    except OSError:
        return None
    others = {_folded(path.stem) for path in near if path.suffix.lower() not in COMPANIONS} - {stem, name}
    ranked = {}
    for path in near:
        if path.suffix.lower() not in EXTENSIONS or not path.is_file():
            continue
        label = f"{_folded(path.stem)}."
        if any(label.startswith(f"{other}.") for other in others):
            continue
        tags = label.removeprefix(f"{name}." if label.startswith(f"{name}.") else f"{stem}.").split(".")[:-1]
        languages = [tag for tag in tags if tag not in FLAGS]
        fit = preference(languages[0] if languages else "", language)
        if fit and all(map(language_code, languages)):
            same_case = path.name.startswith(video.stem)
            ranked[path] = (fit, same_case, "forced" not in tags, -len(tags), -EXTENSIONS.index(path.suffix.lower()))
    return max(ranked, key=ranked.__getitem__, default=None)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
