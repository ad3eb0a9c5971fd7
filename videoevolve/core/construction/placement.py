"""The strategies that need no Controller: `uniform` and `random` (A.9)."""

from math import ceil
from random import Random

from videoevolve.core.construction.actions import GENERAL, Action, third_at
from videoevolve.core.construction.trajectory import AugmentState

UNIFORM_LEVEL = 8


class Placement:
    """Chooses looks at evenly spaced places, one place for every `UNIFORM_LEVEL` frames of the budget.

    Given a `random` generator, it draws each look's level, or STOP, from those that the budget allows.
    """

    def __init__(self, state: AugmentState, random: Random | None) -> None:
        self._state = state
        self._random = random
        count, duration = ceil(state.frame_budget / UNIFORM_LEVEL), state.base.root.duration
        self._places = ((index + 0.5) * duration / count for index in range(count))

    async def choose(self) -> Action | None:
        """The next action, or None to stop."""
        for place in self._places:
            level = self._level()
            if level is None:
                break
            macro = self._state.macro_at(place)
            legal = set(self._state.legal_actions(macro))
            # In a short video two places can share a third, and an action may not repeat.
            for region in (third_at(macro, place), "full"):
                if (action := Action(macro.id, region, level, GENERAL)) in legal:
                    return action
        return None

    def _level(self) -> int | None:
        levels = self._state.levels()
        if self._random:
            return self._random.choice((None, *levels))
        return max((level for level in levels if level <= UNIFORM_LEVEL), default=None)
