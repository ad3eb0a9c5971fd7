"""Episodes that are scored or learned from, in which a fault of the system must not count against the policy (A.4).

A user's question goes on from memory when the video's file is lost. In training that would pass for an invalid
action, or make an episode with revisiting memory-only, so here it is a technical failure.
"""

from dataclasses import replace
from typing import cast

from videoevolve.core.errors import Conflict, Damaged, NotFound, TechnicalError, UnreadableMedia
from videoevolve.core.generation import Decoding
from videoevolve.core.ports import Services, Tools
from videoevolve.core.retrieval.answers import Episode, Question
from videoevolve.core.retrieval.episode import GREEDY, answer_question
from videoevolve.core.retrieval.evidence import Overview, ToolCall, ToolResult
from videoevolve.core.retrieval.options import RetrievalOptions


async def answer_strictly(
    services: Services, version_id: str, question: Question, options: RetrievalOptions, decoding: Decoding = GREEDY
) -> Episode:
    """Like `answer_question`, but a lost, changed or unreadable file raises a TechnicalError."""
    revisits = not question.memory_only and options.frames_per_question > 0
    tools = cast(Tools, StrictTools(services, revisits))
    return await answer_question(replace(services, tools=tools), version_id, question, options, decoding)


class StrictTools:
    """The two calls of the tools port that an episode makes."""

    def __init__(self, services: Services, revisits: bool) -> None:
        self._services, self._revisits = services, revisits

    async def overview(self, version_id: str) -> Overview:
        overview = await self._services.tools.overview(version_id)
        # A recording with no picture cannot be revisited either, and that is no fault.
        if self._revisits and not overview.can_revisit:
            holding = await self._services.frames.holding(overview.version.video_id)
            if holding.problem:
                raise TechnicalError(f"the video cannot be revisited: {holding.problem}")
        return overview

    async def call(self, version_id: str, call: ToolCall, raw_frames: int) -> ToolResult:
        try:
            return await self._services.tools.call(version_id, call, raw_frames)
        except UnreadableMedia as error:
            raise Damaged(f"{call.tool} could not read the video: {error}") from None
        except (NotFound, Conflict) as error:
            raise TechnicalError(f"{call.tool} lost the video: {error}") from None
