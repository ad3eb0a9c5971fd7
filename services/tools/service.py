"""The retrieval tools (Table 5, and those of our own), over one memory version."""

import asyncio
from dataclasses import replace

from videoevolve.core.errors import InputError, Unavailable
from videoevolve.core.ports import Embedding, Frames, Store, Writer
from videoevolve.core.retrieval.evidence import Hit, NodeType, Overview, ToolCall, ToolResult, VideoMentions
from videoevolve.services.tools import browsing
from videoevolve.services.tools.absent_words import absent_words
from videoevolve.services.tools.exact import find_text
from videoevolve.services.tools.library import VersionCache
from videoevolve.services.tools.mentions import find_mentions
from videoevolve.services.tools.objects import Objects
from videoevolve.services.tools.pictures import Pictures
from videoevolve.services.tools.search import Search


class ToolService:
    def __init__(self, store: Store, embedding: Embedding, frames: Frames, reader: Writer | None) -> None:
        self._frames = frames
        self._library = VersionCache(store, embedding)
        self._search = Search(store, embedding, self._library)
        self._pictures = Pictures(frames, reader)
        self._objects = Objects(store, frames, embedding)

    async def overview(self, version_id: str) -> Overview:
        view = await self._library.current(version_id)
        can_revisit = bool(view.under.keyframes) and await self._may_have_file(view.version.video_id)
        return Overview(view.version, view.base.root, view.supers, view.node_types, view.base.gaps, can_revisit)

    async def call(self, version_id: str, call: ToolCall, raw_frames: int) -> ToolResult:
        if call.tool == "search_nodes":
            return await self._search_nodes(version_id, call)
        view = await self._library.current(version_id)
        match call.tool:
            case "get_macro_events":
                return browsing.get_macro_events(view, call)
            case "get_subgraph":
                return browsing.get_subgraph(view, call)
            case "search_by_time":
                return browsing.search_by_time(view, call)
            case "get_keyframes":
                return await self._pictures.get_keyframes(view, call)
            case "read_document":
                return browsing.read_document(view, call)
            case "view_video":
                return await self._pictures.view_video(view, call, raw_frames)
            case "find_text":
                return await asyncio.to_thread(find_text, view, call)
            case "detect_objects":
                return await self._objects.detect_objects(view, call)
            case "read_transcript":
                return browsing.read_transcript(view, call)
            case "get_contact_sheet":
                return await self._pictures.get_contact_sheet(view, call)
            case "list_shots":
                from videoevolve.services.tools.shots import list_shots  # OpenCV loads only when it is needed

                return await list_shots(self._frames, view, call)
        raise InputError(f"there is no tool {call.tool!r}")

    async def search(
        self, version_ids: tuple[str, ...], query: str, top_k: int, node_types: tuple[NodeType, ...] = ()
    ) -> tuple[Hit, ...]:
        return await self._search.moments(version_ids, query, top_k, node_types)

    async def search_picture(self, version_ids: tuple[str, ...], jpeg: bytes, top_k: int) -> tuple[Hit, ...]:
        return await self._search.lookalikes(version_ids, jpeg, top_k)

    async def mentions(
        self, version_ids: tuple[str, ...], phrases: tuple[str, ...], most_videos: int, most_hits: int
    ) -> tuple[VideoMentions, ...]:
        return await find_mentions(self._library, version_ids, phrases, most_videos, most_hits)

    async def _search_nodes(self, version_id: str, call: ToolCall) -> ToolResult:
        result = await self._search.nodes(version_id, call)
        indexes = await self._library.indexes(await self._library.known(version_id))
        return replace(result, absent_words=absent_words(call.query or "", [index.postings for index in indexes]))

    async def _may_have_file(self, video_id: str) -> bool:
        """While frames is down, only a call for pictures fails. Saying no would change answers and rewards unseen."""
        try:
            return not (await self._frames.holding(video_id)).problem
        except Unavailable:
            return True
