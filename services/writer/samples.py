"""Sound as the models take it: floating-point samples between -1 and 1."""

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.media import SAMPLE_RATE, Span

Samples = NDArray[np.float32]


def samples_of(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, "<i2", len(pcm) // 2).astype(np.float32) / np.float32(32768)


def pcm_of(samples: Samples) -> bytes:
    return (np.clip(samples, -1.0, 1.0) * 32767).astype("<i2").tobytes()


def excerpt(samples: Samples, spans: list[Span]) -> Samples:
    """The spans' samples, joined end to end. Times count from the first sample."""
    return np.concatenate([samples[round(span.start * SAMPLE_RATE) : round(span.end * SAMPLE_RATE)] for span in spans])
