"""The exercises on which the two untrained models learn to read their prompts and to reply in the right form.

They stand in for a language model's pretraining. None depends on a run's seed, so none can tell of its rules.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from videoevolve.core.construction.actions import GENERAL, Action
from videoevolve.core.construction.controller_prompts import action_menu, macro_menu
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.construction.placement import UNIFORM_LEVEL
from videoevolve.core.construction.trajectory import AugmentState
from videoevolve.core.generation import Message
from videoevolve.core.memory.delta import Visit
from videoevolve.core.memory.records import Base, Notes
from videoevolve.trainer.coldstart.filters import Chat
from videoevolve.trainer.world.teaching import draw_query

ROOM = 4096
"""Bytes for a prompt, which is more than any of the world's needs."""
STOP_RATE = 0.01
REGION_WEIGHTS = {"head": 6, "middle": 9, "tail": 6, "full": 1, "boundary": 1}
"""One third leads, so that the initial Controller's greedy choice ignores the mark and is no luckier on some seeds."""
USUAL_LEVEL_WEIGHT, USUAL_FOCUS_WEIGHT = 50, 100
"""How many times as often as any other a random look has the level and the focus of the `uniform` strategy."""
READ_ANSWER_WEIGHT = 8
"""How many times as often as any other decision an answer that is no guess is drilled."""
LETTER_DRILL_RATE, QUOTE_DRILL_RATE = 0.15, 0.5
OPTION = re.compile(r"\n([A-Z]) ([A-Z]+)")
ANSWER = re.compile(r'(?<="option":")[A-Z]')
QUERY = re.compile(r'(?<="query":")([A-Z]+)[^"]*')


def controller_drills(bases: Sequence[Base], options: AugmentOptions, random: Random) -> list[Chat]:
    """The decisions of one walk that looks at a random part of random Macros, each once, passing over blank ones.

    The walk's video takes each Macro from another of the `bases`, and some are left blank. One look is also followed
    by the drill of repeating its Macro's last word, a reply that the grammar rules out in RL.
    """
    macros = [random.choice(bases).macros[index] for index in range(len(bases[0].macros))]
    unseen = random.sample(macros, random.randint(1, len(macros)))
    listed = tuple(macro if macro in unseen else replace(macro, notes=Notes()) for macro in macros)
    state = AugmentState(replace(bases[0], macros=listed), options)
    picks: list[Chat] = []
    looks: list[list[Chat]] = []
    while unseen and state.actionable():
        macro = unseen.pop()
        picks.append(_chat(macro_menu(state, ROOM).messages, "stop" if random.random() < STOP_RATE else macro.id))
        menu = action_menu(state, macro, ROOM)
        legal = [(reply, action) for reply, action in menu.replies.items() if action]
        [(reply, look)] = random.choices(legal, [_chance(action) for _, action in legal])
        looks.append([_chat(menu.messages, reply), _chat(menu.messages, f" {macro.notes.summary.split()[-1]}")])
        state.visits.append(Visit(macro.id, look.region, look.level, look.focus, 0.0, 0.0, look.level, 0))
    return picks + random.choice(looks)


def retrieval_drills(decisions: Sequence[Chat], count: int, random: Random) -> list[Chat]:
    """`count` drills on the teacher's decisions, most of them on answers whose colour the teacher had read."""
    weights = [READ_ANSWER_WEIGHT if _colour_read(decision) else 1 for decision in decisions]
    return [_retrieval_drill(decision, random) for decision in random.choices(decisions, weights, k=count)]


def _retrieval_drill(decision: Chat, random: Random) -> Chat:
    """One decision with its options in a new order, or one of two easier steps towards it.

    One step is to name each option's letter. The other is to quote the colour that was read and then give its letter,
    a reply that the grammar rules out in RL. Without them, a model this small goes on guessing the letter.
    """
    opening, reply = _text(decision[0]), _text(decision[-1])
    given = dict(OPTION.findall(opening))
    moved = dict(zip(given, random.sample(list(given), len(given)), strict=True))
    lines = {moved[letter]: f"\n{moved[letter]} {colour}" for letter, colour in given.items()}
    if random.random() < LETTER_DRILL_RATE:
        kept = random.sample(list(given), random.randint(1, len(given)))
        listing = "".join(sorted(lines[moved[letter]] for letter in kept))
        named = "".join(f" {given[letter]} {moved[letter]}" for letter in kept)
        return _chat((Message.of("user", f"{listing}\nletters"),), named)
    prompt = (Message.of("user", OPTION.sub(lambda line: lines[line[1]], opening)), *decision[1:-1])
    if (answer := ANSWER.search(reply)) and _colour_read(decision) and random.random() < QUOTE_DRILL_RATE:
        return _chat(prompt, f"{reply[: answer.start()]} {given[answer[0]]} {moved[answer[0]]}")
    reply = QUERY.sub(lambda query: draw_query(query[1], random), reply)  # or a rare subject's few draws would repeat
    return _chat(prompt, ANSWER.sub(lambda letter: moved[letter[0]], reply))


def _colour_read(decision: Chat) -> bool:
    """Whether the decision is an answer whose colour a tool has shown, so that it is no guess."""
    answer, options = ANSWER.search(_text(decision[-1])), dict(OPTION.findall(_text(decision[0])))
    return answer is not None and any(options[answer[0]] in _text(message) for message in decision[1:-1])


def _chance(action: Action) -> int:
    level = USUAL_LEVEL_WEIGHT if action.level == UNIFORM_LEVEL else 1
    return REGION_WEIGHTS[action.region] * level * (USUAL_FOCUS_WEIGHT if action.focus == GENERAL else 1)


def _chat(prompt: Chat, reply: str) -> Chat:
    return (*prompt, Message.of("assistant", reply))


def _text(message: Message) -> str:
    return message.parts[0].text
