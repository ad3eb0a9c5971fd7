"""Runs a whole evaluation: asks the questions, scores the answers, and writes the results' files."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import msgspec

from videoevolve.core.codec import content_id, dumps
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Check
from videoevolve.evaluation.asking import Asking, OnProgress
from videoevolve.evaluation.conditions import conditions_of
from videoevolve.evaluation.grading import Grade
from videoevolve.evaluation.items import Item, QuestionSet
from videoevolve.evaluation.journal import PREDICTIONS, REPORT, SUMMARY, Journal, System, Trace
from videoevolve.evaluation.report import Summary, render
from videoevolve.evaluation.scoring import Figures, Result, figures
from videoevolve.library.library import Files
from videoevolve.settings import Settings


@dataclass(frozen=True, slots=True)
class Prediction:
    """A line of `predictions.jsonl`. A faulty row has no id, and its fault as the error."""

    id: str
    system: System
    seed: int
    option: str | None
    gold: tuple[str, ...]
    correct: bool
    abstained: bool
    error: str | None
    grade: Grade
    answer: str
    confidence: float | None
    check: Check | None
    answerable: bool


async def evaluate(
    services: Services,
    settings: Settings,
    files: Files,
    questions: QuestionSet,
    out: Path | None = None,
    *,
    baseline: bool = False,
    forget: bool = False,
    on_progress: OnProgress = lambda done, wanted, building: None,
) -> Summary:
    """Evaluates the questions, resuming from whatever the folder `out` already holds.

    Without `out`, the folder is named after the questions and the settings. The memories that are built stay for later
    runs, unless `forget` is set.
    """
    conditions = {"benchmark": questions.benchmark} | await conditions_of(services, settings)
    name = f"{questions.benchmark}-{content_id(conditions, [(each.id, each.question) for each in questions.items])[:8]}"
    journal = await asyncio.to_thread(Journal, out or settings.home / "evaluations" / name, conditions)
    namespace = f"eval-{content_id(conditions['memory'])[:12]}"
    systems: tuple[System, ...] = ("memory", "uniform") if baseline else ("memory",)
    asking = Asking(services, settings, files, journal, namespace, systems, on_progress)
    await asking.run(questions)

    seeds = tuple(dict.fromkeys(settings.evaluation.seeds))
    results = {
        system: [Result(item, asking.traces[system, seed, item.id]) for seed in seeds for item in questions.items]
        + [Result(fault, Trace("", system, seed, error=fault.message)) for seed in seeds for fault in questions.faults]
        for system in systems
    }
    scores = {system: figures(each, questions.benchmark == "mlvu") for system, each in results.items()}
    summary = Summary(
        **{field.name: getattr(scores["memory"], field.name) for field in fields(Figures)},
        benchmark=questions.benchmark,
        questions=len(questions.items) + len(questions.faults),
        open_ended=questions.open_ended,
        seeds=seeds,
        baseline=scores.get("uniform"),
        errors=tuple(dict.fromkeys(r.trace.error for each in results.values() for r in each if r.trace.error)),
        notes=tuple(sorted(set(asking.notes))),
        settings=conditions,
        folder=str(journal.folder),
    )
    await asyncio.to_thread(_write, journal, summary, [result for each in results.values() for result in each])
    if forget:
        await _forget(services, namespace)
    return summary


def _write(journal: Journal, summary: Summary, results: Sequence[Result]) -> None:
    journal.write(PREDICTIONS, b"".join(dumps(_prediction(result)) + b"\n" for result in results))
    journal.write(SUMMARY, msgspec.json.format(dumps(summary)))
    journal.write(REPORT, render(summary, results).encode(errors="replace"))


def _prediction(result: Result) -> Prediction:
    trace, row = result.trace, result.row
    gold = row.answers + row.short_answers if isinstance(row, Item) else ()
    return Prediction(
        trace.id,
        trace.system,
        trace.seed,
        trace.option,
        gold,
        result.correct,
        trace.abstained,
        trace.error,
        result.grade,
        trace.answer,
        trace.confidence,
        trace.check,
        answerable=not isinstance(row, Item) or row.answerable,
    )


async def _forget(services: Services, namespace: str) -> None:
    """Deletes the namespace's memories, and the media of the videos that nothing else uses."""
    before = set(await services.store.video_ids())
    await services.store.release(namespace)
    await services.store.collect()
    for video_id in before.difference(await services.store.video_ids()):
        await services.frames.delete(video_id)
