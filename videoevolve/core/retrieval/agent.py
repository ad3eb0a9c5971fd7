"""The retrieval agent (the paper's 3.3 and A.2): a model that calls tools until it can answer.

It has a fixed number of exploration slots, and in each it calls one tool or answers. When they are used up it makes one
final decision, in which it must answer or abstain.
"""

import random
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import groupby

from videoevolve.core.errors import Forbidden, InputError, TooLarge, Unauthorized
from videoevolve.core.generation import Constraint, Decision, Decoding, ModelCard, Part, Prompt, Reply
from videoevolve.core.retrieval import prompts
from videoevolve.core.retrieval.actions import Final, InvalidAction, Menu
from videoevolve.core.retrieval.answers import Episode
from videoevolve.core.retrieval.catalog import ToolSpec, extended_tool_specs, tool_specs
from videoevolve.core.retrieval.conversation import Conversation
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import Hit, Tool, ToolCall, ToolResult
from videoevolve.core.tokens import estimate_tokens

Speaker = Callable[[Prompt, Menu], Awaitable[Reply]]
"""Gives the reply to a prompt. It is a model, or a teacher that stands in for one."""

OUTLINE_TOKENS = 6000
"""The most tokens that the video's outline may take in the first prompt."""


class Agent:
    """Runs one episode. The budgets and the evidence are in `state`, and the messages in a `Conversation`."""

    def __init__(self, state: EpisodeState, card: ModelCard, speak: Speaker, decoding: Decoding) -> None:
        self._state = state
        self._terse = state.options.terse
        self._extended = state.options.extended_tools and not self._terse
        self._talk = Conversation(card, self._terse)
        self._speak = speak
        self._decoding = decoding
        self._seeds = random.Random(decoding.seed)

    async def run(self) -> Episode:
        state = self._state
        decisions: list[Decision] = []
        self._open()
        while True:
            menu = self._menu()
            decision = await self._decide(menu)
            try:
                if decision.reply.cut_off:
                    raise InvalidAction("the reply ran into the length limit; keep it short")
                action = menu.parse(decision.reply.text)
                if isinstance(action, Final):
                    return state.close(action, None, (*decisions, decision))
                result = await state.fetch(action)
            except (Unauthorized, Forbidden):
                raise
            except InputError as error:
                decisions.append(replace(decision, valid=False))
                if not menu.tools:
                    return state.close(None, None, tuple(decisions))
                state.refuse(str(error))
                self._talk.add_user([Part("invalid" if self._terse else f"Invalid action, nothing ran: {error}")])
            else:
                decisions.append(decision)
                self._show(action, result)

    def _open(self) -> None:
        """Writes the first messages: the instructions, the video's outline and the question."""
        talk, overview, question = self._talk, self._state.overview, self._state.question
        if self._terse:
            talk.add_user([Part(prompts.terse_opening(overview, question))])
            return
        talk.add_system(prompts.instructions(self._tools(), bool(question.options), self._state.options.abstain_early))
        beside = filter(None, (prompts.earlier_turns(question, overview), question.schema))
        asked = estimate_tokens(" ".join((question.text, *question.options, *beside)))
        free = 2 * talk.result_tokens  # a result may take half of what is free
        if asked > free:
            raise TooLarge(f"the question does not fit the model's context of {talk.card.context} tokens")
        room = min(OUTLINE_TOKENS, (free - asked) // 4)
        self._state.saw_outline = prompts.full_outline(overview.supers, room) is not None
        talk.add_user([Part(prompts.opening(overview, question, room))])

    def _tools(self) -> dict[Tool, ToolSpec]:
        """The tools that can run now, with their limits cut to the budgets and to the room left in the context."""
        state = self._state
        pictures = min(state.options.frames_per_call, self._talk.result_pictures)
        frames = min(state.frames_now, pictures)
        closed = {"get_keyframes": not pictures, "view_video": not frames}
        closed["get_contact_sheet"] = not (pictures and self._talk.card.sees_images)
        describe = extended_tool_specs if self._extended else tool_specs
        specs = describe(state.overview.node_types, pictures, frames)
        allowed = state.options.tools or specs
        return {name: specs[name] for name in allowed if name in specs and not closed.get(name)}

    def _menu(self) -> Menu:
        state = self._state
        tools = self._tools() if state.slots_left > 0 and self._talk.can_explore else {}
        return Menu(tools, len(state.question.options), state.ledger.ids, self._terse, state.options.abstain_early)

    async def _decide(self, menu: Menu) -> Decision:
        """Asks the model for its next action."""
        talk, state = self._talk, self._state
        talk.extend_last(prompts.status(menu, state.slots_left, state.frames_left))
        prompt = Prompt(
            talk.messages,
            Constraint(schema=menu.schema),
            max_tokens=talk.max_tokens(final=not menu.tools),
            temperature=self._decoding.temperature,
            seed=self._seeds.getrandbits(31),
            want_tokens=self._decoding.want_tokens,
            previous=talk.previous,
        )
        reply = await self._speak(prompt, menu)
        state.charge(reply)
        talk.add_reply(reply)
        return Decision(prompt.messages, prompt.constraint, reply)

    def _show(self, call: ToolCall, result: ToolResult) -> None:
        """Adds a tool's result to the conversation. Only the hits that fit are shown, and only those can be cited."""
        talk, state = self._talk, self._state
        jpegs = {frame.id: frame.jpeg for frame in result.frames if talk.card.sees_images}
        hits = result.hits
        if self._terse:
            useful = (hit for hit in hits if hit.text or hit.id in jpegs)
            runs = groupby(useful, lambda hit: hit.id if hit.id in jpegs else hit.text)
            hits = tuple(next(run) for _, run in runs)[: state.options.terse_hits]
        note = prompts.full_note(result) if self._extended else result.note
        line = partial(prompts.evidence_line, terse=self._terse, scored=self._extended)
        shown: list[Hit] = []
        parts = [Part(jpeg=result.sheet.jpeg)] if result.sheet else []
        room = talk.result_tokens - talk.cost(parts) - (0 if self._terse else estimate_tokens(note))
        for hit in hits:
            known = state.ledger.holds(hit)
            picture = [Part(jpeg=jpegs[hit.id])] if hit.id in jpegs else []
            # A model that sees the picture is not given the Writer's description of it, which may be wrong.
            worded = replace(hit, text="") if picture and hit.source == "description" else hit
            cost = talk.cost([Part(line("ev_000", worded, known)), *picture])
            if cost > room:
                if shown or picture:
                    break
                # Even the first hit is too long, so its text is truncated, less 32 tokens for the rest of its line.
                kept_chars = max(0, room - 32) * len(hit.text) // cost
                hit = worded = replace(hit, text=hit.text[:kept_chars] + "…")
            room -= cost
            # A listed shot was not looked at, so it is shrunk to a point and does not count as examined.
            if call.tool == "list_shots":
                middle = (hit.start + hit.end) / 2
                hit = replace(hit, start=middle, end=middle)
            shown.append(hit)
            parts += [Part(line(state.ledger.enter(hit), worded, known)), *picture]
        state.record(call, shown)
        if not hits:
            parts.append(Part("nothing" if self._terse else "Nothing found."))
        if len(shown) < len(hits) and not self._terse:
            parts.append(Part(f"{len(hits) - len(shown)} more did not fit your context; ask for less at a time."))
        elif note and not self._terse:
            parts.append(Part(note))
        talk.add_user(parts)
