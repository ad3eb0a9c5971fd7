"""The port of the tools service."""

from typing import Protocol

from videoevolve.core.retrieval.evidence import Hit, Overview, ToolCall, ToolResult


class Tools(Protocol):
    """A version that is gone raises VersionGone, and one whose vectors are missing BrokenIndex."""

    async def overview(self, version_id: str) -> Overview: ...

    async def call(self, version_id: str, call: ToolCall, raw_frames: int) -> ToolResult:
        """Run one tool, taking at most `raw_frames` new frames. An InputError's message is feedback for a policy."""

    async def search(self, version_ids: tuple[str, ...], query: str, top_k: int) -> tuple[Hit, ...]:
        """The best distinct moments of these memories, for people."""
