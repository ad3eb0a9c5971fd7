"""Reading a video's memory: questions, searches and tools, each on one pinned version."""

import asyncio
from collections.abc import Callable

from videoevolve.core.answering.matching import matches_well
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.codec import dumps, loads
from videoevolve.core.errors import BrokenIndex, Conflict, Damaged, InputError, TooLarge, VersionGone
from videoevolve.core.limits import MAX_QUESTION_CHARS, MAX_TOP_K
from videoevolve.core.media import Gap
from videoevolve.core.memory.documents import Document, documents, preview
from videoevolve.core.memory.hierarchy import notices
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Answer, Question, Step
from videoevolve.core.retrieval.evidence import Hit, ToolCall, ToolResult
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.summary.notes import video_notes
from videoevolve.core.summary.types import VideoNotes
from videoevolve.core.videos import Video
from videoevolve.library.catalog import Catalog
from videoevolve.library.views import DocumentView, MacroView, MemoryView, SearchResult, Unseen


def served_version(video: Video) -> str:
    """The published memory; before there is one, the latest draft."""
    if video.published:
        return video.published.version_id
    if video.draft_id:
        return video.draft_id
    if video.progress.error:
        raise Conflict(f"{video.name} has no memory: {video.progress.error}")
    raise Conflict(f"nothing of {video.name} is in memory yet; try again in a moment")


class Queries:
    def __init__(
        self, services: Services, options: RetrievalOptions, answering: AnsweringOptions, catalog: Catalog
    ) -> None:
        self._services = services
        self._options = options
        self._answering = answering
        self._catalog = catalog

    async def ask(self, video_id: str, question: Question, on_step: Callable[[Step], None] | None) -> Answer:
        from videoevolve.core.retrieval.episode import answer_question

        version_id = served_version(await self._catalog.stored(video_id))
        episode = await answer_question(
            self._services, version_id, question, self._options, on_step=on_step, answering=self._answering
        )
        return episode.answer

    async def search(self, video_id: str | None, query: str, top_k: int) -> SearchResult:
        if not query.strip():
            raise InputError("the query is empty")
        if len(query) > MAX_QUESTION_CHARS:
            raise TooLarge(f"the query is longer than {MAX_QUESTION_CHARS} characters")
        if not 1 <= top_k <= MAX_TOP_K:
            raise InputError(f"top_k must be from 1 to {MAX_TOP_K}")
        try:
            return await self._search(video_id, query, top_k)
        except VersionGone:  # a video was removed meanwhile, which is no reason to withhold the others
            return await self._search(video_id, query, top_k)

    async def _search(self, video_id: str | None, query: str, top_k: int) -> SearchResult:
        if video_id is None:
            videos = [video async for video in self._catalog.all_stored()]
            versions = tuple(served_version(video) for video in videos if video.published or video.draft_id)
        else:
            videos = [await self._catalog.stored(video_id)]
            versions = (served_version(videos[0]),)
        unreadable: dict[str, str] = {}
        try:
            hits = await self._hits(versions, query, top_k)
        except (BrokenIndex, Damaged):
            if video_id is not None:
                raise
            unreadable = await self._unreadable(versions, query)
            hits = await self._hits(tuple(each for each in versions if each not in unreadable), query, top_k)
        incomplete = []
        for video in videos:
            served = video.published.version_id if video.published else video.draft_id
            lost = video.progress.error if video.progress.error_code == Damaged.code else None
            if problem := unreadable.get(served) if served else lost:
                incomplete.append(Unseen(video.id, False, 0.0, (Gap(0.0, video.media.duration, problem),)))
            elif not video.published or video.published.gaps:
                incomplete.append(await self._unseen(video))
        return SearchResult(hits, tuple(incomplete), weak=not any(matches_well(query, hit) for hit in hits))

    async def _hits(self, versions: tuple[str, ...], query: str, top_k: int) -> tuple[Hit, ...]:
        return await self._services.tools.search(versions, query, top_k) if versions else ()

    async def _unreadable(self, versions: tuple[str, ...], query: str) -> dict[str, str]:
        """Why each damaged memory among these cannot be searched. Halving the list finds a few among many quickly."""
        try:
            await self._hits(versions, query, 1)
        except (BrokenIndex, Damaged) as error:
            if len(versions) == 1:
                return {versions[0]: str(error)}
            half = len(versions) // 2
            return await self._unreadable(versions[:half], query) | await self._unreadable(versions[half:], query)
        return {}

    async def tool(self, video_id: str, call: ToolCall) -> ToolResult:
        version_id = served_version(await self._catalog.stored(video_id))
        return await self._services.tools.call(version_id, call, self._options.frames_per_call)

    async def notes(self, video_id: str, rewrite: bool) -> VideoNotes:
        version = await self._services.store.get_version(served_version(await self._catalog.stored(video_id)))
        return await video_notes(self._services, version, rewrite=rewrite)

    async def memory(self, video_id: str) -> MemoryView:
        version = await self._services.store.get_version(served_version(await self._catalog.stored(video_id)))
        memory = await load_memory(self._services.store, version)
        base, delta = memory.base, memory.delta
        listed, previews = await asyncio.to_thread(_documents, memory)
        return MemoryView(
            video_id=video_id,
            version_id=version.id,
            draft=version.draft,
            coverage=version.coverage,
            root=base.root,
            supers=base.supers,
            macros=tuple(
                MacroView(
                    macro.id,
                    macro.start,
                    macro.end,
                    macro.notes.label,
                    macro.notes.summary or previews.get(macro.id, ""),
                    macro.keyframes,
                )
                for macro in base.macros
            ),
            documents=listed,
            links=base.links,
            visits=delta.visits if delta else (),
            conflicts=delta.conflicts if delta else (),
            gaps=base.gaps,
            transcript_source=base.transcript.source,
            notices=notices(base),
        )

    async def _unseen(self, video: Video) -> Unseen:
        if video.published:
            return Unseen(video.id, False, 1.0, video.published.gaps)
        coverage = (await self._services.store.get_version(video.draft_id)).coverage if video.draft_id else 0.0
        return Unseen(video.id, True, coverage, video.media.gaps)


def _documents(memory: Memory) -> tuple[tuple[DocumentView, ...], dict[str, str]]:
    """The documents, and by id a preview of what each Macro holds."""
    found = documents(memory)
    members: dict[str, list[Document]] = {}
    for document in found:
        members.setdefault(document.macro_id, []).append(document)
    return loads(dumps(found), tuple[DocumentView, ...]), {name: preview(each) for name, each in members.items()}
