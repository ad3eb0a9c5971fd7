"""`videoevolve eval`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, progress_bar, say
from videoevolve.cli.session import table

if TYPE_CHECKING:
    from videoevolve.evaluation.items import QuestionSet
    from videoevolve.evaluation.preflight import Preflight
    from videoevolve.evaluation.report import Summary
    from videoevolve.evaluation.scoring import Score
    from videoevolve.settings import Settings

BENCHMARKS = "videomme, videomme-v2, longvideobench, lvbench, mlvu or mmvu. Without it, the file's fields tell."
ERRORS_SHOWN = 5


def command(
    questions: Annotated[Path, typer.Argument(metavar="QUESTIONS", help="A question file, or MLVU's folder.")],
    benchmark: Annotated[str | None, typer.Option(help=BENCHMARKS)] = None,
    videos: Annotated[Path | None, typer.Option(help="The folder that the videos are in.")] = None,
    baseline: Annotated[
        Literal["uniform"] | None, typer.Option(help="Also ask the model on 32 evenly spaced frames.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The results' folder. A run goes on from what it holds.")] = None,
    augment: Annotated[
        Literal["none", "uniform", "random", "learned"] | None, typer.Option(help="How the memories get a Delta.")
    ] = None,
    no_subtitles: Annotated[
        bool, typer.Option("--no-subtitles", help="No subtitles and no recognised speech.")
    ] = False,
    memory_only: Annotated[bool, typer.Option("--memory-only", help="Take no new frames from the video.")] = False,
    long: Annotated[bool, typer.Option("--long", help="Only the benchmark's long subset.")] = False,
    seed: Annotated[list[int] | None, typer.Option(help="Ask every question once for each of these.")] = None,
    check: Annotated[bool, typer.Option("--check", help="List faulty rows and missing files, and stop.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Delete the run's memories when it ends.")] = False,
    json: Json = False,
) -> None:
    """Score answers to a file of questions: right, wrong and abstained."""
    import asyncio

    from videoevolve.evaluation.preflight import long_subset, preflight
    from videoevolve.evaluation.questions import read_questions
    from videoevolve.settings import load_settings
    from videoevolve.wiring import exclusive

    flags = {"subtitles": False if no_subtitles else None, "memory_only": memory_only or None}
    given = flags | {"long_only": long or None, "seeds": seed or None}
    settings = load_settings(
        evaluation={key: value for key, value in given.items() if value is not None},
        augment=augment and {"strategy": augment},
    )
    found = read_questions(questions, benchmark, videos)
    found = long_subset(found) if settings.evaluation.long_only else found
    checked = preflight(found, settings.evaluation.subtitles)
    _announce(checked, settings.evaluation.subtitles)
    if check:
        if json:
            emit(checked)
        raise typer.Exit(0 if 0 < checked.ready == checked.questions else 2)
    checked.refuse_if_hopeless()
    if settings.url:
        notice("eval runs here, with this machine's settings, and not through VIDEOEVOLVE_URL")
    with exclusive(settings):
        summary = asyncio.run(_run(settings, found, out, baseline is not None, forget))
    for line in (*summary.notes, *summary.errors[:ERRORS_SHOWN]):
        notice(line)
    if summary.errors:
        notice("incomplete: what is unscored counts as not right, and the same command tries it again")
    return emit(summary) if json else _show(summary)


def _announce(checked: "Preflight", subtitles: bool) -> None:
    for line in (*checked.faults, *checked.missing):
        notice(line)
    notice(f"{checked.ready} of {checked.questions} questions can be asked; videos: {checked.videos}")
    if checked.open_ended:
        notice(f"{checked.open_ended} open-ended questions are left out")
    if subtitles and checked.without_subtitles and checked.benchmark.startswith("videomme"):
        notice(f"no subtitle file was found for {checked.without_subtitles} of the videos")


async def _run(settings: "Settings", found: "QuestionSet", out: Path | None, baseline: bool, forget: bool) -> "Summary":
    from videoevolve.evaluation.run import evaluate
    from videoevolve.wiring import wire

    with progress_bar() as bar:
        task, tenths = bar.add_task("starting", total=None), 0

        def show(done: int, wanted: int, building: str) -> None:
            nonlocal tenths
            label = f"building {one_line(building, 60)}" if building else f"{done} of {wanted} answers"
            bar.update(task, description=label, completed=done, total=wanted)
            if sys.stderr.isatty():
                return
            # Without a bar, there is a line for each build and for each tenth of the answers.
            earlier = tenths
            if not building:
                tenths = 10 * done // wanted
            if building or tenths > earlier:
                notice(label)

        async with wire(settings) as wiring:
            return await evaluate(
                wiring.services, settings, wiring, found, out, baseline=baseline, forget=forget, on_progress=show
            )


def _show(summary: "Summary") -> None:
    from videoevolve.evaluation.journal import REPORT

    def row(name: str, score: "Score") -> list[str]:
        interval = "{:.1%} to {:.1%}".format(*score.interval)
        others = [str(count) for count in (score.wrong, score.abstained, score.unscored)]
        return [name, f"{score.accuracy:.1%}", interval, f"{score.correct} of {score.total}", *others]

    rows = [["", "accuracy", "95% interval", "right", "wrong", "abstained", "unscored"]]
    rows += [row(name, score) for name, score in summary.by_capability.items()]
    rows.append(row("mean of tasks" if summary.benchmark == "mlvu" else "all", summary))
    if summary.baseline:
        rows.append(row("uniform baseline", summary.baseline))
    say(table(rows))
    if summary.group_score is not None:
        say(f"group score: {summary.group_score:.1%}")
    say(f"report: {Path(summary.folder) / REPORT}")
