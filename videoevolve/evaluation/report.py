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
    """What `eval --json` prints. `errors` are the causes behind `unscored`."""

    benchmark: str
    questions: int
    open_ended: int
    seeds: tuple[int, ...]
    baseline: Figures | None
    errors: tuple[str, ...]
    notes: tuple[str, ...]
    settings: Conditions
    folder: str


def render(summary: Summary, results: Sequence[Result]) -> str:
    """Questions are listed for the first seed only; the traces have the rest."""
    environment = Environment(
        loader=PackageLoader("videoevolve.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = "{:.1%}".format
    listed = [
        result
        for result in results
        if isinstance(result.row, Item) and (result.trace.system, result.trace.seed) == ("memory", summary.seeds[0])
    ]
    return environment.get_template("report.html").render(
        run=summary,
        results=listed,
        settings=flattened(summary.settings),
        letters=LETTERS,
        time_range=time_range,
        overlaps=overlaps,
    )
