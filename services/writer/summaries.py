"""Drafting a video's notes with a language model that is loaded only for that."""

import asyncio
import re
from collections.abc import Callable, Sequence

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.generation import Message, Prompt, Reply
from videoevolve.core.ports import Engine
from videoevolve.core.ports.writer import ChapterDraft, ChapterText, DraftPoint
from videoevolve.engines import open_engine
from videoevolve.engines.pretrained import release_shared
from videoevolve.engines.resident import return_memory
from videoevolve.services.writer import prompts
from videoevolve.services.writer.cache import Cache
from videoevolve.services.writer.model import WriterModel
from videoevolve.settings import ModelSettings

SHORT_SECTION_CHARS = 700
"""A shorter section is asked for two key points, and a longer one for three or four."""
LONG_SECTION_CHARS = 2400
TOKENS_PER_POINT = 45
MAX_POINTS = 5
TITLE_TOKENS = 24
TITLE_CHARS = 70
TITLE_INPUT_CHARS = 1500
LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
SENTENCE_END = re.compile(r"[.!?؟。！？][\"”’)]?$")
TITLE_LABEL = re.compile(r"^(?:chapter(?: title| \d+)?|title)\s*:\s*", re.IGNORECASE)


def open_notes_engine(settings: ModelSettings) -> Engine:
    """Opens the notes model. A local one is the largest default model, so the shared small ones are unloaded first."""
    if not settings.url:
        release_shared()
    return open_engine(settings)


class Summariser:
    """Each call opens an engine and closes it again, so a local model takes memory only while it writes."""

    def __init__(self, open_model: Callable[[], Engine] | None, cache: Cache) -> None:
        self._open_model, self._cache = open_model, cache
        self._one_model = asyncio.Lock()

    async def summarise(self, video_id: str, chapters: Sequence[ChapterText]) -> tuple[ChapterDraft, ...]:
        if self._open_model is None:
            return tuple(ChapterDraft() for _ in chapters)
        async with self._one_model:
            engine = await asyncio.to_thread(self._open_model)
            try:
                model = WriterModel(engine, self._cache)
                at_once = (await model.card()).concurrency
                return tuple(await map_bounded(lambda chapter: _draft(model, video_id, chapter), chapters, at_once))
            finally:
                await engine.close()
                await asyncio.to_thread(return_memory)


async def _draft(model: WriterModel, video_id: str, chapter: ChapterText) -> ChapterDraft:
    async def reply_to(request: str, max_tokens: int, parse: Callable[[Reply], str]) -> str:
        try:
            return await model.say(video_id, Prompt((Message.of("user", request),), max_tokens=max_tokens), parse)
        except (BadReply, ContextOverflow):  # the notes then quote this part
            return ""

    points = []
    for number, section in enumerate(chapter.sections):
        count = 2 + (len(section) >= SHORT_SECTION_CHARS) + (len(section) >= LONG_SECTION_CHARS)
        lines = await reply_to(prompts.key_points_request(section, count), count * TOKENS_PER_POINT, _points_of)
        points += [DraftPoint(line, number) for line in lines.splitlines()]
    if not points:
        return ChapterDraft()
    listed = "\n".join(point.text for point in points)[:TITLE_INPUT_CHARS]
    return ChapterDraft(await reply_to(prompts.title_request(listed), TITLE_TOKENS, _title_of), tuple(points))


def _points_of(reply: Reply) -> str:
    """One point on each line, without list marks, a line that introduces the list, or one that was cut off."""
    lines = [LIST_MARK.sub("", line).replace("**", "").strip() for line in reply.text.splitlines() if line.strip()]
    if reply.cut_off and lines and not SENTENCE_END.search(lines[-1]):
        lines.pop()
    if points := [line for line in lines if any(map(str.isalpha, line)) and not line.endswith(":")][:MAX_POINTS]:
        return "\n".join(points)
    raise BadReply("The notes model wrote no key point")


def _title_of(reply: Reply) -> str:
    first, _, rest = reply.text.strip().partition("\n")
    title = TITLE_LABEL.sub("", first.strip('"“”*#. ')).strip('"“”*#. ')
    if not title or len(title) > TITLE_CHARS or (reply.cut_off and not rest):
        raise BadReply("The notes model wrote no short title")
    return title
