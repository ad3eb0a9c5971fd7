"""Ask questions of long videos."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from videoevolve.client import Client

__all__ = ["Client"]
__version__ = "0.1.0"

# Nothing may leave the machine unasked. ONNX Runtime starts reporting to its makers as soon as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# `services` and `trainer` are symbolic links to the folders beside this one. Git for Windows checks a link out as a
# plain file, and the two are then found through the checkout's root.
if os.path.isfile(os.path.join(__path__[0], "services")):
    __path__.append(os.path.dirname(__path__[0]))


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `videoevolve --help` and the learner do not pay for the client.
    if name == "Client":
        from videoevolve.client import Client

        return Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
