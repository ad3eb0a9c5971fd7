"""The `records` style: a capable model fills the paper's schema, in one call for each Macro."""

from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.concurrency import both
from videoevolve.core.construction.base import MAX_FRAMES, at_most
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.generation import Message, ModelCard, Part, Prompt
from videoevolve.core.media import Cue, Frame, Window
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import Entity, Event, Link, Notes, OCRText, StateChange, TimeBasis
from videoevolve.core.ports.writer import Group, Grouping, MacroBrief, Observation, Observed
from videoevolve.core.tokens import estimate_tokens
from videoevolve.services.writer import prompts
from videoevolve.services.writer.model import WriterModel
from videoevolve.services.writer.ocr import Reader
from videoevolve.services.writer.schemas import ClaimsReply, GroupingReply, MacroReply, Shape, constraint, decode
from videoevolve.services.writer.screen_text import mentions, text_records

MAX_OUTPUT = 2048
FRAME_LABEL_TOKENS = 16
SPARE_TOKENS = 128
"""For the chat template and a repair's note."""
TIME_SLACK = 1.0


class RecordWriter:
    def __init__(self, model: WriterModel, reader: Reader) -> None:
        self._model, self._reader = model, reader

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        card = await (self._model.seeing_card() if window.frames else self._model.card())
        request = prompts.macro_request(window.start, window.end, cues)
        distinct = [frame for frame in window.frames if not frame.repeat]
        prompt, _ = _fitted(card, prompts.MACRO, request, distinct, MacroReply)
        (notes, _), readings = await both(
            self._model.fill(video_id, prompt, lambda text: _notes(decode(text, MacroReply), window)),
            self._reader.read_run(window.frames),
        )
        read = text_records(window, readings)
        missed = [text for text in notes.texts if not mentions([each.text for each in read], text.text)]
        return replace(notes, texts=tuple(replace(text, id=f"t{i}") for i, text in enumerate([*read, *missed])))

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        if len(macros) == 1:
            return Grouping((Group("g1", macros[0].label, macros[0].summary, (), (macros[0].id,)),))
        prompt, _ = _fitted(await self._model.card(), prompts.GROUP, prompts.group_request(macros), (), GroupingReply)
        reply, _ = await self._model.fill(video_id, prompt, lambda text: decode(text, GroupingReply))
        return Grouping(
            tuple(Group(g.id, g.label, g.description, tuple(g.entities), tuple(g.macro_ids)) for g in reply.groups),
            tuple(Link(link.source, link.type, link.target, inferred=True) for link in reply.relations),
        )

    async def observe(self, video_id: str, observation: Observation) -> Observed:
        """Claims are passed on as written, with ids that name nothing left in, for acceptance to judge."""
        card, request = await self._model.seeing_card(), prompts.observe_request(observation)
        prompt, frames = _fitted(card, prompts.OBSERVE, request, observation.frames, ClaimsReply)
        try:
            reply, deliveries = await self._model.fill(
                video_id, prompt, lambda text: decode(text, ClaimsReply), may_repair=observation.may_repair
            )
        except BadReply:
            return Observed((), len(frames) * (2 if observation.may_repair else 1))
        ids = {f"f{number}": frame.id for number, frame in enumerate(frames, 1)}
        claims = tuple(
            Claim(
                each.description,
                each.start,
                each.end,
                tuple(ids.get(name, name) for name in each.frame_ids),
                tuple(each.subtitle_ids),
                conflict=each.relation == "conflict",
                screen_text=each.screen_text,
            )
            for each in reply.records
        )
        return Observed(claims, len(frames) * deliveries)


def _fitted(
    card: ModelCard, task: str, request: str, frames: Sequence[Frame], shape: type[Shape]
) -> tuple[Prompt, tuple[Frame, ...]]:
    """The prompt, with as many of the frames as the model's context holds, and those frames."""
    output = min(MAX_OUTPUT, card.max_output, card.context // 2)
    room = card.context - output - SPARE_TOKENS - estimate_tokens(task + request)
    fit = room // (card.image_tokens + FRAME_LABEL_TOKENS)
    if frames and fit < 1:
        raise ContextOverflow(f"The {card.context}-token context of {card.model} has no room for a frame")
    shown = at_most(frames, max(0, min(MAX_FRAMES, fit)))
    messages = (Message.of("system", task), Message("user", (*prompts.frame_parts(shown), Part(request))))
    return Prompt(messages, constraint(shape), output), shown


def _notes(reply: MacroReply, window: Window) -> Notes:
    if not reply.summary.strip():
        raise ValueError("the summary is empty")

    def interval(start: float, end: float) -> tuple[float, float, TimeBasis]:
        """Times that do not lie in the Macro are not believed."""
        if not window.start - TIME_SLACK <= start <= min(end, window.end) or end < window.start:
            return window.start, window.end, "macro"
        return max(start, window.start), min(end, window.end), "observed"

    def moment(time: float) -> float | None:
        return time if window.start <= time <= window.end else None

    named = {each.name.strip().casefold(): each for each in reply.entities if each.name.strip()}
    entities = {
        name: Entity(f"n{i}", e.name.strip(), e.type, tuple(e.attributes), e.description, moment(e.first_seen))
        for i, (name, e) in enumerate(named.items())
    }
    events, texts = [], []
    for i, e in enumerate(each for each in reply.events if each.description.strip()):
        start, end, basis = interval(e.start, e.end)
        present = tuple(entities[key].id for name in e.participants if (key := name.strip().casefold()) in entities)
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
        tuple(entities.values()),
        tuple(texts),
        tuple(changes),
    )
