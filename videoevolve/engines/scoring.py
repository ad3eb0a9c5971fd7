"""What `score` means, whichever engine computes it."""

import math
import re
from collections.abc import Sequence

from videoevolve.core.errors import InputError


def check_choices(choices: Sequence[str]) -> None:
    if not choices or not all(choice.strip() for choice in choices):
        raise InputError("Scoring needs at least one choice, and no blank one")


def continued(prefill: str, choice: str) -> str:
    """`Answer:` and `B` make `Answer: B`, as a model would write it."""
    apart = re.search(r"[\w:.,?!]\Z", prefill) and not choice[0].isspace()
    return f"{prefill} {choice}" if apart else prefill + choice


def normalised(logprobs: Sequence[float]) -> tuple[float, ...]:
    peak = max(logprobs)
    total = peak + math.log(sum(math.exp(value - peak) for value in logprobs))
    return tuple(value - total for value in logprobs)
