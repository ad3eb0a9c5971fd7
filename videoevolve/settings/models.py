"""The sections of the settings that say which models run, and where."""

import json
from typing import Any, Literal

from pydantic import (
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)

from videoevolve.settings.sections import (
    Section,
)
from videoevolve.settings.trees import Tree

LOCAL_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
NOTES_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
ROLES = ("writer", "retrieval", "controller")


class ModelSettings(Section):
    """With a `url`, a model on an OpenAI-compatible server; without, a hub name or a folder for transformers."""

    name: str = LOCAL_MODEL
    url: str = ""
    replicas: str = ""
    """Comma-separated URLs of more servers of the same model. They share the requests, and get the same key."""
    api_key: SecretStr = SecretStr("")
    context: PositiveInt | None = None
    max_output: PositiveInt = 2048
    image_tokens: PositiveInt | None = None
    """The most that one frame costs on a server, for planning prompts."""
    max_images: PositiveInt | None = None
    """The most pictures that a server takes in one request. Without it, the limit is learned from a refusal."""
    reasoning_effort: str = ""
    """Passed to the server, such as `none`, `low` or `high`. Empty turns thinking off wherever that is possible."""
    reasoning_tokens: NonNegativeInt = 8192
    """Room for a served model's thinking, beyond `max_output`."""
    extra_fields: str = "{}"
    """More fields for each chat request. Given as a table or as JSON, and kept as JSON so that settings hash."""
    concurrency: PositiveInt = 16
    """The most requests in flight on each server."""
    cache_tokens: PositiveInt | None = None
    """The size of a vLLM server's KV cache. With it, no more episodes run at once than the cache can hold."""
    timeout: PositiveFloat = 300.0
    vllm: bool = False
    trainable: bool = False
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    @field_validator("extra_fields", mode="before")
    @classmethod
    def _as_json_object(cls, given: Any) -> str:
        fields = json.loads(given or "{}") if isinstance(given, str) else given
        if not isinstance(fields, dict):
            raise ValueError("it must be a table, or a JSON object")
        if ours := {"model", "messages", "stream"} & fields.keys():
            raise ValueError(f"`{min(ours)}` cannot be set")
        return json.dumps(fields, default=str)

    @property
    def urls(self) -> list[str]:
        """Every server of the model, each once."""
        more = [url.strip() for url in self.replicas.split(",") if url.strip()]
        return list(dict.fromkeys([self.url, *more])) if self.url else []

    @property
    def extra_body(self) -> Tree:
        return dict(json.loads(self.extra_fields))

    @property
    def wants_thinking(self) -> bool:
        return self.reasoning_effort not in ("", "none")


class Models(Section):
    writer: ModelSettings = ModelSettings()
    retrieval: ModelSettings = ModelSettings()
    controller: ModelSettings = ModelSettings()
    notes: ModelSettings = ModelSettings(name=NOTES_MODEL, dtype="bfloat16", concurrency=4)
    """Writes key points and titles when notes are asked for. In float32 the default would take 7 GB."""


class WriterSettings(Section):
    """`captions`: plain captions, records assembled in code. `records`: the model fills the paper's schema.
    `text`: no generative model, only OCR."""

    style: Literal["captions", "records", "text"] = "captions"
    ocr: bool = True
    ocr_scripts: str = ""
    """Comma-separated scripts that OCR also reads, such as `cyrillic,arabic`, or paths of RapidOCR's models."""
    speech_model: str = "openai/whisper-base"
    speech_url: str = ""
    """An OpenAI-compatible transcription server that runs `speech_model`. Without one, it runs in this process."""
    speech_api_key: SecretStr = SecretStr("")
    speech_device: Literal["cpu", "cuda"] = "cpu"
    segmentation_model: str = "onnx-community/pyannote-segmentation-3.0"
    """Finds speech and tells voices apart."""
    speakers: bool = True
    captions_per_macro: PositiveInt = 2
    """Frames described in each 30 s of a long video. Short videos and busy scenes get more."""
    tokenizer: str = LOCAL_MODEL
    searchable_transcript: bool = True


class EmbeddingSettings(Section):
    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    url: str = ""
    api_key: SecretStr = SecretStr("")
    query_prefix: str = ""
    image_model: str = "google/siglip2-base-patch16-224"
    reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    reader: str = "google/flan-t5-base"
    entailment: str = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
    detector: str = "facebook/detr-resnet-50"
