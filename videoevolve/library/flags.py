"""Whether a command may go through the process that holds the data folder, which works with its own settings."""

from pydantic import SecretStr

from videoevolve.core.codec import content_id
from videoevolve.core.errors import Conflict
from videoevolve.library.folder import Holder
from videoevolve.settings import ROLES, Settings, flattened

OF_ONE_PROCESS = ("home", "url", "api_key_file", "server", "tls", "evaluation")
"""The settings that have no bearing on what the holder does for a caller."""
MODEL_URLS = tuple(f"models.{role}.url" for role in (*ROLES, "notes"))
IMPLIED = {
    "profile": ("profile", *MODEL_URLS, "embedding.url"),
    "model": tuple(f"models.{role}.name" for role in ROLES),
    "model_url": MODEL_URLS,
}
"""The settings that a flag decides. Whoever names a profile also relies on where it sends their videos."""


def setting_hashes(settings: Settings) -> dict[str, str]:
    """By dotted key. A URL may hold a password, so no value is kept, and keys for servers are left out."""
    values = settings.model_dump(exclude=set(OF_ONE_PROCESS))
    return {
        key: content_id(repr(value)) for key, value in flattened(values).items() if not isinstance(value, SecretStr)
    }


def refuse_conflicts(settings: Settings, holder: Holder) -> None:
    own = setting_hashes(settings)
    for given in sorted(settings.given_keys):
        for key in IMPLIED.get(given, (given,)):
            if key in own and holder.settings.get(key) != own[key]:
                raise Conflict(
                    f"the videoevolve process at {holder.url} holds {settings.home} and has another {key} than your"
                    f" {given} asks for; stop that process, or leave {given} out to use its settings"
                )
