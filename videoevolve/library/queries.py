"""Reading a video's memory: questions, tools and notes, each on pinned versions."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.codec import dumps, loads
from videoevolve.core.memory.documents import Document, documents, preview
from videoevolve.core.memory.hierarchy import notices
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Answer, Question, Step
from videoevolve.core.retrieval.evidence import ToolCall, ToolResult
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.summary.notes import video_notes
from videoevolve.core.summary.types import VideoNotes
from videoevolve.library.catalog import Catalog
from videoevolve.library.live.wall_times import with_wall_times
from videoevolve.library.served import Covered, ServedVideos, served_version
from videoevolve.library.views import DocumentView, MacroView, MemoryView

NAMED_IN_NOTICE = 3


class Queries:
    def __init__(
        self, services: Services, options: RetrievalOptions, answering: AnsweringOptions, catalog: Catalog
    ) -> None:
        self._services = services
        self._options = options
        self._answering = answering
        self._catalog = catalog
        self._served = ServedVideos(services, catalog)

    async def ask(self, video_id: str, question: Question, on_step: Callable[[Step], None] | None) -> Answer:
        return await self.ask_library((video_id,), question, on_step)

    async def ask_library(
        self, video_ids: Sequence[str], question: Question, on_step: Callable[[Step], None] | None
    ) -> Answer:
        """Answers from these videos, or with no ids from all."""
        from videoevolve.core.answering.library.answer import answer_from_library
        from videoevolve.core.answering.library.asker import VideoAsker
        from videoevolve.core.answering.structured import check_schema, with_data

        check_schema(question.schema, self._options, self._answering)

        async def answer_from(videos: Sequence[LibraryVideo]) -> Answer:
            asker = VideoAsker(self._services, self._options, self._answering, on_step)
            if len(set(video_ids)) == 1:
                return asker.finish(await asker.ask(videos[0], question))
            return await answer_from_library(asker, videos, question)

        answer, covered = await self._served.run(video_ids, answer_from)
        answer = replace(answer, citations=with_wall_times(answer.citations, covered.videos))
        answer = await with_data(self._services.policy, question, answer)
        of_file = await self._catalog.notices(answer.video_id) if answer.video_id else ()
        return replace(answer, notices=(*of_file, *answer.notices, *_unseen_notices(covered, answer)))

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


def _unseen_notices(covered: Covered, answer: Answer) -> list[str]:
    """Names the videos that could not be searched whole. The answer's own fields tell that of its own video."""
    names = {video.id: video.name for video in covered.videos}
    partial = [names[each.video_id] for each in covered.unseen if each.video_id != answer.video_id]
    if not partial:
        return []
    more = f" and {len(partial) - NAMED_IN_NOTICE} more" if len(partial) > NAMED_IN_NOTICE else ""
    return [f"Not all of {', '.join(partial[:NAMED_IN_NOTICE])}{more} is in memory, so some could not be searched."]


def _documents(memory: Memory) -> tuple[tuple[DocumentView, ...], dict[str, str]]:
    """The documents, and by id a preview of what each Macro holds."""
    found = documents(memory)
    members: dict[str, list[Document]] = {}
    for document in found:
        members.setdefault(document.macro_id, []).append(document)
    return loads(dumps(found), tuple[DocumentView, ...]), {name: preview(each) for name, each in members.items()}
