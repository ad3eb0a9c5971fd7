"""The parts of `Engine.score`, which rates given choices as a model's reply, that all engines share."""

import math
import re
from collections.abc import Sequence

from videoevolve.core.errors import InputError


def check_choices(choices: Sequence[str]) -> None:
    if not choices or not all(choice.strip() for choice in choices):
        raise InputError("Scoring needs at least one choice, and no blank one")


def continued(prefill: str, choice: str) -> str:
    """The prefill followed by the choice, with a space where a model would write one: `Answer: B`."""
    apart = re.search(r"[\w:.,?!]\Z", prefill) and not choice[0].isspace()
    return f"{prefill} {choice}" if apart else prefill + choice


def normalised(logprobs: Sequence[float]) -> tuple[float, ...]:
    """The log-probabilities, shifted so that their probabilities add up to 1."""
    peak = max(logprobs)
    total = peak + math.log(sum(math.exp(value - peak) for value in logprobs))
    return tuple(value - total for value in logprobs)
