"""The `records` style: a capable model fills the paper's schema, in one call for each Macro that it can take whole."""

import math
from dataclasses import replace

from videoevolve.core.construction.base import at_most
from videoevolve.core.errors import BadReply, ContextOverflow, Unavailable
from videoevolve.core.media import Cue, Window
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import Entity, Event, Link, Notes, OCRText, StateChange, TimeBasis
from videoevolve.core.ports.writer import Group, Grouping, MacroBrief, Observation, Observed
from videoevolve.engines.failures import PromptTruncated, TooManyImages
from videoevolve.services.writer import prompts
from videoevolve.services.writer.fitting import frames_per_call, joined, prompt_for, split
from videoevolve.services.writer.model import WriterModel
from videoevolve.services.writer.schemas import (
    RELATIONS,
    ClaimsReply,
    GroupingReply,
    MacroReply,
    constraint,
    decode,
)


class RecordWriter:
    def __init__(self, model: WriterModel) -> None:
        self._model = model

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        distinct = replace(window, frames=tuple(frame for frame in window.frames if not frame.repeat))
        return _notes(joined(await self._describe(video_id, distinct, cues)), window)

    async def _describe(self, video_id: str, window: Window, cues: tuple[Cue, ...]) -> list[MacroReply]:
        """One reply if the model takes all the frames at once. Otherwise one for each part, so that none is unseen."""
        card = await (self._model.seeing_card() if window.frames else self._model.card())
        request = prompts.macro_request(window.start, window.end, cues)
        calls = math.ceil(len(window.frames) / frames_per_call(card, prompts.MACRO + request)) if window.frames else 1
        if calls == 1:
            prompt = prompt_for(card, prompts.MACRO, request, window.frames, MacroReply)
            try:
                reply, _ = await self._model.fill(video_id, prompt, _macro_reply, constraint(MacroReply, True))
                return [reply]
            except ContextOverflow as error:
                # A server that truncates without saying so might do it to the halves too, and not be found out.
                if len(window.frames) < 2 or isinstance(error, PromptTruncated):
                    raise
            calls = 2
        replies = []
        for part in split(window, calls):
            heard = tuple(cue for cue in cues if cue.start < part.end and cue.end >= part.start)
            replies += await self._describe(video_id, part, heard)
        return replies

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        if len(macros) == 1:
            return Grouping((Group("g1", macros[0].label, macros[0].summary, (), (macros[0].id,)),))
        prompt = prompt_for(await self._model.card(), prompts.GROUP, prompts.group_request(macros), (), GroupingReply)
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
        frames = observation.frames and at_most(observation.frames, frames_per_call(card, prompts.OBSERVE + request))
        prompt = prompt_for(card, prompts.OBSERVE, request, frames, ClaimsReply)
        tighter = constraint(ClaimsReply, True)
        try:
            reply, deliveries = await self._model.fill(
                video_id, prompt, lambda text: decode(text, ClaimsReply), tighter, may_repair=observation.may_repair
            )
        except TooManyImages:  # the card now has the server's limit, which is below what was sent
            return await self.observe(video_id, observation)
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


def _macro_reply(text: str) -> MacroReply:
    reply = decode(text, MacroReply)
    if not any(map(str.isalnum, reply.summary)):  # a weak model can satisfy the schema with full stops
        raise ValueError("the summary has no words")
    return reply


def _notes(reply: MacroReply, window: Window) -> Notes:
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
