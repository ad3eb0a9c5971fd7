"""Finds speech, and the voices within each ten seconds of it, with pyannote's segmentation model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.media import SAMPLE_RATE, Span
from videoevolve.core.spans import union, within
from videoevolve.engines.hub import model_folder
from videoevolve.engines.resident import Resident
from videoevolve.services.writer.recognizer import CLIP_SECONDS
from videoevolve.services.writer.samples import Samples

WEIGHTS = "onnx/model.onnx"
WINDOW = 10 * SAMPLE_RATE
"""The samples that the model hears at once: the ten seconds that it was trained on."""
FRAME = 270
"""Samples between two frames of the model's output."""
FIRST_FRAME = 360
"""The sample at which the first frame begins."""
SPEAKERS_OF_CLASS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
"""The model's classes are the sets of at most two out of three speakers. The first is silence."""

SILENCE = 10 ** (-60 / 20)
"""Sound that never deviates further than this (-60 dB) is not given to the model."""
MIN_SPEECH_SECONDS = 0.15
PADDING_SECONDS = 0.2
PAUSE = SAMPLE_RATE // 10


@dataclass(frozen=True, slots=True)
class LocalSpeaker:
    """One voice in one window. The model cannot say whether two windows hold the same voice."""

    window: int
    speaking: list[Span]
    alone: list[Span]
    """Where nobody else speaks."""


@dataclass(frozen=True, slots=True)
class Segmented:
    """Times are seconds from the first sample."""

    speech: list[Span]
    """Each span fits one clip of a recogniser."""
    speakers: list[LocalSpeaker]


class Segmenter:
    """Every method blocks, and may be called from several threads."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._session = Resident(self._load)

    def segment(self, samples: Samples) -> Segmented:
        speech: list[Span] = []
        speakers: list[LocalSpeaker] = []
        for index, first in enumerate(range(0, len(samples), WINDOW)):
            window = samples[first : first + WINDOW]
            if np.ptp(window) < 2 * SILENCE:
                continue
            classes = self._classes(np.pad(window, (0, max(0, SAMPLE_RATE - len(window)))))
            speaking = classes[:, 0] < 0.5
            speech += _spans(speaking, first, len(window))
            active = SPEAKERS_OF_CLASS[1 + classes[:, 1:].argmax(axis=1)].astype(bool) & speaking[:, None]
            alone = active.sum(axis=1) == 1
            speakers += [
                LocalSpeaker(index, _spans(frames, first, len(window)), _spans(frames & alone, first, len(window)))
                for frames in active.T
                if frames.any()
            ]
        words = [span for span in union(speech) if span.end - span.start >= MIN_SPEECH_SECONDS]
        padded = within(union(words, PADDING_SECONDS), Span(0.0, len(samples) / SAMPLE_RATE))
        return Segmented([part for span in padded for part in _cut_to_clips(span, samples)], speakers)

    def similarity(self, first: Samples, second: Samples) -> float:
        """The probability that two samples of speech have one voice: the model hears one after the other."""
        pause = np.zeros(PAUSE, np.float32)
        joined = np.concatenate([first / (first.std() + SILENCE), pause, second / (second.std() + SILENCE)])
        activity = self._classes(joined) @ SPEAKERS_OF_CLASS
        before, after = activity[: len(first) // FRAME].sum(0), activity[(len(first) + PAUSE) // FRAME :].sum(0)
        return float(before @ after / max(before.sum() * after.sum(), 1e-6))

    def _classes(self, samples: Samples) -> NDArray[np.float32]:
        """The probability of each class, in one row for each frame."""
        (logprobs,) = self._session.get().run(None, {"input_values": samples[None, None]})
        classes: NDArray[np.float32] = np.exp(logprobs[0])
        return classes

    def _load(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = model_folder(self._name, (WEIGHTS,)) / WEIGHTS
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _spans(frames: NDArray[np.bool_], first: int, length: int) -> list[Span]:
    """The runs of true frames in a window that begins at sample `first`. Its outer frames reach its edges."""
    edges = np.minimum(FIRST_FRAME + FRAME * np.arange(len(frames) + 1), length)
    edges[0], edges[-1] = 0, length
    changes = np.flatnonzero(np.diff(frames, prepend=False, append=False))
    times = ((first + edges[changes]) / SAMPLE_RATE).reshape(-1, 2).tolist()
    return [Span(start, end) for start, end in times if end > start]


def _cut_to_clips(span: Span, samples: Samples) -> list[Span]:
    """Cuts unbroken speech where it is quietest, in the last third of each clip's length."""
    parts, start = [], span.start
    while span.end - start > CLIP_SECONDS:
        first = round((start + CLIP_SECONDS * 2 / 3) * SAMPLE_RATE)
        blocks = samples[first : first + round(CLIP_SECONDS / 3 * SAMPLE_RATE)].reshape(-1, PAUSE)
        cut = (first + (int(blocks.std(axis=1).argmin()) + 0.5) * PAUSE) / SAMPLE_RATE
        parts.append(Span(start, cut))
        start = cut
    return [*parts, Span(start, span.end)]
