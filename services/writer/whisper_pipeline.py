"""faster-whisper's batched pipeline, run on clips that are already cut. Importing this loads CTranslate2."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from faster_whisper import BatchedInferencePipeline

from videoevolve.core.media import SAMPLE_RATE
from videoevolve.services.writer.recognizer import Recognized, RecognizedWord
from videoevolve.services.writer.samples import Samples

SHORT_CLIP_SECONDS = 4.0
TOKENS_PER_SECOND = 40
"""The token limit for a short clip, per second. Without it, a decoder that loops writes 30 seconds' worth."""


class ClipPipeline(BatchedInferencePipeline):  # type: ignore[misc]
    """Recognises one batch of clips, and notes each clip's language probabilities on the way."""

    chances: list[dict[str, float]]
    """For each clip, the probability of each language."""

    def recognize(self, clips: list[Samples], language: str, prompt: str) -> list[Recognized]:
        times = list(pairwise(accumulate((len(clip) / SAMPLE_RATE for clip in clips), initial=0.0)))
        longest = max(end - start for start, end in times)
        segments, _ = self.transcribe(
            np.concatenate(clips),
            language=language,
            clip_timestamps=[{"start": start, "end": end} for start, end in times],
            batch_size=len(clips),
            beam_size=1,
            temperature=0.0,
            word_timestamps=True,
            hotwords=prompt or None,
            max_new_tokens=round(TOKENS_PER_SECOND * (longest + 1)) if longest < SHORT_CLIP_SECONDS else None,
        )
        # Every clip gives at least one segment, and its segments share the frame at which it begins.
        by_clip: dict[int, list[Any]] = {}
        for segment in segments:
            by_clip.setdefault(segment.seek, []).append(segment)
        return [_recognized(own, start, language) for own, (start, _) in zip(by_clip.values(), times, strict=True)]

    def generate_segment_batched(self, features: Any, *arguments: Any) -> Any:
        """Transcribes a batch of clips, and detects their languages from the same encoding.

        The library's own `detect_language` would encode the clips again.
        """
        encoded, outputs = super().generate_segment_batched(features, *arguments)
        whisper = self.model.model
        detected = whisper.detect_language(encoded) if whisper.is_multilingual else [[("<|en|>", 1.0)]] * len(features)
        self.chances = [{token.strip("<|>"): chance for token, chance in clip} for clip in detected]
        return encoded, outputs


def _recognized(segments: list[Any], offset: float, language: str) -> Recognized:
    words = tuple(
        RecognizedWord(float(word.start) - offset, float(word.end) - offset, word.word, float(word.probability))
        for segment in segments
        for word in segment.words
    )
    return Recognized(words, language, segments[0].avg_logprob, segments[0].no_speech_prob)
