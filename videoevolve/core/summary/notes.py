"""Writing a version's notes when they are first asked for, and keeping them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from videoevolve.core.chapters.outline import Outline
from videoevolve.core.chapters.titles import ChapterContent, Embed
from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.errors import DiskFull, ModelRejected, Unavailable
from videoevolve.core.memory.documents import Document, documents
from videoevolve.core.memory.records import Event, Super
from videoevolve.core.memory.versions import Memory, Version, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.ports.reading import Reading
from videoevolve.core.ports.writer import ChapterDraft, ChapterText
from videoevolve.core.summary.checking import fits, supported
from videoevolve.core.summary.sections import Speech, sections
from videoevolve.core.summary.types import ChapterNotes, KeyPoint, VideoNotes

REVISION = 1
"""The revision of stored notes. Raise it when a change to the code should have them written again."""
QUOTED_POINTS = 2
"""The sentences that are quoted from a section of which no written point passed the check."""
SEEN_POINTS = 8
"""The most points in a chapter without narration."""
STILL_BUILDING = "The video is still being added, so these notes only quote what is there so far."


async def video_notes(services: Services, version: Version, *, rewrite: bool = False) -> VideoNotes:
    """The kept notes, or new ones where there are none or with `rewrite`.

    A draft gets quoted sentences alone, as does a version whose notes model fails. Neither result is kept.
    """
    part = f"notes-{content_id(REVISION, version.base_id, version.delta_id)}"
    kept = loads_if_whole((await services.store.get_parts(version.video_id, version.base_key)).get(part), VideoNotes)
    if kept and not rewrite:
        return replace(kept, version_id=version.id)
    notes = await _write(services, version, await load_memory(services.store, version))
    if not notes.notices:
        with suppress(DiskFull):  # the caller has waited for them, and gets them all the same
            await services.store.put_part(version.video_id, version.base_key, part, dumps(notes))
    return notes


async def _write(services: Services, version: Version, memory: Memory) -> VideoNotes:
    base = memory.base
    embed = partial(services.embedding.embed_documents, (await services.embedding.describe()).text)
    outline = await Outline.of(base.transcript.cues if base.recipe.searchable_transcript else (), base.macros, embed)
    contents = outline.contents([chapter.start for chapter in base.supers])
    spoken = [sections([each for each in c.statements if each.spoken]) if c.is_narrated else [] for c in contents]
    drafts, notices = await _drafts(services, version, spoken)
    checker = _Checker(await asyncio.to_thread(documents, memory), embed, services.embedding)
    # A served Writer may group Macros that are not neighbours, so each chapter is ended by the next.
    ends = [*(chapter.start for chapter in base.supers[1:]), outline.duration]
    tiled = [replace(chapter, end=end) for chapter, end in zip(base.supers, ends, strict=True)]
    chapters = [
        await checker.narrated(chapter, content, parts, draft) if parts else checker.seen(chapter)
        for chapter, content, parts, draft in zip(tiled, contents, spoken, drafts, strict=True)
    ]
    return VideoNotes(version.video_id, version.id, tuple(chapters), notices)


async def _drafts(
    services: Services, version: Version, spoken: Sequence[Sequence[Speech]]
) -> tuple[Sequence[ChapterDraft], tuple[str, ...]]:
    """A draft for each chapter, and the reason where all are empty. The model is not loaded if nothing is said."""
    empty = [ChapterDraft()] * len(spoken)
    if version.draft or not any(spoken):
        return empty, (STILL_BUILDING,) if version.draft else ()
    texts = tuple(ChapterText(tuple(section.text for section in parts)) for parts in spoken)
    try:
        return await services.writer.summarise(version.video_id, texts), ()
    except (Unavailable, ModelRejected) as error:
        return empty, (f"The notes model could not be used, so these notes only quote what is said: {error}",)


@dataclass(frozen=True, slots=True)
class _Checker:
    documents: Sequence[Document]
    embed: Embed
    reading: Reading

    async def narrated(
        self, chapter: Super, content: ChapterContent, parts: Sequence[Speech], draft: ChapterDraft
    ) -> ChapterNotes:
        points = []
        for number, section in enumerate(parts):
            written = [point.text for point in draft.points if point.section == number]
            passed = await supported(written, section, self.embed, self.reading)
            points += [self._said(text, passage, quoted=False) for text, passage in passed]
            if not passed:
                typical = content.during(section.start, section.end).typical(QUOTED_POINTS)
                points += [self._said(each.text, Speech((each,)), quoted=True) for each in typical if each.spoken]
        is_renamed = not chapter.file_title and await fits(draft.title, parts, self.embed)
        in_order = tuple(sorted(points, key=lambda point: point.start))
        return ChapterNotes(chapter.start, chapter.end, draft.title if is_renamed else chapter.label, in_order)

    def seen(self, chapter: Super) -> ChapterNotes:
        """A chapter without narration: the scenes, screen texts and stray words that last longest, each once."""
        alike: dict[str, list[Document]] = {}
        for each in self.documents:
            if each.type in ("event", "ocr", "transcript") and chapter.start <= each.start < chapter.end:
                text = each.payload.description if isinstance(each.payload, Event) else each.text
                alike.setdefault(text, []).append(each)
        longest = sorted(alike, key=lambda text: -sum(each.end - each.start for each in alike[text]))[:SEEN_POINTS]
        points = tuple(
            KeyPoint(text, first.start, first.end, (first.id,), first.source, quoted=True)
            for text, (first, *_) in alike.items()
            if text in longest
        )
        return ChapterNotes(chapter.start, chapter.end, chapter.label, points, len(alike) - len(points))

    def _said(self, text: str, passage: Speech, *, quoted: bool) -> KeyPoint:
        def overlap(document: Document) -> float:
            return min(document.end, passage.end) - max(document.start, passage.start)

        near = (each for each in self.documents if each.type == "transcript" and overlap(each) > 0)
        cited = sorted(near, key=overlap, reverse=True)
        if cited and overlap(cited[0]) >= passage.end - passage.start:  # documents overlap, and this one holds it all
            del cited[1:]
        start, end = round(passage.start, 2), round(passage.end, 2)
        return KeyPoint(
            text, start, end, tuple(each.id for each in cited), cited[0].source if cited else "speech", quoted
        )
