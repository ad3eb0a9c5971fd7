"""The port of the tools service."""

from typing import Protocol

from videoevolve.core.retrieval.evidence import Hit, NodeType, Overview, ToolCall, ToolResult, VideoMentions


class Tools(Protocol):
    """The retrieval tools. A version that is gone raises VersionGone, and one that has lost vectors BrokenIndex."""

    async def overview(self, version_id: str) -> Overview: ...

    async def call(self, version_id: str, call: ToolCall, raw_frames: int) -> ToolResult:
        """Run one tool, taking at most `raw_frames` new frames. An InputError's message is feedback for a policy."""

    async def search(
        self, version_ids: tuple[str, ...], query: str, top_k: int, node_types: tuple[NodeType, ...] = ()
    ) -> tuple[Hit, ...]:
        """The best distinct moments of these memories, among all types of record or the given ones."""

    async def search_picture(self, version_ids: tuple[str, ...], jpeg: bytes, top_k: int) -> tuple[Hit, ...]:
        """The distinct moments of these memories whose keyframes look most like a picture."""

    async def mentions(
        self, version_ids: tuple[str, ...], phrases: tuple[str, ...], most_videos: int, most_hits: int
    ) -> tuple[VideoMentions, ...]:
        """The memories in which any of the phrases is said or written word for word, those with the most first."""
