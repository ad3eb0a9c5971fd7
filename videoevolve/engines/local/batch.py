"""Continuous batching: sequences join and leave between forward passes, and start from what others have computed."""

from dataclasses import dataclass

import numpy as np
import torch

from videoevolve.engines.local.attention import State
from videoevolve.engines.local.decoder import Decoder, TokenSequence

STEP_TOKENS = 1024
"""New prompt tokens in one pass. Bounds its memory, and the time until a cancellation is noticed."""
WORTH_WAITING = 16
"""A sequence sits out a pass if another is about to compute this many of its tokens."""
KEPT_SEQUENCES = 256
CACHE_BYTES = 2**29
"""For running sequences, and as much again for finished ones; on CUDA, a quarter of the free memory each."""


@dataclass(frozen=True, slots=True, eq=False)
class Prefix:
    """`key` has eight bytes for each token, with a picture's hash in place of its tokens."""

    key: bytes
    state: State


class ContinuousBatch:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._kept: list[Prefix] = []
        self._token_bytes = decoder.empty.fork(0, 0).cache[..., 0, :].nbytes
        device = decoder.empty.cache.device
        self._budget = torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else CACHE_BYTES

    @torch.inference_mode()
    def step(self, sequences: list[TokenSequence]) -> None:
        """One forward pass for the sequences that are not done, or one picture that the pass will need."""
        batch = self._plan([sequence for sequence in sequences if sequence.job.wanted])
        if not batch or self.decoder.encode_next(batch):
            return
        for (sequence, end), logits in zip(batch, self.decoder.read(batch), strict=True):
            if end == len(sequence.job.ids):
                sequence.state.length = sequence.job.advance(logits)
                if not sequence.job.wanted:
                    self._keep(sequence)

    def _plan(self, sequences: list[TokenSequence]) -> list[tuple[TokenSequence, int]]:
        """Which sequences go into the pass, and how far each is read."""
        batch: list[tuple[TokenSequence, int]] = []
        running = [sequence for sequence in sequences if sequence.state is not self.decoder.empty]
        room = STEP_TOKENS
        held = sum(sequence.state.cache.nbytes for sequence in running)
        others: list[Prefix] = []
        for sequence in sequences:
            if sequence.state is self.decoder.empty:
                need = len(sequence.job.ids) * self._token_bytes
                if room <= 0 or (held and held + need > self._budget):
                    continue
                others = others or [_prefix(other) for other in running]
                if not self._start(sequence, others):
                    continue
                held += need
            start, end = sequence.state.length, len(sequence.job.ids)
            if end - start > sequence.job.wanted:
                stop = start + max(room, 1)
                end = end if stop >= end - sequence.job.wanted else _past_picture(sequence, stop)
                room -= end - start
            batch.append((sequence, end))
        return batch

    def _keep(self, sequence: TokenSequence) -> None:
        """Hold a finished sequence's state for later prompts, in place of any that it extends."""
        key = _prefix(sequence).key[: 8 * sequence.state.length]
        self._kept = [kept for kept in self._kept if not key.startswith(kept.key)][-KEPT_SEQUENCES:]
        self._kept.append(Prefix(key, sequence.state))
        size = sum(kept.state.cache.nbytes for kept in self._kept)
        while size > self._budget and len(self._kept) > 1:
            size -= self._kept.pop(0).state.cache.nbytes

    def _start(self, sequence: TokenSequence, others: list[Prefix]) -> bool:
        """Give the sequence the longest computed prefix, unless a much longer one is on its way."""
        key = _prefix(sequence).key[: 8 * (len(sequence.job.ids) - sequence.job.wanted)]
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
        sequence.state = source.fork(length, len(sequence.job.ids))
        others.append(_prefix(sequence))
        return True


def _prefix(sequence: TokenSequence) -> Prefix:
    key = np.array(sequence.job.ids, np.int64)
    for picture in sequence.pictures:
        key[picture.start : picture.end] = picture.digest
    return Prefix(key.tobytes(), sequence.state)


def _common(first: bytes, second: bytes) -> int:
    count = min(len(first), len(second)) // 8
    differs = np.frombuffer(first, np.int64, count) != np.frombuffer(second, np.int64, count)
    return int(differs.argmax()) if differs.any() else count


def _past_picture(sequence: TokenSequence, position: int) -> int:
    """A picture is read whole, in one pass."""
    return next((picture.end for picture in sequence.pictures if picture.start < position < picture.end), position)
