"""The `learned` strategy (Eq. 1). A model chooses a Macro, then a region, a level and a focus; or it says STOP."""

from collections.abc import Callable
from random import Random
from typing import TypeVar

import msgspec

from videoevolve.core.construction.actions import Action
from videoevolve.core.construction.controller_prompts import StageMenu, action_menu, correction, macro_menu
from videoevolve.core.construction.trajectory import AugmentState
from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Constraint, Decision, Decoding, Message, ModelCard, Prompt
from videoevolve.core.ports import Policy
from videoevolve.core.tokens import estimate_tokens

T = TypeVar("T")

BYTES_PER_TOKEN = 3
"""The first guess at a prompt's bytes per token. A prompt that turns out too long is built again, smaller."""
REPLY_TOKENS = {False: 96, True: 32}
"""The token limit of a reply, by the `terse` option. It is more than the longest legal reply has bytes."""
USABLE = 0.9
"""The share of the context that a prompt may fill. The rest is for the chat template and a correction."""


class Controller:
    """Asks the Controller model for each action. It sees only the augmentation's state, and never a question."""

    def __init__(
        self, policy: Policy, card: ModelCard, state: AugmentState, decoding: Decoding, corrections: bool
    ) -> None:
        self.decisions: list[Decision] = []
        self._policy = policy
        self._state = state
        self._decoding = decoding
        self._corrections = corrections
        self._seeds = Random(decoding.seed)
        self._reply_tokens = min(REPLY_TOKENS[state.options.terse], card.max_output)
        self._context = max(int(card.context * USABLE) - self._reply_tokens, 1)
        self._room = self._context * BYTES_PER_TOKEN

    async def choose(self) -> Action | None:
        """The next action. None after STOP, after an invalid decision, or when no action is left."""
        if not self._state.actionable():
            return None
        macro = await self._decide(lambda room: macro_menu(self._state, room))
        return await self._decide(lambda room: action_menu(self._state, macro, room)) if macro else None

    async def _decide(self, build: Callable[[int], StageMenu[T]]) -> T | None:
        """Puts one stage's menu to the model, and returns what it chose. `build` makes a menu of a size in bytes."""
        feedback: tuple[Message, ...] = ()
        while True:
            menu = build(self._room)
            size = sum(estimate_tokens(part.text) for message in menu.messages for part in message.parts)
            if size > self._context and self._shrink(0.85):
                continue
            prompt = Prompt(
                menu.messages + feedback,
                Constraint(choices=tuple(menu.replies)),
                self._reply_tokens,
                self._decoding.temperature,
                self._seeds.getrandbits(31),
                self._decoding.want_tokens,
            )
            try:
                reply = await self._policy.sample("controller", prompt)
            except ContextOverflow:
                # The prompt has more tokens than estimated. Nothing was sampled, so this uses up no try.
                if self._shrink(0.6):
                    continue
                raise
            choice = None if reply.cut_off else legal_reply(reply.text, prompt.constraint.choices)
            self.decisions.append(Decision(prompt.messages, prompt.constraint, reply, valid=choice is not None))
            if choice is not None:
                return menu.replies[choice]
            if feedback or not self._corrections:
                return None
            feedback = correction(reply.text, self._state.options.terse)

    def _shrink(self, factor: float) -> bool:
        """Makes later prompts smaller. Returns False if they are already as small as they may get."""
        if self._room <= self._context // 2:
            return False
        self._room = int(self._room * factor)
        return True


class _Fields(msgspec.Struct, forbid_unknown_fields=True):
    """Any legal reply, parsed, so that two spellings of the same JSON compare equal."""

    macro_id: str | None = None
    region: str | None = None
    frames: int | None = None
    modules: frozenset[str] = frozenset()
    stop: bool = False


def legal_reply(text: str, choices: tuple[str, ...]) -> str | None:
    """The choice that `text` spells, or None. A server that ignores the grammar may space or order JSON its own way."""
    if text in choices:
        return text
    try:
        said = msgspec.json.decode(text, type=_Fields)
        return next((choice for choice in choices if msgspec.json.decode(choice, type=_Fields) == said), None)
    except (ValueError, RecursionError):
        return None
