"""Continuous batching with a prefix cache.

Sequences join and leave the batch between forward passes. A new one starts from the longest prefix of its prompt that a
running or finished sequence has already computed.
"""

from dataclasses import dataclass

import numpy as np
import torch

from videoevolve.engines.local.attention import State
from videoevolve.engines.local.decoder import Decoder, TokenSequence

STEP_TOKENS = 1024
"""The most new prompt tokens in one pass. This bounds its memory, and the time until a cancellation is seen."""
WORTH_WAITING = 16
"""A new sequence waits for a pass if another is about to compute this many tokens that they share."""
KEPT_SEQUENCES = 256
"""The most finished sequences whose caches are kept."""
CACHE_BYTES = 2**29
"""The memory for the caches of running sequences. Finished ones get as much again.

On CUDA, each of the two gets a quarter of the free memory instead.
"""


@dataclass(frozen=True, slots=True, eq=False)
class Prefix:
    """A sequence's tokens as a key for comparing prefixes, and the state computed for them so far.

    The key has eight bytes for each token. A picture's tokens are replaced by its hash, since all pictures have the
    same token ids.
    """

    key: bytes
    state: State


class ContinuousBatch:
    """Decides which tokens of which sequences go into each forward pass, and keeps the prefix cache."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._kept: list[Prefix] = []
        self._token_bytes = decoder.empty.fork(0, 0).cache[..., 0, :].nbytes
        device = decoder.empty.cache.device
        self._budget = torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else CACHE_BYTES

    @torch.inference_mode()
    def step(self, sequences: list[TokenSequence]) -> None:
        """Runs one forward pass for the unfinished sequences, or else encodes one picture that the pass needs."""
        batch = self._plan([sequence for sequence in sequences if sequence.job.wanted])
        if not batch or self.decoder.encode_next(batch):
            return
        for (sequence, end), logits in zip(batch, self.decoder.read(batch), strict=True):
            if end == len(sequence.job.ids):
                sequence.state.length = sequence.job.advance(logits)
                if not sequence.job.wanted:
                    self._keep(sequence)

    def _plan(self, sequences: list[TokenSequence]) -> list[tuple[TokenSequence, int]]:
        """The sequences of the next pass, each with the position up to which it is read."""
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
            if end - start > sequence.job.wanted:  # it is still reading its prompt, which may take several passes
                stop = start + max(room, 1)
                if stop < end - sequence.job.wanted:
                    end = _past_picture(sequence, stop)
                room -= end - start
            batch.append((sequence, end))
        return batch

    def _keep(self, sequence: TokenSequence) -> None:
        """Caches a finished sequence's state for later prompts, in place of any cached prefix of it."""
        key = _prefix(sequence).key[: 8 * sequence.state.length]
        self._kept = [kept for kept in self._kept if not key.startswith(kept.key)][-KEPT_SEQUENCES:]
        self._kept.append(Prefix(key, sequence.state))
        size = sum(kept.state.cache.nbytes for kept in self._kept)
        while size > self._budget and len(self._kept) > 1:
            size -= self._kept.pop(0).state.cache.nbytes

    def _start(self, sequence: TokenSequence, others: list[Prefix]) -> bool:
        """Gives a new sequence a copy of the longest computed prefix of its prompt.

        Returns False, and leaves the sequence waiting, if one of the `others` is about to compute a much longer one.
        """
        key = _prefix(sequence).key[: 8 * (len(sequence.job.ids) - sequence.job.wanted)]
        # A recurrent state cannot be cut back, so it is of use only if all of its tokens are shared.
        exact_only = self.decoder.empty.recurrent is not None
        source, length = self.decoder.empty, 0  # the best state so far, and how many of its tokens are shared
        coming = 0  # the longest shared prefix, whether it is computed yet or not
        beyond = key[:8]  # a better prefix must start with this, which is one token longer than the best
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
    """How many tokens two keys share at their start."""
    count = min(len(first), len(second)) // 8
    differs = np.frombuffer(first, np.int64, count) != np.frombuffer(second, np.int64, count)
    return int(differs.argmax()) if differs.any() else count


def _past_picture(sequence: TokenSequence, position: int) -> int:
    """The position, moved to the end of any picture that it lies in. A picture is read in one pass."""
    return next((picture.end for picture in sequence.pictures if picture.start < position < picture.end), position)
