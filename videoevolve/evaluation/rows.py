"""Rows of JSON Lines, JSON and Parquet files, and errors that name the file, the line and the field."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from videoevolve.core.errors import InputError, TooLarge

T = TypeVar("T")

MAX_FILE_BYTES = 256 * 2**20
REQUIRED: Any = object()
"""The default of a field that must be there."""


@dataclass(frozen=True, slots=True)
class QuestionRow:
    """One row of a question file. `place` says where it is, such as "line 12".

    A row that could not be parsed has no fields and a `problem`, which is raised when a field is asked for.
    """

    path: Path
    place: str
    number: int
    fields: dict[str, Any]
    problem: str = ""

    def get(self, name: str, kind: type[T], default: Any = REQUIRED) -> T:
        """A field, converted to `kind`. A null counts as absent, and a number in quotes counts as a number."""
        if self.problem:
            raise InputError(f"{self.path}, {self.place}: {self.problem}")
        value = self.fields.get(name)
        if value is None and default is REQUIRED:
            raise self.error(name, "is missing")
        try:
            return msgspec.convert(value, kind, strict=False) if value is not None else default
        except msgspec.ValidationError as error:
            raise self.error(name, str(error).replace("`", "").replace("$", name)) from None

    def text(self, name: str, default: Any = REQUIRED) -> str:
        """A field as text. An integer is accepted too, since ids and labels are often written as numbers."""
        value = self.fields.get(name)
        text = str(value) if type(value) is int else self.get(name, str, default).strip()
        if not text and default is REQUIRED:
            raise self.error(name, "is empty")
        return text

    def texts(self, name: str) -> list[str]:
        values = self.get(name, list)
        if not all(type(value) in (str, int, float) for value in values):
            raise self.error(name, "must be a list of texts")
        return [str(value) for value in values]

    def error(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place}, field '{name}': {problem}")


def read_rows(path: Path) -> Iterator[QuestionRow]:
    """The rows of a file, whose format is told by its content and not its extension.

    A line that is not JSON becomes a row with a problem, so that the other lines are still read.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise TooLarge(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB")
        if data.startswith(b"PAR1"):
            yield from _listed(path, _parquet(path))
            return
        # Not decode_text: JSON is Unicode, and a code page guessed from a few words among ASCII keys is often wrong.
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {number}: not UTF-8; save the file as UTF-8") from None
    if text.lstrip().startswith("["):
        try:
            yield from _listed(path, _parse(text))
        except ValueError as error:
            raise InputError(f"{path}, line {getattr(error, 'lineno', 1)}: {_not_json(error)}") from None
        return
    # str.splitlines would also split at U+2028, which JSON allows inside a string.
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        # Files that were joined have a byte-order mark where each began.
        if line := line.lstrip("\ufeff").strip():
            try:
                yield _row(path, "line", number, _parse(line))
            except ValueError as error:
                yield QuestionRow(path, f"line {number}", number, {}, _not_json(error))


def _parse(text: str) -> Any:
    try:
        value = json.loads(text)
        msgspec.json.encode(value)  # refuses half a surrogate pair, which no file or prompt can hold
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return value


def _not_json(error: ValueError) -> str:
    cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return f"not valid JSON ({cause})"


def _parquet(path: Path) -> list[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        return list(pyarrow.parquet.ParquetFile(path).read().to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from None


def _listed(path: Path, values: list[Any]) -> Iterator[QuestionRow]:
    return (_row(path, "row", number, value) for number, value in enumerate(values, 1))


def _row(path: Path, unit: str, number: int, value: Any) -> QuestionRow:
    if isinstance(value, dict):
        return QuestionRow(path, f"{unit} {number}", number, value)
    return QuestionRow(path, f"{unit} {number}", number, {}, "not a JSON object")
