"""The videos that a question may be answered from, and those of them that it names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import regex

from videoevolve.core.terms import exact_words

NAME_SEPARATORS = r"[\W_]*"


@dataclass(frozen=True, slots=True)
class LibraryVideo:
    id: str
    name: str
    version_id: str


def name_words(name: str) -> list[str]:
    """The words of a file's name, which people join with anything: `Week_03-intro.mp4` has week, 3, intro and mp, 4."""
    words = regex.findall(r"\d+|[^\W\d_]+", " ".join(exact_words(name)))
    return [word.lstrip("0") or "0" for word in words]


def named_by_topic(topic: str, videos: Sequence[LibraryVideo]) -> list[LibraryVideo]:
    """The videos whose names, without their extensions, are words of a topic, as `Apollo 11.mp4` is of "Apollo 11"."""
    named, _ = named_in(topic, videos, loosely=True)
    return [video for video in named if not _has_extension(topic, video.name)]


def _has_extension(text: str, name: str) -> bool:
    return bool(suffix := PurePath(name).suffix) and suffix.casefold() in text.casefold()


def named_in(question: str, videos: Sequence[LibraryVideo], loosely: bool = False) -> tuple[list[LibraryVideo], str]:
    """The videos whose names a question has, in its order; and the question with "the video" in their places.

    A name such as `budget` may as well be the question's topic. So unless `loosely`, a name counts only with its
    extension, or if it has both letters and a number, as `lecture 3` has.
    """
    asked = set(name_words(question))
    places: dict[LibraryVideo, range] = {}
    for video in videos:
        path = PurePath(video.name)
        words = name_words(path.stem)
        if not words or not asked.issuperset(words):
            continue
        stem = NAME_SEPARATORS.join(f"0*{word}" if word.isdigit() else regex.escape(word) for word in words)
        pattern = rf"(?<!\w){stem}(?P<extension>{regex.escape(path.suffix) or '(?!)'})?(?!\w)"
        if found := regex.search(pattern, question, regex.IGNORECASE):
            is_numbered = 0 < sum(map(str.isdigit, words)) < len(words)
            if loosely or is_numbered or found["extension"]:
                places[video] = range(*found.span())
    # "lesson 1.2" names neither `lesson 1` nor `lesson`.
    longest = {
        video: place for video, place in places.items() if not any(set(place) < set(other) for other in places.values())
    }
    for place in sorted(set(longest.values()), key=lambda place: -place.start):
        question = f"{question[: place.start]}the video{question[place.stop :]}"
    return sorted(longest, key=lambda video: longest[video].start), question
