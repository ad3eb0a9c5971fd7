"""`videoevolve ask`"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, say, tokens_used, when
from videoevolve.cli.session import SOURCES, building, caveats, table
from videoevolve.core.codec import dumps
from videoevolve.core.errors import InputError
from videoevolve.core.retrieval.answers import Answer, Question, Step
from videoevolve.core.rewards import bare_options

CITATION_CHARS = 200


SchemaFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A JSON schema that shapes the answer. It needs a served model.")
]
SomeVideos = Annotated[
    list[str] | None, typer.Option("--video", metavar="VIDEO", help="Ask this video among others; repeat it.")
]


def command(
    video: Annotated[str | None, typer.Argument(help="A file, a name or an id. Leave it out with --all.")] = None,
    question: Annotated[str | None, typer.Argument()] = None,
    every_video: Annotated[bool, typer.Option("--all", help="Ask the whole library.")] = False,
    some_videos: SomeVideos = None,
    questions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ask each line of this text file, in place of QUESTION.")
    ] = None,
    option: Annotated[list[str] | None, typer.Option(help="One of the answers to choose from; repeat it.")] = None,
    schema: SchemaFile = None,
    memory_only: Annotated[bool, typer.Option("--memory-only", help="Take no new frames from the video.")] = False,
    json: Json = False,
) -> None:
    """Answer a question, with the moments that show it. A new file is added first."""
    from videoevolve.cli.question_file import answer_each, read_questions, read_schema
    from videoevolve.client import Client

    of_library = every_video or bool(some_videos)
    if of_library and question is not None:
        raise InputError("with --all or --video, give only the question, in quotes")
    if of_library:
        video, question = None, video
    elif not video:
        raise InputError("name a video, or ask the whole library with --all")
    if (question is None) == (questions is None):
        raise InputError("give either a question or --questions FILE")
    listed, shape = read_questions(questions) if questions else [], read_schema(schema) if schema else None
    if question is not None:
        Question(question, bare_options(option or ()))  # a faulty question is refused before a long build
    with Client() as client:
        with building() as on_progress:
            chosen = [client.answerable(each, on_progress) for each in ([video] if video else some_videos or ())]

        def ask(text: str) -> Answer:
            return client.ask_library(
                text, option or (), videos=chosen or None, memory_only=memory_only, schema=shape, on_step=show_step
            )

        show = partial(render, with_videos=of_library)
        if question is None:
            return answer_each(listed, ask, show, json)
        answer = ask(question)
    if json:
        emit(answer)
    else:
        say(show(answer))


def show_step(step: Step) -> None:
    if sys.stderr.isatty():
        notice(f"· {one_line(step.summary, 110)}")


def render(answer: Answer, with_videos: bool = False) -> str:
    text = answer.answer
    if answer.option and not text.startswith(f"{answer.option}. ") and text != answer.option:
        text = f"{answer.option}. {text}"
    parts = [f"No answer: {text}" if answer.abstained else text]
    if answer.data is not None:
        parts.append(dumps(answer.data).decode())
    if answer.citations:
        rows = [
            (
                *([one_line(cited.video_name, 40)] if with_videos else []),
                when(cited),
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
