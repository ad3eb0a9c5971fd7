"""Ask questions of long videos."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from videoevolve.client import Client

__all__ = ["Client"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `videoevolve --help` and the learner do not pay for the client.
    if name == "Client":
        from videoevolve.client import Client

        return Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
