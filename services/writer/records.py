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
    """Writes notes, groups and claims by asking the model for JSON of the shapes in `schemas.py`."""

    def __init__(self, model: WriterModel) -> None:
        self._model = model

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        distinct = replace(window, frames=tuple(frame for frame in window.frames if not frame.repeat))
        return _notes(joined(await self._describe(video_id, distinct, cues)), window)

    async def _describe(self, video_id: str, window: Window, cues: tuple[Cue, ...]) -> list[MacroReply]:
        """The model's notes on a window: one reply if it takes all the frames at once, else one for each part."""
        card = await (self._model.seeing_card() if window.frames else self._model.card())
        request = prompts.macro_request(window.start, window.end, cues)
        calls = math.ceil(len(window.frames) / frames_per_call(card, prompts.MACRO + request)) if window.frames else 1
        if calls == 1:
            prompt = prompt_for(card, prompts.MACRO, request, window.frames, MacroReply)
            try:
                reply, _ = await self._model.fill(video_id, prompt, _macro_reply, constraint(MacroReply, True))
                return [reply]
            except ContextOverflow as error:
                # Halving does not help with a server that truncates silently: it might cut the halves unnoticed.
                if len(window.frames) < 2 or isinstance(error, PromptTruncated):
                    raise
            calls = 2
        replies = []
        for part in split(window, calls):
            heard = tuple(cue for cue in cues if cue.start < part.end and cue.end >= part.start)
            replies += await self._describe(video_id, part, heard)
        return replies

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        """Asks the model which Macros belong together, and how those groups relate."""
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
        """Takes a closer look for a Delta.

        The model's claims are passed on unchecked, even with ids that name nothing. `acceptance.py` judges them.
        """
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
            # A server's failure must not pass for a look that found nothing, which would be scored and published.
            if isinstance(error.__cause__, Unavailable):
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
    """The model's reply as records, with ids, and with times kept inside the window."""

    def interval(start: float, end: float) -> tuple[float, float, TimeBasis]:
        """The interval cut to the window. One that lies outside it is not believed, and becomes the whole window."""
        if not 0 <= start <= min(end, window.end) or (start < window.start and end <= window.start):
            return window.start, window.end, "macro"
        return max(start, window.start), min(end, window.end), "observed"

    def moment(time: float) -> float | None:
        return time if window.start <= time <= window.end else None

    distinct = {
        (entity.name.strip().casefold(), entity.attributes, entity.description): entity
        for entity in reply.entities
        if entity.name.strip()
    }
    entities = tuple(
        Entity(f"n{number}", each.name.strip(), each.type, each.attributes, each.description, moment(each.first_seen))
        for number, each in enumerate(distinct.values())
    )

    events: list[Event] = []
    for event in reply.events:
        if event.description.strip():
            start, end, basis = interval(event.start, event.end)
            names = {name.strip().casefold() for name in event.participants}
            participants = tuple(entity.id for entity in entities if entity.name.casefold() in names)
            roles = event.subject, event.action, event.object
            events.append(
                Event(f"e{len(events)}", event.description, start, end, event.type, *roles, participants, basis)
            )

    texts: list[OCRText] = []
    for text in reply.screen_texts:
        if text.text.strip():
            start, end, basis = interval(text.start, text.end)
            texts.append(OCRText(f"t{len(texts)}", text.text, start, end, text.type, text.description, basis))

    changes = (
        StateChange(change.entity, change.before, change.after, moment(change.time) or window.start)
        for change in reply.state_changes
    )
    return Notes(
        reply.label.strip(),
        reply.summary.strip(),
        reply.narrative.strip(),
        tuple(events),
        entities,
        tuple(texts),
        tuple(changes),
    )
