"""Whether a row of 65,536 tokens with two runaway replies fits one of four 80 GB learner GPUs.

The real learner trains a scale model of Qwen3-VL-8B on the CPU: full weights, bf16, a reference, Adam's state, and
FSDP2 as one of four workers, with torch's fake process group in place of the other three. All 36 layers are there.
Widths, the vocabulary and the row are each a sixteenth, so weights, activations and logits are each 1/256 of the
real ones, and the measured peak is multiplied by 256. Rotary tables shrink less, and count too much.
"""

import io
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

import torch
from PIL import Image
from torch.distributed.tensor import DTensor
from torch.testing._internal.distributed.fake_pg import FakeStore

from benchmarks.harness import Row
from benchmarks.learner import peak_bytes
from benchmarks.learner_gpu import REPLY, SCHEMA, TEMPERATURE, VISION_TOKENS, write_model
from videoevolve.core.generation import Constraint
from videoevolve.engines.grammar import ebnf
from videoevolve.trainer.learner.learner import Learner
from videoevolve.trainer.learner.rows import Target, TrainingRow
from videoevolve.trainer.learner.spec import LearnerSpec

SHRINK, WORKERS = 16, 4
TOKENS, RUNAWAY, FRAMES = 65_536, 8192, 64
PATCH, FRAME = 4, (224, 128)
"""A quarter of the real sides, so that a picture has its 448 tokens and each token a sixteenth of the pixels."""


def runaway_row(learner: Learner, tokens: int, runaway: int, frames: int) -> TrainingRow:
    """A row that shows `frames` pictures of 448 tokens, and ends with two replies whose `reason` never closes."""
    template, random = learner.template, Random(0)
    begin, end = template.tokenizer.convert_tokens_to_ids(VISION_TOKENS[:2])
    opening = template.text_ids(REPLY[: REPLY.index("look")])
    letters = [template.text_ids(letter)[0] for letter in "abcdefgh"]
    Image.effect_noise(FRAME, 64).save(file := io.BytesIO(), "JPEG")
    ids = [begin, *template.layout(file.getvalue()).ids, end] * frames
    ids += random.choices(letters, k=tokens - len(ids) - 2 * runaway)
    targets = []
    for _ in range(2):
        reply = (*opening, *random.choices(letters, k=runaway - len(opening)))
        targets.append(Target(len(ids), reply, ebnf(Constraint(SCHEMA)), TEMPERATURE, (-5.0,) * runaway))
        ids += reply
    return TrainingRow(tuple(ids), (file.getvalue(),) * frames, tuple(targets), 1 / (2 * runaway), 1.0)


def resident_bytes(learner: Learner) -> int:
    """This worker's share of the weights, the reference and Adam's state."""
    assert learner.reference
    tensors = [*learner.network.parameters(), *learner.reference.parameters()]
    tensors += [tensor for state in learner.optimizer.state.values() for tensor in state.values()]
    return sum((tensor.to_local() if isinstance(tensor, DTensor) else tensor).nbytes for tensor in tensors)


def peak_gigabytes(spec: LearnerSpec) -> tuple[float, float]:
    """What is always held, and the peak, at full size. A short row goes first, so the gradients already exist."""
    learner = Learner(spec, 0, WORKERS)
    short = runaway_row(learner, 64, 16, 0)
    long = runaway_row(learner, TOKENS // SHRINK, RUNAWAY // SHRINK, FRAMES // SHRINK)
    learner.step([[short]], 0.0)
    resident = resident_bytes(learner)
    # A process group that is fake sums nothing, so only the sizes of the results mean anything.
    peak = resident + peak_bytes(lambda: learner.step([[short], [long]], 0.0))
    return resident * SHRINK**2 / 1e9, peak * SHRINK**2 / 1e9


def measure() -> list[Row]:
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=WORKERS)
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), SHRINK, patch=PATCH)
        spec = LearnerSpec(folder, device="cpu", dtype="bfloat16")
        resident, peak = peak_gigabytes(replace(spec, logits_per_chunk=spec.logits_per_chunk // SHRINK**2))
        _, unchunked = peak_gigabytes(replace(spec, logits_per_chunk=2**40))
    note = f"{resident:.1f} GB of it weights and Adam's state; {unchunked:.0f} GB with the logits in one piece"
    return [Row("Learner peak on each of four GPUs, 65,536 tokens with two runaway replies", [peak], "GB", note=note)]
