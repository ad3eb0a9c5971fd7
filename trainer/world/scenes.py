"""What the world's videos show and what is asked of them.

A video has four Macros, and a question for each about the colour of one subject. One Macro states its fact in
lasting signs. Each of the other three opens with a cue, such as `DOOR NEWS NEAR STAR`, and its fact then flashes up
between two Base samples. Some facts are disputed: three witnesses each name another colour.

Two kinds of rule are drawn from the seed and written nowhere: the third of a Macro that each cue's mark stands for,
and the witness who is right about each disputed subject.
"""

from dataclasses import dataclass, replace
from random import Random

from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.rewards import LETTERS

MACROS = 4
THIRD_SECONDS = int(MACRO_SECONDS) // 3
SAMPLE_SECONDS = 2
"""The time between two Base samples."""
COLOURS = ("RED", "BLUE", "GREEN", "BLACK", "WHITE", "PINK")
COMMON_MARKS, RARE_MARKS = ("STAR", "MOON", "SUN"), ("PINE", "FERN", "REED")
MARKS = COMMON_MARKS + RARE_MARKS


@dataclass(frozen=True, slots=True)
class Topic:
    """A subject of questions, which is also their capability.

    Its fact flashes if it has `marks`, and is disputed if it has `witnesses`. `weight` is how often it is drawn.
    """

    name: str
    weight: int
    marks: tuple[str, ...] = ()
    witnesses: tuple[str, ...] = ()


LASTING = (
    Topic("CAR", 3, witnesses=("ANN", "BEN", "EVE")),
    Topic("BUS", 2, witnesses=("SAM", "MAX", "ZARA")),
    Topic("TRAM", 1, witnesses=("DAN", "KATE", "RUTH")),
)
FLASHED = (
    Topic("DOOR", 3, COMMON_MARKS),
    Topic("HAT", 3, COMMON_MARKS),
    Topic("CUP", 1, RARE_MARKS),
    Topic("PEN", 1, RARE_MARKS),
)
FLASHED_AND_DISPUTED = (
    Topic("FLAG", 2, COMMON_MARKS, ("TED", "AMY", "MARK")),
    Topic("KITE", 1, RARE_MARKS, ("PAUL", "SUE", "FRED")),
)
TOPICS = {topic.name: topic for topic in (*LASTING, *FLASHED, *FLASHED_AND_DISPUTED)}

UNSEEN_COLOURS = {(name, COLOURS[index % len(COLOURS)]) for index, name in enumerate(TOPICS)}
"""Pairs of a subject and a colour that only test videos show."""
UNSEEN_CUES = {(index % MACROS, mark) for index, mark in enumerate(MARKS)}
"""Pairs of a Macro's number and a mark that only test videos show."""


@dataclass(frozen=True, slots=True)
class WorldRules:
    """`thirds` gives each mark's third of a Macro, from 0, and `reliable` each disputed subject's right witness."""

    thirds: dict[str, int]
    reliable: dict[str, str]


@dataclass(frozen=True, slots=True)
class Fact:
    """One subject's Macro. `signs` state the fact, each with the time of the Base sample at or after which it shows."""

    subject: str
    macro: int
    mark: str
    colour: str
    signs: tuple[tuple[int, str], ...]
    options: tuple[str, ...]

    def text_at(self, time: float) -> str:
        if not self.mark:
            return next(text for start, text in reversed(self.signs) if start <= time)
        if time == self.macro * MACRO_SECONDS:
            return f"{self.subject} NEWS NEAR {self.mark}"
        return next((text for sample, text in self.signs if sample < time < sample + SAMPLE_SECONDS), "")

    @property
    def question(self) -> dict[str, object]:
        return {
            "question": f"What colour is the {self.subject}?",
            "options": list(self.options),
            "answer": LETTERS[self.options.index(self.colour)],
            "capability": self.subject.lower(),
        }


@dataclass(frozen=True, slots=True)
class WorldScene:
    facts: tuple[Fact, ...]

    def text_at(self, time: float) -> str:
        return next(fact.text_at(time) for fact in self.facts if fact.macro == time // MACRO_SECONDS)


def draw_rules(random: Random) -> WorldRules:
    thirds = {mark: third for marks in (COMMON_MARKS, RARE_MARKS) for third, mark in enumerate(random.sample(marks, 3))}
    reliable = {name: random.choice(topic.witnesses) for name, topic in TOPICS.items() if topic.witnesses}
    return WorldRules(thirds, reliable)


def draw_scene(rules: WorldRules, random: Random, test: bool = False) -> WorldScene:
    """A test video has at least one unseen cue and one unseen right answer. Any other video has none of either."""
    while True:
        topics: list[Topic] = []
        for group in (LASTING, FLASHED, FLASHED, FLASHED_AND_DISPUTED):
            left = [topic for topic in group if topic not in topics]
            topics += random.choices(left, [topic.weight for topic in left])
        places = zip(topics, random.sample(range(MACROS), len(topics)), strict=True)
        facts = tuple(_draw_fact(topic, macro, rules, random, test) for topic, macro in places)
        new_cue = any((fact.macro, fact.mark) in UNSEEN_CUES for fact in facts)
        new_colour = any((fact.subject, fact.colour) in UNSEEN_COLOURS for fact in facts)
        if new_cue == new_colour == test:
            return WorldScene(facts)


def shuffle_marks(scene: WorldScene, random: Random) -> WorldScene:
    """The same flashes, under marks that say nothing of when they come."""
    facts = (replace(fact, mark=random.choice(MARKS)) if fact.mark else fact for fact in scene.facts)
    return replace(scene, facts=tuple(facts))


def _draw_fact(topic: Topic, macro: int, rules: WorldRules, random: Random, test: bool) -> Fact:
    allowed = [colour for colour in COLOURS if test or (topic.name, colour) not in UNSEEN_COLOURS]
    witnesses = random.sample(topic.witnesses, len(topic.witnesses)) or [""]
    said = dict(zip(witnesses, random.sample(allowed, len(witnesses)), strict=True))
    start, mark = int(macro * MACRO_SECONDS), random.choice(topic.marks or ("",))
    if mark:
        start += rules.thirds[mark] * THIRD_SECONDS
        times = sorted(random.sample(range(start, start + THIRD_SECONDS, SAMPLE_SECONDS), len(said)))
    else:
        times = [start + index * THIRD_SECONDS for index in range(len(said))]
    texts = [f"{topic.name} {colour} {witness}".strip() for witness, colour in said.items()]
    signs, options = tuple(zip(times, texts, strict=True)), tuple(random.sample(COLOURS, len(COLOURS)))
    return Fact(topic.name, macro, mark, said[rules.reliable.get(topic.name, "")], signs, options)
