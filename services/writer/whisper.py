"""Whisper on batches of stretches, with the confidence figures that tell speech from music and silence."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.media import SAMPLE_RATE, Cue
from videoevolve.engines.hub import model_folder, pick_device, pick_dtype
from videoevolve.engines.pretrained import load_model, load_tokenizer

if TYPE_CHECKING:
    import torch

TICK = 0.02
MAX_TOKENS = 224
NO_SPEECH = 0.9
SURE_LANGUAGE = 0.8
"""Above this the language heard wins over the one given, since Whisper translates into a wrong one."""
POSSIBLE_LANGUAGE = 0.03
POSSIBLE_GIVEN_LANGUAGE = 0.01
"""Below this the language given is not the one spoken, however unsure the model is of which is."""
SOUND_MARKS = ("[", " [", "(", " (", "]", ")", "♪", " ♪")
"""Usually barred. Allowed, they let the model write "[music]" where it would otherwise invent words."""


@dataclass(frozen=True, slots=True)
class Request:
    samples: NDArray[np.float32]
    language: str
    insist: bool = False


@dataclass(frozen=True, slots=True)
class Segment:
    cue: Cue
    logprob: float


@dataclass(frozen=True, slots=True)
class Heard:
    """Times are from the request's start. `resume` is where the model stopped, if it left the rest for later.

    `languages` is the one written, then any other that the sound may be in.
    """

    segments: tuple[Segment, ...]
    languages: tuple[str, ...]
    no_speech: float
    resume: float | None = None


def likely_languages(chances: dict[str, float], given: str, insist: bool = False) -> tuple[str, ...]:
    """The one to write, then any other that is worth a second try."""
    first, second, *_ = sorted(chances, key=lambda code: -chances[code])
    if given != first and (insist or chances.get(given, 0.0) >= POSSIBLE_GIVEN_LANGUAGE):
        return (given, first) if insist or chances[first] < SURE_LANGUAGE else (first, given)
    return (first, second) if chances[second] >= POSSIBLE_LANGUAGE else (first,)


class Whisper:
    def __init__(self, name: str) -> None:
        self._name = name

    def hear(self, requests: list[Request]) -> list[Heard]:
        import torch

        model, config = self._model, self._model.generation_config
        sound = self._features([each.samples for each in requests], sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.inference_mode():
            # One at a time: a batch is no faster in the encoder, and its attention is large.
            rows = sound.input_features.to(model.device, model.dtype).split(1)
            encoded = torch.cat([model.get_encoder()(row).last_hidden_state for row in rows])
            start = torch.full((len(requests), 1), config.decoder_start_token_id, device=model.device)
            first = model(encoder_outputs=(encoded,), decoder_input_ids=start)
            opening = first.logits[:, -1].float()
            no_speech = opening.softmax(-1)[:, config.no_timestamps_token_id - 1]
            languages = [self._languages(row, each) for row, each in zip(opening, requests, strict=True)]
            prompts = [self._prompt(language) for language, *_ in languages]
            drawn = self._decode(encoded, first.past_key_values, prompts, no_speech < NO_SPEECH)
        return [
            self._heard(tokens, possible, float(chance), len(each.samples) / SAMPLE_RATE)
            for tokens, possible, chance, each in zip(drawn, languages, no_speech, requests, strict=True)
        ]

    def _languages(self, logits: "torch.Tensor", request: Request) -> tuple[str, ...]:
        ids = getattr(self._model.generation_config, "lang_to_id", None)
        if not ids:
            return ("en",)
        codes = [token.strip("<|>") for token in ids]
        chances = dict(zip(codes, logits[list(ids.values())].softmax(-1).tolist(), strict=True))
        return likely_languages(chances, request.language, request.insist)

    def _prompt(self, language: str) -> list[int]:
        config = self._model.generation_config
        if not getattr(config, "lang_to_id", None):
            return [config.decoder_start_token_id]
        return [config.lang_to_id[f"<|{language}|>"], config.task_to_id["transcribe"]]

    def _decode(
        self, encoded: "torch.Tensor", cache: Any, prompts: list[list[int]], wanted: "torch.Tensor"
    ) -> list[list[tuple[int, float]]]:
        """Greedy tokens with their log-probabilities. A row leaves the batch when it ends."""
        import torch
        from transformers import WhisperTimeStampLogitsProcessor

        model, config = self._model, self._model.generation_config
        rules = WhisperTimeStampLogitsProcessor(config, begin_index=0)
        drawn: list[list[tuple[int, float]]] = [[] for _ in prompts]
        rows, step = torch.arange(len(prompts), device=model.device), torch.tensor(prompts, device=model.device)
        if prompts[0] == [config.decoder_start_token_id]:  # an English-only model has no prompt after its first token
            cache.crop(-1)
        history = step[:, :0]
        for _ in range(MAX_TOKENS):
            if not wanted.all():
                if not wanted.any():
                    break
                rows, step, history, encoded = rows[wanted], step[wanted], history[wanted], encoded[wanted]
                cache.batch_select_indices(wanted.nonzero()[:, 0])
            logits = model(encoder_outputs=(encoded,), decoder_input_ids=step, past_key_values=cache).logits[:, -1]
            logits[:, self._barred] = -torch.inf
            logprobs, tokens = rules(history, logits.float()).log_softmax(-1).max(-1)
            for row, token, logprob in zip(rows.tolist(), tokens.tolist(), logprobs.tolist(), strict=True):
                drawn[row].append((token, logprob))
            step, wanted = tokens[:, None], tokens != config.eos_token_id
            history = torch.cat([history, step], dim=1)
        return drawn

    def _heard(
        self, drawn: list[tuple[int, float]], languages: tuple[str, ...], no_speech: float, seconds: float
    ) -> Heard:
        config = self._model.generation_config
        segments: list[Segment] = []
        start: float | None = None
        words: list[tuple[int, float]] = []

        def close(end: float) -> None:
            text = self._tokenizer.decode([token for token, _ in words]).strip()
            segments.append(Segment(Cue(start or 0.0, end, text), float(np.mean([logprob for _, logprob in words]))))

        for token, logprob in drawn:
            if token < config.eos_token_id:
                words.append((token, logprob))
            elif token > config.no_timestamps_token_id:
                time = min(seconds, (token - config.no_timestamps_token_id - 1) * TICK)
                if words:
                    close(time)
                start, words = None if words else time, []
        if words and (not segments or drawn[-1][0] == config.eos_token_id):
            close(seconds)
            start = None
        return Heard(tuple(segments), languages, no_speech, start if segments else None)

    @cached_property
    def _folder(self) -> Path:
        return model_folder(self._name)

    @cached_property
    def _model(self) -> Any:
        from videoevolve.engines.kernels import use_onednn

        dtype = pick_dtype("auto", pick_device(), on_cpu="float32")
        model = load_model("WhisperForConditionalGeneration", self._folder, dtype)
        use_onednn(model)
        return model

    @cached_property
    def _features(self) -> Any:
        from transformers import WhisperFeatureExtractor

        return WhisperFeatureExtractor.from_pretrained(self._folder)

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self._folder)

    @cached_property
    def _barred(self) -> list[int]:
        allowed = {self._tokenizer.encode(mark, add_special_tokens=False).ids[0] for mark in SOUND_MARKS}
        return sorted(set(self._model.generation_config.suppress_tokens or ()) - allowed)
