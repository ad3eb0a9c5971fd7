"""Settings come from flags, then `VIDEOEVOLVE_*` variables, then a TOML file, then the profile's defaults."""

from videoevolve.settings.files import explain, read_toml
from videoevolve.settings.loading import load_settings
from videoevolve.settings.models import (
    LOCAL_MODEL,
    NOTES_MODEL,
    ROLES,
    EmbeddingSettings,
    Models,
    ModelSettings,
    WriterSettings,
)
from videoevolve.settings.root import Settings
from videoevolve.settings.sections import (
    TLS,
    Addresses,
    AnsweringSettings,
    EvaluationSettings,
    Section,
    ServerSettings,
    StoreSettings,
)
from videoevolve.settings.trees import flattened, merge
from videoevolve.settings.watch import WatchSettings

__all__ = [
    "LOCAL_MODEL",
    "NOTES_MODEL",
    "ROLES",
    "TLS",
    "Addresses",
    "AnsweringSettings",
    "EmbeddingSettings",
    "EvaluationSettings",
    "ModelSettings",
    "Models",
    "Section",
    "ServerSettings",
    "Settings",
    "StoreSettings",
    "WatchSettings",
    "WriterSettings",
    "explain",
    "flattened",
    "load_settings",
    "merge",
    "read_toml",
]
