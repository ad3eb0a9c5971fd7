"""The state of one question while it is answered: its budgets, the evidence shown so far, and the steps taken.

Both policies reach the tools only through this, so the same limits hold for both.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from string import ascii_uppercase

from videoevolve.core.clock import time_range
from videoevolve.core.generation import Decision, Reply
from videoevolve.core.media import Frame
from videoevolve.core.ports import Tools
from videoevolve.core.retrieval.actions import Final, InvalidAction
from videoevolve.core.retrieval.answers import Answer, Episode, Question, Step, Usage
from videoevolve.core.retrieval.evidence import Hit, Overview, ToolCall, ToolResult
from videoevolve.core.retrieval.ledger import Ledger, share_covered
from videoevolve.core.retrieval.options import RetrievalOptions

OnStep = Callable[[Step], None]


class EpisodeState:
    def __init__(
        self, tools: Tools, overview: Overview, question: Question, options: RetrievalOptions, on_step: OnStep | None
    ) -> None:
        self.overview = overview
        self.question = question
        self.options = options
        self.ledger = Ledger()
        self.steps: list[Step] = []
        self.pictures: dict[str, Frame] = {}
        """The pictures that tools have returned, by the id of their hit."""
        self.saw_outline = False
        """Whether the policy was shown every Super."""
        self._tools = tools
        self._on_step = on_step
        self._usage = Usage()
        self._began = time.monotonic()

    @property
    def usage(self) -> Usage:
        return replace(self._usage, seconds=round(time.monotonic() - self._began, 3))

    @property
    def slots_left(self) -> int:
        return self.options.slots - len(self.steps)

    @property
    def frames_left(self) -> int:
        if self.question.memory_only or not self.overview.can_revisit:
            return 0
        return self.options.frames_per_question - self._usage.raw_frames

    @property
    def frames_now(self) -> int:
        """The most raw frames that the next call may take."""
        return min(self.frames_left, self.options.frames_per_call)

    @property
    def remembered(self) -> float:
        """The share of the video that the memory covers."""
        root = self.overview.root
        unread = share_covered(((gap.start, gap.end) for gap in self.overview.gaps), root.duration, root.start)
        return min(self.overview.version.coverage, 1 - unread)

    async def fetch(self, call: ToolCall) -> ToolResult:
        """Run a tool and charge its frames. The caller then `record`s what it was shown, or `refuse`s."""
        if self.slots_left <= 0:
            raise InvalidAction("no exploration slot is left")
        if call.tool == "view_video" and (call.frames or 1) > self.frames_now:
            raise InvalidAction(f"view_video may take {self.frames_now} more frames")
        resolved = replace(call, doc_ids=tuple(map(self.ledger.doc_id, call.doc_ids)))
        result = await self._tools.call(self.overview.version.id, resolved, self.frames_now)
        self._usage = replace(self._usage, raw_frames=self._usage.raw_frames + result.raw_frames)
        self.pictures |= {frame.id: frame for frame in result.frames}
        return result

    def record(self, call: ToolCall, shown: Sequence[Hit]) -> tuple[str, ...]:
        """Use a slot on a call that ran, and return the ids of what it showed."""
        names = tuple(map(self.ledger.enter, shown))
        self._usage = replace(self._usage, tool_calls=self._usage.tool_calls + 1)
        self._step(Step(len(self.steps) + 1, call, f"{_doing(call)}: {len(names)} found", names))
        return names

    def refuse(self, feedback: str) -> None:
        """Use a slot on an invalid action, which is not a tool call."""
        self._usage = replace(self._usage, invalid_actions=self._usage.invalid_actions + 1)
        self._step(Step(len(self.steps) + 1, None, f"Invalid action: {feedback}", error=feedback))

    def charge(self, reply: Reply) -> None:
        self._usage = replace(
            self._usage,
            input_tokens=self._usage.input_tokens + reply.input_tokens,
            output_tokens=self._usage.output_tokens + reply.output_tokens,
        )

    def close(
        self, final: Final | None, examined: float | None = None, decisions: tuple[Decision, ...] = ()
    ) -> Episode:
        """Ends the episode. `final` is None if the policy gave no valid answer, which users see as an abstention."""
        ending = final or Final("The model gave no valid answer.", abstained=True)
        text = ending.text or "The evidence that was found does not answer this."
        if ending.option and not ending.text:
            text = self.question.options[ascii_uppercase.index(ending.option)]
        version = self.overview.version
        answer = Answer(
            answer=text,
            option=ending.option,
            abstained=ending.abstained,
            policy=self.options.policy,
            citations=tuple(map(self.ledger.cite, ending.citations)),
            steps=tuple(self.steps),
            usage=self.usage,
            video_id=version.video_id,
            version_id=version.id,
            examined=None if examined is None else round(examined, 3),
            draft=version.draft,
            coverage=version.coverage,
            gaps=self.overview.gaps,
        )
        return Episode(answer, decisions, valid=final is not None)

    def _step(self, step: Step) -> None:
        self.steps.append(step)
        if self._on_step:
            self._on_step(step)


def _doing(call: ToolCall) -> str:
    """The words for a tool call in the steps that users see."""
    span = time_range(call.start_sec or 0, call.end_sec or 0)
    return {
        "get_macro_events": "Listed the scenes" + (f" of {call.super_id}" if call.super_id else ""),
        "get_subgraph": f"Read the records of {call.macro_id}",
        "search_nodes": f"Searched for “{call.query}”",
        "search_by_time": f"Read {span}",
        "get_keyframes": "Looked at stored pictures" + (f" of {span}" if call.end_sec is not None else ""),
        "read_document": "Read documents in full",
        "view_video": f"Watched {span}",
        "find_text": f"Scanned all words for “{call.query}”",
        "detect_objects": "Looked for objects" + (f" in {span}" if call.end_sec is not None else ""),
        "read_transcript": f"Read the transcript of {span}",
        "list_shots": "Listed the shots" + (f" of {span}" if call.end_sec is not None else ""),
        "get_contact_sheet": "Looked at a contact sheet" + (f" of {span}" if call.end_sec is not None else ""),
    }.get(call.tool, f"Called {call.tool}")
