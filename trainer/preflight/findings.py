"""What a check found."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Literal

from videoevolve.core.errors import InputError, VideoEvolveError

Command = Literal["prepare", "coldstart", "train"]


@dataclass(frozen=True, slots=True)
class CheckResult:
    """A `problem` stops the command, and a `warning` does not."""

    status: Literal["ok", "warning", "problem"]
    subject: str
    detail: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.detail}"


async def attempt(subject: str, check: Awaitable[str]) -> CheckResult:
    """The result of a check that returns what it saw, or raises what is wrong."""
    try:
        return CheckResult("ok", subject, await check)
    except VideoEvolveError as error:
        return CheckResult("problem", subject, str(error))


def problems(results: Sequence[CheckResult]) -> list[CheckResult]:
    return [result for result in results if result.status == "problem"]


def refuse_problems(results: Sequence[CheckResult]) -> None:
    if found := problems(results):
        others = ", ".join(result.subject for result in found[1:])
        raise InputError(f"{found[0]} (also see above: {others})" if others else str(found[0]))
