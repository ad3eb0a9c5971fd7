"""Finding a benchmark's videos and subtitles in the layouts that its downloads unpack to."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

VIDEO_FOLDERS = ("", "data", "videos", "video", "all_videos")
SUBTITLE_FOLDERS = ("subtitle", "subtitles", "")
EXTENSIONS = (".mp4", ".MP4", ".mkv", ".webm")


class Folders:
    """Finds a benchmark's files. For one that is missing it gives the first place tried, for the error message."""

    def __init__(self, questions: Path, videos: Path | None) -> None:
        self.root = videos or questions.parent
        # Publishers keep the questions at the top of the download, or one folder down.
        download = [questions.parent, _above(questions.parent)]
        self._video_roots = [videos] if videos else download
        self._subtitle_roots = [videos, _above(videos), *download] if videos else download

    def video(self, *names: str) -> Path:
        places = (root / folder / name for root in self._video_roots for folder in VIDEO_FOLDERS for name in names)
        return _first(places) or self.root / names[0]

    def video_named(self, stem: str) -> Path:
        """The video with this stem, also from the folder of any unpacked archive. The names must be unique."""
        names = [stem + extension for extension in EXTENSIONS]
        found = self.video(*names)
        return _first([found]) or _first(folder / name for folder in self._unpacked for name in names) or found

    def subtitles(self, name: str) -> Path | None:
        return _first(root / folder / name for root in self._subtitle_roots for folder in SUBTITLE_FOLDERS)

    @cached_property
    def _unpacked(self) -> list[Path]:
        return sorted(self.root.glob("*/"))


def _above(folder: Path) -> Path:
    # Path.parent would take ".." for a name, and resolving would leave a download that is made of links.
    return Path(os.path.abspath(folder)).parent


def _first(paths: Iterable[Path]) -> Path | None:
    # Unlike Path.is_file, this is false for a name that is too long.
    return next((path for path in paths if os.path.isfile(path)), None)
