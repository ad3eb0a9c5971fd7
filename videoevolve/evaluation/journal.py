"""The folder of an evaluation run. Each answer is saved as soon as it is given, so a stopped run can resume."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from videoevolve.core.codec import dumps, loads
from videoevolve.core.errors import Conflict
from videoevolve.core.retrieval.answers import Check, Citation, Step, Usage
from videoevolve.evaluation.conditions import Conditions
from videoevolve.settings import flattened

System = Literal["memory", "uniform"]
"""What answered: the product from its memory, or the baseline from evenly spaced frames."""
SETTINGS, TRACES, PREDICTIONS = "settings.json", "traces.jsonl", "predictions.jsonl"
SUMMARY, REPORT = "summary.json", "report.html"


@dataclass(frozen=True, slots=True)
class Trace:
    """One attempt at one question. One with an `error` is a technical failure, which the next run tries again.

    `key` is a hash of the question and of the memory or frames that it was put to. A trace is reused only for that key.
    """

    id: str = ""
    system: System = "memory"
    seed: int = 0
    key: str = ""
    option: str | None = None
    answer: str = ""
    abstained: bool = False
    valid: bool = True
    error: str | None = None
    citations: tuple[Citation, ...] = ()
    steps: tuple[Step, ...] = ()
    replies: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)
    confidence: float | None = None
    check: Check | None = None


class Journal:
    """The files of one run, and the traces that they already hold."""

    def __init__(self, folder: Path, conditions: Conditions) -> None:
        """Opens or creates the folder. Raises Conflict if it holds results made under other conditions."""
        self.folder = folder
        self._answered: dict[tuple[str, System, int, str], Trace] = {}
        if (folder / SETTINGS).exists():
            self._check(conditions)
        elif taken := [name for name in (TRACES, PREDICTIONS, SUMMARY, REPORT) if (folder / name).exists()]:
            raise Conflict(f"{folder} has a {taken[0]} but no {SETTINGS}; choose another --out")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            self.write(SETTINGS, msgspec.json.format(dumps(conditions)))
        with (folder / TRACES).open("a+b") as file:
            file.seek(0)
            line = b"\n"
            for line in file:
                with suppress(ValueError):  # a run that was killed may have left half a line
                    self._keep(loads(line, Trace))
            if not line.endswith(b"\n"):
                file.truncate(file.tell() - len(line))

    def find(self, question_id: str, system: System, seed: int, key: str) -> Trace | None:
        return self._answered.get((question_id, system, seed, key))

    def add(self, trace: Trace) -> Trace:
        """Appends a trace to the file. Returns it without the model's raw replies, which are not kept in memory."""
        with (self.folder / TRACES).open("ab") as file:
            file.write(dumps(trace) + b"\n")
        return self._keep(trace)

    def write(self, name: str, data: bytes) -> None:
        """Replaces one of the folder's files, atomically."""
        partial = self.folder / f".{name}.partial"
        partial.write_bytes(data)
        partial.replace(self.folder / name)

    def _keep(self, trace: Trace) -> Trace:
        trace = replace(trace, replies=())
        if trace.error is None:
            self._answered[trace.id, trace.system, trace.seed, trace.key] = trace
        return trace

    def _check(self, conditions: Conditions) -> None:
        try:
            before, now = flattened(loads((self.folder / SETTINGS).read_bytes(), Conditions)), flattened(conditions)
        except ValueError:
            raise Conflict(f"{self.folder / SETTINGS} is not an evaluation's; choose another --out") from None
        if changed := [name for name in now | before if before.get(name) != now.get(name)]:
            name = changed[0]
            raise Conflict(
                f"{self.folder} holds results of other settings ({name} was {before.get(name)!r}, "
                f"is {now.get(name)!r}); choose another --out"
            )
