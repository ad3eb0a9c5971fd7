"""Continuous batching: lines join and leave between forward passes, and start from what others have computed."""

from dataclasses import dataclass

import numpy as np
import torch

from videoevolve.engines.local.attention import State
from videoevolve.engines.local.decoder import Decoder, Line

STEP_TOKENS = 1024
"""New prompt tokens in one pass. Bounds its memory, and the time until a cancellation is noticed."""
WORTH_WAITING = 16
"""A line sits out a pass if another is about to compute this many of its tokens."""
KEPT_LINES = 256
CACHE_BYTES = 2**29
"""For running lines, and as much again for finished ones; on CUDA, a quarter of the free memory each."""


@dataclass(frozen=True, slots=True, eq=False)
class Prefix:
    """`key` has eight bytes for each token, with a picture's hash in place of its tokens."""

    key: bytes
    state: State


class Batch:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._kept: list[Prefix] = []
        self._token_bytes = decoder.empty.fork(0, 0).cache[..., 0, :].nbytes
        device = decoder.empty.cache.device
        self._budget = torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else CACHE_BYTES

    @torch.inference_mode()
    def step(self, lines: list[Line]) -> None:
        """One forward pass for the lines that are not done, or one picture that the pass will need."""
        batch = self._plan([line for line in lines if line.job.wanted])
        if not batch or self.decoder.encode_next(batch):
            return
        for (line, end), logits in zip(batch, self.decoder.read(batch), strict=True):
            if end == len(line.job.ids):
                line.state.length = line.job.advance(logits)
                if not line.job.wanted:
                    self._keep(line)

    def _plan(self, lines: list[Line]) -> list[tuple[Line, int]]:
        """Which lines go into the pass, and how far each is read."""
        batch: list[tuple[Line, int]] = []
        running = [line for line in lines if line.state is not self.decoder.empty]
        room = STEP_TOKENS
        held = sum(line.state.cache.nbytes for line in running)
        others: list[Prefix] = []
        for line in lines:
            if line.state is self.decoder.empty:
                need = len(line.job.ids) * self._token_bytes
                if room <= 0 or (held and held + need > self._budget):
                    continue
                others = others or [_prefix(other) for other in running]
                if not self._start(line, others):
                    continue
                held += need
            start, end = line.state.length, len(line.job.ids)
            if end - start > line.job.wanted:
                stop = start + max(room, 1)
                end = end if stop >= end - line.job.wanted else _past_picture(line, stop)
                room -= end - start
            batch.append((line, end))
        return batch

    def _keep(self, line: Line) -> None:
        """Hold a finished line's state for later prompts, in place of any that it extends."""
        key = _prefix(line).key[: 8 * line.state.length]
        self._kept = [kept for kept in self._kept if not key.startswith(kept.key)][-KEPT_LINES:]
        self._kept.append(Prefix(key, line.state))
        size = sum(kept.state.cache.nbytes for kept in self._kept)
        while size > self._budget and len(self._kept) > 1:
            size -= self._kept.pop(0).state.cache.nbytes

    def _start(self, line: Line, others: list[Prefix]) -> bool:
        """Give the line the longest computed prefix, unless a much longer one is on its way."""
        key = _prefix(line).key[: 8 * (len(line.job.ids) - line.job.wanted)]
        exact_only = self.decoder.empty.recurrent is not None
        source, length, coming = self.decoder.empty, 0, 0
        beyond = key[:8]
        for other in (*reversed(self._kept), *others):
            if not other.key.startswith(beyond):
                continue
            common = _common(key, other.key)
            ready = min(common, other.state.length)
            if exact_only and ready < other.state.length:
                continue
            coming = max(coming, common)
            if ready > length:
                source, length, beyond = other.state, ready, key[: 8 * ready + 8]
        if not exact_only and coming >= length + WORTH_WAITING:
            return False
        line.state = source.fork(length, len(line.job.ids))
        others.append(_prefix(line))
        return True


def _prefix(line: Line) -> Prefix:
    key = np.array(line.job.ids, np.int64)
    for picture in line.pictures:
        key[picture.start : picture.end] = picture.digest
    return Prefix(key.tobytes(), line.state)


def _common(first: bytes, second: bytes) -> int:
    count = min(len(first), len(second)) // 8
    differs = np.frombuffer(first, np.int64, count) != np.frombuffer(second, np.int64, count)
    return int(differs.argmax()) if differs.any() else count


def _past_picture(line: Line, position: int) -> int:
    """A picture is read whole, in one pass."""
    return next((picture.end for picture in line.pictures if picture.start < position < picture.end), position)
