"""`Settings`, the object that holds every section. A new section becomes a field here."""

from pathlib import Path
from typing import Literal

from pydantic import (
    PrivateAttr,
    SecretStr,
    field_validator,
)

from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.errors import InputError
from videoevolve.core.media import Sampling
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.settings.files import read_text
from videoevolve.settings.models import EmbeddingSettings, Models, WriterSettings
from videoevolve.settings.sections import (
    TLS,
    Addresses,
    AnsweringSettings,
    EvaluationSettings,
    Section,
    ServerSettings,
    StoreSettings,
)
from videoevolve.settings.watch import WatchSettings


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
    watch: WatchSettings = WatchSettings()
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
