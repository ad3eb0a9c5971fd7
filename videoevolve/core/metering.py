"""Counting the tokens that model servers report for one piece of work, such as building a memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True)
class TokenMeter:
    """Running totals, with repairs and retries. A cached result and a model in this process add nothing."""

    input_tokens: int = 0
    output_tokens: int = 0


_meters: ContextVar[tuple[TokenMeter, ...]] = ContextVar("meters", default=())


@contextmanager
def metered() -> Iterator[TokenMeter]:
    """Counts the calls made inside the block, also by the tasks that it starts and the services that it calls."""
    meter = TokenMeter()
    previous = _meters.set((*_meters.get(), meter))
    try:
        yield meter
    finally:
        _meters.reset(previous)


def tokens_so_far() -> TokenMeter:
    """The innermost meter, or an empty one outside any."""
    meters = _meters.get()
    return meters[-1] if meters else TokenMeter()


def record_tokens(input_tokens: int, output_tokens: int) -> None:
    for meter in _meters.get():
        meter.input_tokens += input_tokens
        meter.output_tokens += output_tokens
