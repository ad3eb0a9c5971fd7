"""A run's summary, and the one-file HTML report of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from videoevolve.core.clock import time_range
from videoevolve.core.rewards import LETTERS
from videoevolve.evaluation.conditions import Conditions
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.scoring import Figures, Result, overlaps
from videoevolve.settings import flattened


@dataclass(frozen=True, slots=True)
class Summary(Figures):
    """What `eval --json` prints: the figures of the run, and what it was run on."""

    benchmark: str
    questions: int
    open_ended: int
    """How many of the questions have no options."""
    seeds: tuple[int, ...]
    baseline: Figures | None
    """The figures of the model alone on evenly spaced frames, if `--baseline uniform` was given."""
    errors: tuple[str, ...]
    """The causes behind `unscored`."""
    notes: tuple[str, ...]
    settings: Conditions
    folder: str


def render(summary: Summary, results: Sequence[Result]) -> str:
    """The report's HTML. It lists the questions for the first seed only; the run's traces have the rest."""
    environment = Environment(
        loader=PackageLoader("videoevolve.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = "{:.1%}".format
    # Left out are the rows of the question file that could not be read, and the baseline's answers.
    answered = [result for result in results if isinstance(result.row, Item) and result.trace.system == "memory"]
    listed = [result for result in answered if result.trace.seed == summary.seeds[0]]
    return environment.get_template("report.html").render(
        run=summary,
        results=listed,
        settings=flattened(summary.settings),
        letters=LETTERS,
        time_range=time_range,
        overlaps=overlaps,
    )
