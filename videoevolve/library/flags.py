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
"""For each flag that stands for several settings, those that must agree. A profile includes where videos are sent."""


def setting_hashes(settings: Settings) -> dict[str, str]:
    """A hash of each setting, by its dotted key.

    Values are hashed since a URL may hold a password. API keys are left out.
    """
    values = settings.model_dump(exclude=set(OF_ONE_PROCESS))
    return {
        key: content_id(repr(value)) for key, value in flattened(values).items() if not isinstance(value, SecretStr)
    }


def refuse_conflicts(settings: Settings, holder: Holder) -> None:
    """Raises Conflict if a setting that the user gave differs from the holder's."""
    own = setting_hashes(settings)
    for given in sorted(settings.given_keys):
        for key in IMPLIED.get(given, (given,)):
            if key in own and holder.settings.get(key) != own[key]:
                raise Conflict(
                    f"the videoevolve process at {holder.url} holds {settings.home} and has another {key} than your"
                    f" {given} asks for; stop that process, or leave {given} out to use its settings"
                )
