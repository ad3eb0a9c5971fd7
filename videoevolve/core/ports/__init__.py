"""What the method needs from the world. A service class and its gRPC client satisfy the same port."""

from dataclasses import dataclass

from videoevolve.core.ports.embedding import Embedding
from videoevolve.core.ports.frames import Frames
from videoevolve.core.ports.policy import Engine, Policy
from videoevolve.core.ports.store import Store
from videoevolve.core.ports.tools import Tools
from videoevolve.core.ports.writer import Writer

__all__ = ["Embedding", "Engine", "Frames", "Policy", "Services", "Store", "Tools", "Writer"]


@dataclass(frozen=True, slots=True)
class Services:
    frames: Frames
    writer: Writer
    embedding: Embedding
    store: Store
    tools: Tools
    policy: Policy
