"""Settings: flags, then `VIDEOEVOLVE_*` variables, then a TOML file, then the profile's defaults."""

import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationError,
    field_validator,
)

from videoevolve.core.answering.options import AnsweringOptions, Fit
from videoevolve.core.codec import loads
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.errors import InputError
from videoevolve.core.media import Sampling
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.text import decode_text

PREFIX = "VIDEOEVOLVE_"
LOCAL_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
NOTES_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
ROLES = ("writer", "retrieval", "controller")
Tree = dict[str, Any]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ModelSettings(Section):
    """With a `url`, a model on an OpenAI-compatible server; without, a hub name or a folder for transformers."""

    name: str = LOCAL_MODEL
    url: str = ""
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


class AnsweringSettings(Section):
    """See `AnsweringOptions`. `calibration` is a file of the user's own fits."""

    min_confidence: float = Field(default=AnsweringOptions().min_confidence, ge=0, le=1)
    verify_agent: bool = True
    reader: Literal["local", "model"] = "local"
    calibration: Path | None = None

    @property
    def options(self) -> AnsweringOptions:
        try:
            fits = loads(self.calibration.expanduser().read_bytes(), tuple[Fit, ...]) if self.calibration else ()
        except (OSError, ValueError) as error:
            raise InputError(f"answering.calibration: {self.calibration} cannot be read: {error}") from None
        return AnsweringOptions(self.min_confidence, self.verify_agent, self.reader, fits)


class StoreSettings(Section):
    """Without `redis_url`, SQLite; without `qdrant_url`, Qdrant Edge. Both live in the data folder."""

    redis_url: SecretStr = SecretStr("")
    qdrant_url: str = ""
    qdrant_api_key: SecretStr = SecretStr("")
    cache_megabytes: PositiveInt = 512


class Addresses(Section):
    """`host:port` of each service that runs in another process."""

    frames: str = ""
    writer: str = ""
    embedding: str = ""
    store: str = ""
    tools: str = ""
    policy: str = ""
    rollouts: str = ""


class TLS(Section):
    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65535)
    metrics_port: int | None = Field(default=None, ge=0, le=65535)
    """Where a gRPC service offers its Prometheus metrics."""
    allowed_hosts: str = ""
    """Comma-separated names, besides loopback's, that callers may use for this server."""
    max_upload_megabytes: PositiveInt = 32_768
    builders: PositiveInt = 1
    max_jobs: PositiveInt = 1000
    concurrent_queries: PositiveInt = 32
    waiting_queries: PositiveInt = 256
    lease_seconds: PositiveFloat = 30.0


class EvaluationSettings(Section):
    seeds: tuple[int, ...] = Field(default=(17,), min_length=1)
    subtitles: bool = True
    memory_only: bool = False
    long_only: bool = False
    concurrency: PositiveInt = 8
    attempts: PositiveInt = 3


class Settings(Section):
    home: Path
    profile: Literal["local", "endpoint", "paper"] = "local"
    model: str = ""
    model_url: str = ""
    model_api_key: SecretStr = SecretStr("")
    url: str = ""
    api_key: SecretStr = SecretStr("")
    api_key_file: Path | None = None
    models: Models = Models()
    sampling: Sampling = Sampling()
    writer: WriterSettings = WriterSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    retrieval: RetrievalOptions = RetrievalOptions()
    answering: AnsweringSettings = AnsweringSettings()
    augment: AugmentOptions = AugmentOptions()
    evaluation: EvaluationSettings = EvaluationSettings()
    store: StoreSettings = StoreSettings()
    services: Addresses = Addresses()
    server: ServerSettings = ServerSettings()
    tls: TLS = TLS()
    _given_keys: frozenset[str] = PrivateAttr(frozenset())

    @field_validator("sampling")
    @classmethod
    def _usable(cls, sampling: Sampling) -> Sampling:
        if not (0.1 <= sampling.interval <= MACRO_SECONDS and 32 <= sampling.long_edge <= 8192):
            raise ValueError("interval goes from 0.1 to 30 seconds, and long_edge from 32 to 8192 pixels")
        return sampling

    @property
    def given_keys(self) -> frozenset[str]:
        """The dotted keys that a flag, a variable or a file named by the user has set."""
        return self._given_keys

    @property
    def token(self) -> str:
        """The bearer token of REST and gRPC; empty where none is set."""
        token = (read_text(self.api_key_file) if self.api_key_file else self.api_key.get_secret_value()).strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token must be one line of ASCII, since it travels in a header")
        return token


PAPER: Tree = {
    "models": {
        "writer": {"name": "Qwen/Qwen3.8-27B", "vllm": True},
        "retrieval": {"name": "Qwen/Qwen3-VL-8B-Instruct", "vllm": True, "context": 65_536, "max_output": 8192},
        "controller": {"name": "Qwen/Qwen3.5-4B", "vllm": True, "context": 48_000, "max_output": 512},
    },
    "sampling": {"mode": "exact", "skip_repeats": False},
    "writer": {
        "style": "records",
        "ocr": False,
        "speech_model": "",
        "tokenizer": "Qwen/Qwen3.5-4B",
        "searchable_transcript": False,
    },
    "embedding": {
        "model": "Qwen/Qwen3-Embedding-8B",
        "query_prefix": "Instruct: Find the notes on a video that answer the query\nQuery:",
        "image_model": "",
    },
    "retrieval": {"policy": "agent"},
    "answering": {"min_confidence": 0.0, "verify_agent": False},
    "augment": {"strategy": "learned"},
    "evaluation": {"seeds": (17, 29, 43, 71)},
}


def load_settings(config: Path | None = None, /, **flags: Any) -> Settings:
    """`flags` are top-level keys, with a dict for a section; None means not given."""
    given = merge(_from_environment(os.environ), {key: value for key, value in flags.items() if value is not None})
    named = given.pop("config", None)
    default_home = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "videoevolve"
    path = Path(config or named or Path(given.get("home", default_home)) / "config.toml").expanduser()
    from_file = read_toml(path) if config or named or path.is_file() else {}
    given_keys = flattened(merge(from_file, given) if config or named else given)
    given = merge(from_file, given)
    given["home"] = Path(str(given.get("home", default_home))).expanduser().absolute()
    try:
        tree = merge(_defaults(Settings.model_validate(given)), given)
        settings = Settings.model_validate(merge({"models": {"notes": _notes_defaults(tree["models"])}}, tree))
    except ValidationError as error:
        raise explain(error, path if path.is_file() else None) from None
    settings._given_keys = frozenset(given_keys)
    return settings


def read_toml(path: Path) -> Tree:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None


def explain(error: ValidationError, path: Path | None) -> InputError:
    """The first fault in one line, with the variable or the file's line that set it. Values may be keys: none shows."""
    fault = error.errors()[0]
    keys = [key for key in fault["loc"] if isinstance(key, str)]
    unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    message = f"{'.'.join(keys)}: {'there is no such setting' if unknown else fault['msg']}"
    variable = PREFIX + "__".join(keys).upper()
    if name := next((name for name in os.environ if f"{name}__".startswith(f"{variable}__")), None):
        return InputError(f"{name}: {message}")
    if path is None:
        return InputError(message)
    lines = read_text(path).splitlines()
    for count in range(1, len(lines) + 1):  # tomllib keeps no positions: the line is the first by which the key is set
        with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
            reduce(getitem, keys, tomllib.loads("\n".join(lines[:count])))
            return InputError(f"{path}, line {count}: {message}")
    return InputError(f"{path}: {message}")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _from_environment(environment: Mapping[str, str]) -> Tree:
    """`VIDEOEVOLVE_MODELS__WRITER__URL` is `models.writer.url`."""
    tree: Tree = {}
    for name, value in environment.items():
        if name.startswith(PREFIX) and (value or "__" in name):  # empty turns a nested setting, such as a model, off
            branch: Any = value
            for key in reversed(name.removeprefix(PREFIX).lower().split("__")):
                branch = {key: branch}
            tree = merge(tree, branch)
    return tree


def _defaults(given: Settings) -> Tree:
    """What the profile and the top-level model keys mean for each setting that the user left out."""
    roles: Tree = {}
    urls = {role: getattr(given.models, role).url or given.model_url for role in ROLES}
    for role, url in urls.items():
        roles[role] = {"url": url} | ({"name": given.model} if given.model or url else {})
        if url == given.model_url:  # a key goes only to its own URL
            roles[role]["api_key"] = given.model_api_key
    if given.profile == "paper":
        return merge(merge({"models": roles}, PAPER), {"models": roles} if given.model else {})
    served = {role: bool(url) for role, url in urls.items()}
    if "profile" in given.model_fields_set:
        served = dict.fromkeys(ROLES, given.profile == "endpoint")
    return {
        "profile": "endpoint" if any(served.values()) else "local",
        "models": roles,
        "writer": {"style": "records" if served["writer"] else "captions"},
        "retrieval": {
            "policy": "agent" if served["retrieval"] else "guided",
            "abstain_early": True,
            "extended_tools": True,
        },
        "answering": {"reader": "model" if served["retrieval"] else "local"},
    }


def _notes_defaults(models: Tree) -> Tree:
    """The Writer's model where that is served, unless the user names another; else the small local one."""
    own = models.get("notes", {})
    if own.get("url"):
        return {"name": ""}
    if models["writer"].get("url") and not own.keys() & {"name", "url"}:
        return dict(models["writer"])
    return Models().notes.model_dump(exclude_unset=True)


def flattened(tree: Tree, prefix: str = "") -> Tree:
    """The values of a tree, by dotted key."""
    flat: Tree = {}
    for key, value in tree.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def merge(under: Tree, over: Tree) -> Tree:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both else value
    return merged
