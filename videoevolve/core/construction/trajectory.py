"""The state of one construction: what was observed and accepted, and what the budgets still allow."""

from bisect import bisect_right
from collections.abc import Iterator

from videoevolve.core.codec import content_id
from videoevolve.core.construction.actions import FOCUSES, LEVELS, REGIONS, VISITS_PER_REGION, Action
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.media import Span
from videoevolve.core.memory.delta import Delta, DeltaRecord, Visit
from videoevolve.core.memory.records import Base, Macro


class AugmentState:
    """A Delta in the making. `visits` are the looks taken so far, and `records` the claims accepted from them."""

    def __init__(self, base: Base, options: AugmentOptions) -> None:
        self.base = base
        self.options = options
        self.frame_budget = options.frames_for(base.root.duration)
        self.macros = {macro.id: macro for macro in base.macros}
        self.visits: list[Visit] = []
        self.records: list[DeltaRecord] = []
        self.conflicts: list[DeltaRecord] = []
        self._has_pictures = any(macro.keyframes for macro in base.macros)

    @property
    def frames(self) -> int:
        return sum(visit.frames for visit in self.visits)

    @property
    def tokens(self) -> int:
        return sum(record.tokens for record in self.records)

    @property
    def frames_left(self) -> int:
        return self.frame_budget - self.frames

    @property
    def tokens_left(self) -> int:
        return self.options.token_budget - self.tokens

    def levels(self) -> tuple[int, ...]:
        """The frame counts that the next look may have. Empty once a budget is used up."""
        # The number of visits is limited too, because a visit to a damaged range uses no frame.
        if not self._has_pictures or self.tokens_left <= 0 or len(self.visits) >= self.frame_budget:
            return ()
        return tuple(level for level in LEVELS if level <= self.frames_left)

    def legal_actions(self, macro: Macro) -> Iterator[Action]:
        """The actions left for a Macro. No action repeats, and each region takes only a few visits."""
        levels = self.levels()
        for region in REGIONS:
            done = [(v.level, v.focus) for v in self.visits if (v.macro_id, v.region) == (macro.id, region)]
            if len(done) >= VISITS_PER_REGION or (region == "boundary" and macro.id == self.base.macros[-1].id):
                continue
            for level in levels:
                yield from (Action(macro.id, region, level, focus) for focus in FOCUSES if (level, focus) not in done)

    def actionable(self) -> tuple[Macro, ...]:
        """The Macros that still have a legal action."""
        if not self.levels():
            return ()
        visited = {visit.macro_id for visit in self.visits}
        return tuple(macro for macro in self.base.macros if macro.id not in visited or any(self.legal_actions(macro)))

    def macro_at(self, time: float) -> Macro:
        return self.base.macros[max(bisect_right(self.base.macros, time, key=lambda macro: macro.start) - 1, 0)]

    def known(self, span: Span) -> list[tuple[float, str]]:
        """What is already known about a range, as each statement's start and its words. The Delta's come first."""
        timed = [(record.claim.start, record.claim.end, record.claim.description) for record in self.records]
        for macro in self.base.macros:
            if macro.start < span.end and macro.end > span.start:
                timed += [(text.start, text.end, text.text) for text in macro.notes.texts]
                timed += [(event.start, event.end, event.description) for event in macro.notes.events]
        return [
            (start, words)
            for start, end, words in timed
            if start < span.end and (end > span.start or start == span.start)
        ]

    def delta(self, tokenizer: str) -> Delta:
        content = (tuple(self.records), tuple(self.conflicts), tuple(self.visits))
        strategy = self.options.strategy
        return Delta(
            content_id(self.base.id, strategy, tokenizer, content), self.base.id, strategy, tokenizer, *content
        )
