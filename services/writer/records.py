"""The `records` style: a capable model fills the paper's schema, in one call for each Macro."""

from collections.abc import Sequence

from videoevolve.core.construction.base import MAX_FRAMES, at_most
from videoevolve.core.errors import BadReply, ContextOverflow, Unavailable
from videoevolve.core.generation import Message, ModelCard, Part, Prompt
from videoevolve.core.media import Cue, Frame, Window
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import Entity, Event, Link, Notes, OCRText, StateChange, TimeBasis
from videoevolve.core.ports.writer import Group, Grouping, MacroBrief, Observation, Observed
from videoevolve.core.tokens import estimate_tokens
from videoevolve.services.writer import prompts
from videoevolve.services.writer.model import WriterModel
from videoevolve.services.writer.schemas import (
    RELATIONS,
    ClaimsReply,
    GroupingReply,
    MacroReply,
    Shape,
    constraint,
    decode,
)

MAX_OUTPUT = 2048
FRAME_LABEL_TOKENS = 16
SPARE_TOKENS = 128
"""For the chat template and a repair's note."""


class RecordWriter:
    def __init__(self, model: WriterModel) -> None:
        self._model = model

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        card = await (self._model.seeing_card() if window.frames else self._model.card())
        request = prompts.macro_request(window.start, window.end, cues)
        distinct = [frame for frame in window.frames if not frame.repeat]
        prompt, _ = _fitted(card, prompts.MACRO, request, distinct, MacroReply)
        notes, _ = await self._model.fill(
            video_id, prompt, lambda text: _notes(decode(text, MacroReply), window), constraint(MacroReply, True)
        )
        return notes

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        if len(macros) == 1:
            return Grouping((Group("g1", macros[0].label, macros[0].summary, (), (macros[0].id,)),))
        prompt, _ = _fitted(await self._model.card(), prompts.GROUP, prompts.group_request(macros), (), GroupingReply)
        reply, _ = await self._model.fill(
            video_id, prompt, lambda text: decode(text, GroupingReply), constraint(GroupingReply, True)
        )
        return Grouping(
            tuple(Group(g.id, g.label, g.description, g.entities, g.macro_ids) for g in reply.groups),
            tuple(Link(r.source, r.type, r.target, inferred=True) for r in reply.relations if r.type in RELATIONS),
        )

    async def observe(self, video_id: str, observation: Observation) -> Observed:
        """Claims are passed on as written, with ids that name nothing left in, for acceptance to judge."""
        card, request = await self._model.seeing_card(), prompts.observe_request(observation)
        prompt, frames = _fitted(card, prompts.OBSERVE, request, observation.frames, ClaimsReply)
        tighter = constraint(ClaimsReply, True)
        try:
            reply, deliveries = await self._model.fill(
                video_id, prompt, lambda text: decode(text, ClaimsReply), tighter, may_repair=observation.may_repair
            )
        except BadReply as error:
            if isinstance(error.__cause__, Unavailable):  # a look that found nothing would be scored and published
                raise error.__cause__ from None
            return Observed((), len(frames) * (2 if observation.may_repair else 1))
        ids = {f"f{number}": frame.id for number, frame in enumerate(frames, 1)}
        claims = tuple(
            Claim(
                each.description,
                each.start,
                each.end,
                tuple(ids.get(name, name) for name in each.frame_ids),
                each.subtitle_ids,
                conflict=each.relation == "conflict",
                screen_text=each.screen_text,
            )
            for each in reply.records
        )
        return Observed(claims, len(frames) * deliveries)


def allowance(card: ModelCard, text: str) -> tuple[int, int]:
    """The frames and the reply's tokens that the model's context holds beside `text`."""
    output = min(MAX_OUTPUT, card.max_output, card.context // 2)
    room = card.context - output - SPARE_TOKENS - estimate_tokens(text)
    return max(0, min(MAX_FRAMES, room // (card.image_tokens + FRAME_LABEL_TOKENS))), output


def _fitted(
    card: ModelCard, task: str, request: str, frames: Sequence[Frame], shape: type[Shape]
) -> tuple[Prompt, tuple[Frame, ...]]:
    """The prompt, with as many of the frames as the model's context holds, and those frames."""
    fit, output = allowance(card, task + request)
    if frames and fit < 1:
        raise ContextOverflow(f"The {card.context}-token context of {card.model} has no room for a frame")
    shown = at_most(frames, fit)
    messages = (Message.of("system", task), Message("user", (*prompts.frame_parts(shown), Part(request))))
    return Prompt(messages, constraint(shape), output), shown


def _notes(reply: MacroReply, window: Window) -> Notes:
    if not any(map(str.isalnum, reply.summary)):  # a weak model can satisfy the schema with full stops
        raise ValueError("the summary has no words")

    def interval(start: float, end: float) -> tuple[float, float, TimeBasis]:
        """Times that miss the Macro are not believed. A subtitle's may well begin before it."""
        if not 0 <= start <= min(end, window.end) or (start < window.start and end <= window.start):
            return window.start, window.end, "macro"
        return max(start, window.start), min(end, window.end), "observed"

    def moment(time: float) -> float | None:
        return time if window.start <= time <= window.end else None

    distinct = {(e.name.strip().casefold(), e.attributes, e.description): e for e in reply.entities if e.name.strip()}
    entities = tuple(
        Entity(f"n{i}", e.name.strip(), e.type, e.attributes, e.description, moment(e.first_seen))
        for i, e in enumerate(distinct.values())
    )
    events, texts = [], []
    for i, e in enumerate(each for each in reply.events if each.description.strip()):
        start, end, basis = interval(e.start, e.end)
        names = {name.strip().casefold() for name in e.participants}
        present = tuple(entity.id for entity in entities if entity.name.casefold() in names)
        events.append(Event(f"e{i}", e.description, start, end, e.type, e.subject, e.action, e.object, present, basis))
    for i, t in enumerate(each for each in reply.screen_texts if each.text.strip()):
        start, end, basis = interval(t.start, t.end)
        texts.append(OCRText(f"t{i}", t.text, start, end, t.type, t.description, basis))
    changes = (StateChange(c.entity, c.before, c.after, moment(c.time) or window.start) for c in reply.state_changes)
    return Notes(
        reply.label.strip(),
        reply.summary.strip(),
        reply.narrative.strip(),
        tuple(events),
        entities,
        tuple(texts),
        tuple(changes),
    )
