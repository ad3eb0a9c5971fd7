"""faster-whisper's pipeline, extended to say which language it heard. Importing this loads CTranslate2."""

from typing import Any

from faster_whisper import BatchedInferencePipeline


class LanguageReportingPipeline(BatchedInferencePipeline):  # type: ignore[misc]
    """Keeps the language probabilities of the last clip, which `detect_language` would encode a second time."""

    chances: dict[str, float]

    def generate_segment_batched(self, *arguments: Any) -> Any:
        encoded, outputs = super().generate_segment_batched(*arguments)
        whisper = self.model.model
        detected = whisper.detect_language(encoded)[-1] if whisper.is_multilingual else [("<|en|>", 1.0)]
        self.chances = {token.strip("<|>"): chance for token, chance in detected}
        return encoded, outputs
