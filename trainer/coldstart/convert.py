"""Writing a cold-start stage's question file from a published data set's annotations."""

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from random import Random

from videoevolve.core.codec import content_id
from videoevolve.core.errors import InputError
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.rewards import bare_options, match_option
from videoevolve.evaluation.formats import split_options
from videoevolve.evaluation.rows import read_rows
from videoevolve.trainer.coldstart.published import DATASETS, PublishedQuestion

TIME_SPAN = re.compile(r"\[\s*[\d.]+\s*,\s*[\d.]+\s*\]")
"""The answer to a temporal grounding task, which is not a question for the retrieval policy."""


@dataclass(frozen=True, slots=True)
class ConversionSummary:
    """`skipped` counts the questions that were left out, by reason."""

    file: str
    videos: int
    multiple_choice: int
    open_ended: int
    skipped: dict[str, int]


class VideoFolder:
    """The files under a folder by name, since archives unpack to other paths than the annotations give."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        self._by_name: dict[str, list[Path]] = {}
        for folder, _, names in os.walk(root, followlinks=True):
            for name in names:
                self._by_name.setdefault(_path_parts(name)[-1], []).append(Path(folder, name))

    def find(self, published: str) -> Path:
        """The one file that shares the longest ending with the publisher's path."""
        parts = _path_parts(published)
        found = self._by_name.get(parts[-1], []) if parts else []
        for length in range(2, len(parts) + 1):
            found = [path for path in found if _path_parts(path.as_posix())[-length:] == parts[-length:]] or found
        if len(found) != 1:
            raise InputError("several videos have its name" if found else "its video is not in the folder")
        return found[0]


def _path_parts(path: str) -> tuple[str, ...]:
    """The names in a path, with each accent joined to its letter. Archives made on macOS keep them apart."""
    return PurePosixPath(unicodedata.normalize("NFC", path)).parts


def convert(
    dataset: str, files: Sequence[Path], videos: Path, out: Path, max_videos: int | None = None
) -> ConversionSummary:
    """A row that is not of the data set's form is an error. A question that cannot be used is counted and skipped."""
    if dataset not in DATASETS:
        raise InputError(f"unknown data set {dataset!r}; choose from {', '.join(DATASETS)}")
    if out.exists():
        raise InputError(f"{out} exists; delete it, or name another file")
    if captions := [file for file in files if file.name.endswith("_cap_processed.json")]:
        raise InputError(f"{captions[0]} holds captions; give the files of questions, *_qa_processed.json")
    folder, skipped = VideoFolder(videos), Counter[str]()
    by_video: dict[Path, dict[str, dict[str, object]]] = {}
    for published in (found for file in files for row in read_rows(file) for found in DATASETS[dataset](row)):
        try:
            fields, video = _own_fields(published), folder.find(published.video)
        except InputError as reason:
            skipped[str(reason)] += 1
            continue
        name, known = content_id(published.video, published.text), by_video.setdefault(video, {})
        if name in known:
            skipped["it is a repeat"] += 1
        else:
            known[name] = fields
    if not by_video:
        reasons = "; ".join(f"{reason}: {count}" for reason, count in skipped.items())
        raise InputError(f"no question could be converted ({reasons or 'the files have none'})")

    chosen = sorted(Random(0).sample(sorted(by_video), min(len(by_video), max_videos or len(by_video))))
    out.parent.mkdir(parents=True, exist_ok=True)
    rows = [
        {"id": name, "video": os.path.relpath(video.parent.resolve() / video.name, out.parent.resolve())} | fields
        for video in chosen
        for name, fields in by_video[video].items()
    ]
    draft = out.with_name(f"{out.name}.partial")
    draft.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    draft.replace(out)
    with_options = sum("options" in row for row in rows)
    return ConversionSummary(str(out), len(chosen), with_options, len(rows) - with_options, dict(skipped))


def _own_fields(published: PublishedQuestion) -> dict[str, object]:
    """The question and its answer in our format. Raises an InputError that says why it cannot be used."""
    if not (published.video and published.text and published.answer):
        raise InputError("it lacks a video, a question or an answer")
    if TIME_SPAN.fullmatch(published.answer):
        raise InputError("it asks for a time span")
    stem, lettered = split_options(published.text)
    if len(lettered) < 2:
        if re.fullmatch(r"[A-E]\.?", published.answer):
            raise InputError("its answer is a letter, and it has no options on lines of their own")
        return {"question": Question(published.text).text, "answers": [published.answer]}
    # What follows the last option on later lines tells the publisher's model how to reply.
    options = bare_options([*lettered[:-1], lettered[-1].splitlines()[0]])
    question = Question(stem.removesuffix("Options:").strip(), options)
    if (letter := match_option(published.answer, options)) is None:
        raise InputError("its answer names none of its options")
    return {"question": question.text, "options": options, "answer": letter}
