"""One forward pass over the next tokens of many sequences, pictures included."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from videoevolve.engines.local.attention import PackedSlice, State, pack
from videoevolve.engines.local.jobs import DecodingJob, Logits
from videoevolve.engines.template import Template

ENCODED_PICTURES = 128
"""How many pictures' encoder outputs are cached."""


@dataclass(slots=True)
class Picture:
    """A picture's bytes, a hash of them, the range of a prompt's tokens that it takes, and the encoder's output."""

    jpeg: bytes
    digest: int
    start: int
    end: int
    features: Any = None


@dataclass(slots=True)
class TokenSequence:
    """A job on its way through the model, with its pictures and its key-value cache.

    Some models number a picture's tokens by time, row and column. For those, `positions` has three rows with a column
    for each token of the prompt. Otherwise it is None.
    """

    job: DecodingJob
    pictures: list[Picture]
    positions: NDArray[np.int64] | None
    state: State

    def unread(self, end: int) -> list[Picture]:
        """The pictures that start before `end` and that the model has not read yet."""
        return [picture for picture in self.pictures if self.state.length <= picture.start < end]

    def places(self, start: int, end: int) -> NDArray[np.int64]:
        """The position ids of the tokens from `start` to `end`. Past the prompt, they count on by one."""
        plain = np.arange(start, end)
        if self.positions is None:
            return plain
        last = self.positions.shape[1] - 1
        return np.asarray(self.positions[:, plain.clip(max=last)] + (plain - last).clip(min=0))


class Decoder:
    """Prepares the inputs of the model's own forward pass for a batch of sequences, and splits its output."""

    def __init__(self, model: Any, template: Template) -> None:
        self.empty = pack(model)
        self._model = model
        self._device = model.device
        self._template = template
        self._spatial = hasattr(model.base_model, "get_rope_index")
        self._encoded: OrderedDict[int, Any] = OrderedDict()

    def sequence(self, job: DecodingJob, jpegs: Sequence[bytes]) -> TokenSequence:
        """A new sequence for a job whose prompt holds these pictures."""
        spans = self._template.spans(job.ids, jpegs)
        shown = [Picture(jpeg, _digest(jpeg), *span) for jpeg, span in zip(jpegs, spans, strict=True)]
        positions = None
        if self._spatial and jpegs:
            ids = torch.tensor([job.ids])
            grids = torch.cat([grid for jpeg in jpegs if (grid := self._template.layout(jpeg).grid) is not None])
            found, _ = self._model.base_model.get_rope_index(ids, (ids == self._template.image_id).int(), grids)
            positions = found[:, 0].numpy()
        return TokenSequence(job, shown, positions, self.empty)

    def read(self, batch: Sequence[tuple[TokenSequence, int]]) -> list[Logits]:
        """Runs each sequence up to its given length, and returns the logits that each one's job wants.

        A sequence that does not reach its last token in this pass gets an empty array.
        """
        ids: list[int] = []
        kept: list[int] = []
        ends, places, pieces, shown = [], [], [], []
        for sequence, end in batch:
            start = sequence.state.length
            ids += sequence.job.ids[start:end]
            if end == len(sequence.job.ids):
                kept += range(len(ids) - sequence.job.wanted, len(ids))
            ends.append(len(kept))
            places.append(np.broadcast_to(sequence.places(start, end), (3 if self._spatial else 1, end - start)))
            pieces.append(PackedSlice(sequence.state, end - start))
            shown += sequence.unread(end)
        positions = torch.from_numpy(np.concatenate(places, 1)).to(self._device)
        logits = self._model(
            input_ids=torch.tensor([ids], device=self._device),
            position_ids=positions[:, None] if self._spatial else positions,
            logits_to_keep=torch.tensor(kept, dtype=torch.long, device=self._device),
            use_cache=False,
            pieces=pieces,
            **({"mm_encoder_outputs": {"image": _merged(shown)}} if shown else {}),
        ).logits
        for sequence, end in batch:
            sequence.state.length = end
        return np.split(logits[0].float().cpu().numpy(), ends[:-1])

    def encode_next(self, batch: Sequence[tuple[TokenSequence, int]]) -> bool:
        """Encodes one picture that the batch needs. Returns False if all are encoded already.

        Pictures go one at a time for two reasons. On a CPU each takes about a second, and new requests are admitted in
        between. And a picture's features then never depend on which others share its batch.
        """
        unread = (picture for sequence, end in batch for picture in sequence.unread(end))
        for picture in unread:
            if picture.features is not None:
                continue
            if picture.digest in self._encoded:
                self._encoded.move_to_end(picture.digest)
                picture.features = self._encoded[picture.digest]
                continue
            inputs = self._template.picture_inputs([picture.jpeg])
            output = self._model.get_image_features(**{key: value.to(self._device) for key, value in inputs.items()})
            output.last_hidden_state = None
            picture.features = self._encoded[picture.digest] = output
            if len(self._encoded) > ENCODED_PICTURES:
                self._encoded.popitem(last=False)
            return True
        return False


def _merged(shown: list[Picture]) -> Any:
    """What the encoder would have returned for all the pictures at once."""
    outputs = [picture.features for picture in shown]
    merged = type(outputs[0])(pooler_output=[part for output in outputs for part in output.pooler_output])
    if getattr(outputs[0], "deepstack_features", None) is not None:
        depths = zip(*(output.deepstack_features for output in outputs), strict=True)
        merged.deepstack_features = [[part for parts in depth for part in parts] for depth in depths]
    return merged


def _digest(jpeg: bytes) -> int:
    """A hash of a picture. It is negative, so that it never equals a token id."""
    return -1 - (int.from_bytes(hashlib.sha256(jpeg).digest()[:8]) >> 1)
