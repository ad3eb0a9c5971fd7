"""Reading a question file: ours, or a benchmark's as its publisher ships it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from videoevolve.core.errors import InputError
from videoevolve.evaluation.folders import Folders
from videoevolve.evaluation.formats import FORMATS, OWN, question_rows
from videoevolve.evaluation.items import Fault, Item, QuestionSet
from videoevolve.evaluation.rows import QuestionRow, read_rows


def read_questions(path: Path, benchmark: str | None = None, videos: Path | None = None) -> QuestionSet:
    """`path` is a file, or MLVU's folder of them. Without `benchmark`, the fields tell which it is.

    Faulty rows are returned, not raised, so that a caller can list them all. No video is opened.
    """
    if videos and not videos.is_dir():
        raise InputError(f"{videos}: no such folder")
    files = _files(path)
    rows = [question for file in files for row in read_rows(file) for question in question_rows(row)]
    if not rows:
        raise InputError(f"{path}: no questions in it")
    name = _named(benchmark) if benchmark else _detect(rows)
    kind, folders = FORMATS[name], Folders(files[0], videos)
    items: list[Item] = []
    places: dict[str, str] = {}
    faults, open_ended = [], 0
    for row in rows:
        capabilities: tuple[str, ...] = ()
        length = ""
        try:
            labels, length = kind.labels(row)
            capabilities = tuple(dict.fromkeys(filter(None, labels)))
            if (item := kind.read(row, folders)) is None:
                open_ended += 1
                continue
            if item.id in places:
                raise row.error("id", f"{item.id!r} is also the id of {places[item.id]}")
        except InputError as error:
            faults.append(Fault(str(error), capabilities, length))
        else:
            places[item.id] = row.place
            items.append(replace(item, capabilities=capabilities, length=length))
    return QuestionSet(name, tuple(items), tuple(faults), open_ended)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    for folder in (path / "json", path, path / "data"):
        if files := sorted(folder.glob("[0-9]_*.json")):
            return files
    raise InputError(f"{path}: a folder, and not MLVU's; name the question file")


def _named(benchmark: str) -> str:
    spellings = {name.replace("-", ""): name for name in FORMATS}
    try:
        return spellings["".join(filter(str.isalnum, benchmark.lower()))]
    except KeyError:
        raise InputError(f"unknown benchmark {benchmark!r}; choose from {', '.join(FORMATS)}") from None


def _detect(rows: Sequence[QuestionRow]) -> str:
    fields = next((row.fields.keys() for row in rows if row.fields), {}.keys())
    if "video" in fields and not fields.isdisjoint(("options", "answers", "answerable", "evidence")):
        return OWN
    return next((name for name, kind in FORMATS.items() if not fields.isdisjoint(kind.marks)), OWN)
