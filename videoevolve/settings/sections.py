"""The base class of every section of the settings, and the small sections that do not name models."""

from pathlib import Path
from typing import Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)

from videoevolve.core.answering.options import AnsweringOptions, Fit
from videoevolve.core.codec import loads
from videoevolve.core.errors import InputError


class Section(BaseModel):
    """One table of the settings. It is immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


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
    builders: PositiveInt = 4
    """How many videos are built at once, unless `server.builders` is higher."""
    attempts: PositiveInt = 3
