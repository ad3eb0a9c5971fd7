"""What a question asks for, as a model reads it.

Each aspect is a probability for each of its values. None of them settles how a question is answered: they say how
much to trust each kind of candidate answer, and the evidence does the rest.
"""

from dataclasses import dataclass

from videoevolve.core.media import Span


@dataclass(frozen=True, slots=True)
class Form:
    """The kind of answer that is wanted."""

    fact: float = 0.0
    """A name, a number, a date, a thing or a colour: a few words."""
    explanation: float = 0.0
    """A reason, a method, an opinion, or what is said on some topic: a passage."""
    yes_no: float = 0.0
    things: float = 0.0
    """The number of things that can be seen, or that come and go."""
    times: float = 0.0
    """How many times something is said, written or shown in the video."""
    when: float = 0.0
    """A place on the player's clock. A date that the speaker gives is a `fact`."""
    speaker: float = 0.0
    """Who said something."""
    content: float = 0.0
    """Whatever is there, with no topic: a summary, or what is shown, said or written at some point."""
    length: float = 0.0
    """How long the video itself lasts."""


@dataclass(frozen=True, slots=True)
class Medium:
    """Where the question expects its answer to be."""

    said: float = 0.0
    written: float = 0.0
    seen: float = 0.0
    """The answer is in what a picture shows, other than text."""
    unstated: float = 0.0
    """The question is about the subject matter, and does not say where in the video to look."""


@dataclass(frozen=True, slots=True)
class Order:
    """Which moment of the video is meant. `after` and `before` are relative to the moment of the subject."""

    none: float = 0.0
    first: float = 0.0
    last: float = 0.0
    after: float = 0.0
    before: float = 0.0


@dataclass(frozen=True, slots=True)
class TurnLink:
    """How a question leans on the turn before it."""

    none: float = 0.0
    """It can be understood by itself."""
    same: float = 0.0
    """It is about the same thing, which it leaves out or calls by a pronoun: "Why?", "Where does she live?"."""
    next: float = 0.0
    """It asks what follows the moment of the last answer."""
    previous: float = 0.0
    more: float = 0.0
    """It asks for more of the same, and nothing in particular."""


@dataclass(frozen=True, slots=True)
class Reach:
    """What a question wants of a library of videos."""

    one: float = 0.0
    """One answer, from whichever video has it."""
    said: float = 0.0
    """The list of the videos that mention its topic."""
    shown: float = 0.0
    """The list of the videos in which its topic is seen."""
    compare: float = 0.0


STANDS_ALONE, ONE_ANSWER = TurnLink(none=1.0), Reach(one=1.0)


@dataclass(frozen=True, slots=True)
class Intent:
    form: Form
    medium: Medium
    order: Order
    absence: float = 0.0
    """The chance that it asks about what the video lacks: an option that never appears, or when nobody is there."""
    subject: str = ""
    """The question's own words for what to look for in the video: "a red car" in "When does a red car pass?"."""
    link: TurnLink = STANDS_ALONE
    reach: Reach = ONE_ANSWER
    topic: str = ""
    """The question's own words for what videos are to be listed by, or compared on."""


@dataclass(frozen=True, slots=True)
class StatedTime:
    """A time that a question states. Unlike the rest, it is read by rules."""

    span: Span
    """Its ends are equal for an instant. It may lie past the video's end."""
    spelling: str
    """The question's words for it; empty for a part such as "the end"."""
    rest: str
    """The question without these words."""
    is_open: bool = False
    """Whether the span is all that comes before or after the time."""
