"""The files that `videoevolve ask` reads: questions, which are answered in turn, and a schema."""

import json as json_format
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from videoevolve.cli.batch import HOPELESS
from videoevolve.cli.output import emit, notice, one_line, say
from videoevolve.core.errors import InputError, TooLarge, VideoEvolveError
from videoevolve.core.text import INVISIBLE, decode_text

if TYPE_CHECKING:
    from videoevolve.core.retrieval.answers import Answer

MAX_BYTES = 2**20
OTHER_FORMATS = (".json", ".jsonl", ".csv", ".tsv", ".xls", ".xlsx", ".ods", ".doc", ".docx", ".odt", ".rtf", ".pdf")
"""Read as lines of text, these would give questions that nobody asked."""


def read_questions(path: Path) -> list[str]:
    """One question for each line that is not blank. All are checked before any is asked."""
    from videoevolve.core.retrieval.answers import Question

    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{path} is not plain text with one question on each line; `eval` takes JSON Lines")
    text = _read_text(path)
    questions = []
    for number, line in enumerate(text.splitlines(), 1):
        if question := " ".join(INVISIBLE.sub("", line).split()):
            try:
                questions.append(Question(question).text)
            except InputError as error:
                raise type(error)(f"{path}, line {number}: {error}") from None
    if not questions:
        raise InputError(f"{path} has no questions")
    return questions


def read_schema(path: Path) -> dict[str, Any]:
    """It is checked here as well, so that a faulty one is refused before a long build."""
    from videoevolve.core.answering.answer_schema import plain_schema
    from videoevolve.core.retrieval.answers import schema_text

    try:
        schema = json_format.loads(_read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(schema, dict):
        raise InputError(f"{path} must hold one JSON object, the schema")
    try:
        plain_schema(schema_text(schema))
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    return schema


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{path} is larger than 1 MB")
    text = decode_text(data)
    if "\0" in text:
        raise InputError(f"{path} is not a text file")
    return text


def answer_each(
    questions: Sequence[str], ask: Callable[[str], "Answer"], render: Callable[["Answer"], str], json: bool
) -> None:
    """Goes on past a question that fails, unless the next would fail too. The answers so far are never lost."""
    import msgspec

    answers: list[dict[str, object]] = []
    failed: list[tuple[str, VideoEvolveError]] = []
    stop = None
    for question in questions:
        try:
            answer = ask(question)
        except KeyboardInterrupt as interruption:
            stop, unasked = interruption, VideoEvolveError("stopped")
            failed += [(rest, unasked) for rest in questions[len(answers) + len(failed) :]]
            break
        except VideoEvolveError as error:
            notice(f"error: {one_line(question, 60)}: {error}")
            failed.append((question, error))
            if isinstance(error, HOPELESS):
                failed += [(rest, error) for rest in questions[len(answers) + len(failed) :]]
                break
            continue
        answers.append({"question": question} | msgspec.to_builtins(answer))
        if not json:
            say(f"Q: {question}\n{render(answer)}\n")
    if json:
        emit({"answers": answers, "failed": [{"question": text, "error": one_line(str(why))} for text, why in failed]})
    if stop:
        raise stop
    if failed:
        raise typer.Exit(2 if all(isinstance(why, InputError) for _, why in failed) else 1)
