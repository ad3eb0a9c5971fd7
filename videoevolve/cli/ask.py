"""`videoevolve ask`"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, say, tokens_used
from videoevolve.cli.session import SOURCES, VideoArgument, building, caveats, table
from videoevolve.core.clock import time_range
from videoevolve.core.errors import InputError

if TYPE_CHECKING:
    from videoevolve.core.retrieval.answers import Answer, Step

CITATION_CHARS = 200


def command(
    video: VideoArgument,
    question: Annotated[str | None, typer.Argument()] = None,
    questions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ask each line of this text file, in place of QUESTION.")
    ] = None,
    option: Annotated[list[str] | None, typer.Option(help="One of the answers to choose from; repeat it.")] = None,
    memory_only: Annotated[bool, typer.Option("--memory-only", help="Take no new frames from the video.")] = False,
    json: Json = False,
) -> None:
    """Answer a question, with the moments that show it. A new file is added first."""
    from videoevolve.client import Client

    if questions and question is None:
        return _ask_each(video, questions, option or [], memory_only, json)
    if questions or question is None:
        raise InputError("give either a question or --questions FILE")
    with Client() as client, ExitStack() as stack:

        def on_step(step: "Step") -> None:
            stack.close()
            if sys.stderr.isatty():
                notice(f"· {one_line(step.summary, 110)}")

        on_progress = stack.enter_context(building())
        answer = client.ask(
            video, question, option or (), memory_only=memory_only, on_step=on_step, on_progress=on_progress
        )
    emit(answer) if json else say(render(answer))


def _ask_each(video: str, file: Path, options: list[str], memory_only: bool, json: bool) -> None:
    from videoevolve.cli.question_file import answer_each, read_questions
    from videoevolve.client import Client

    questions = read_questions(file)
    with Client() as client:
        with building() as on_progress:
            ready = client.answerable(video, on_progress)
        answer_each(questions, lambda text: client.ask(ready, text, options, memory_only=memory_only), render, json)


def render(answer: "Answer") -> str:
    text = answer.answer
    if answer.option and not text.startswith(f"{answer.option}. ") and text != answer.option:
        text = f"{answer.option}. {text}"
    parts = [f"No answer: {text}" if answer.abstained else text]
    if answer.citations:
        rows = [
            (
                time_range(cited.start, cited.end),
                "picture"
                if cited.type in ("keyframe", "frame") and cited.source == "description"
                else SOURCES[cited.source],
                one_line(cited.text, CITATION_CHARS),
            )
            for cited in answer.citations
        ]
        parts.append(("Nearest moments:\n" if answer.abstained else "") + table(rows))
    notes = [f"{answer.policy} policy", f"{len(answer.steps)} step{'s' * (len(answer.steps) != 1)}"]
    if answer.usage.input_tokens:
        notes.append(tokens_used(answer.usage.input_tokens, answer.usage.output_tokens))
    if not answer.abstained:
        notes.insert(0, f"confidence {answer.confidence:.2f}{'' if answer.calibrated else ', uncalibrated'}")
    if answer.examined is not None:
        notes.append(f"examined {answer.examined:.0%} of the video")
    parts.append(f"({'; '.join(notes + caveats(answer.draft, answer.coverage, answer.gaps))})")
    parts += [f"Note: {one_line(sentence)}" for sentence in answer.notices]
    return "\n\n".join(parts)
