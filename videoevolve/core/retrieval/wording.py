"""What the wording of a question says about how to answer it. The rules are English; other languages go by meaning."""

import re
from dataclasses import dataclass
from typing import Literal

from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.times import VIDEO, find_span
from videoevolve.core.retrieval.vocabulary import STOP, subject_words, trim, words

Form = Literal["summary", "times", "count", "when", "yes_no", "open"]
Channel = Literal["said", "written", "any"]
Relation = Literal["after", "before", "during"]
Extreme = Literal["first", "last"]

FORMS: dict[Form, re.Pattern[str]] = {
    "times": idioms.TIMES,
    "count": idioms.COUNT,
    "summary": idioms.SUMMARY,
    "when": idioms.WHEN,
    "yes_no": idioms.YES_NO,
}
EXTREMES: dict[Extreme, re.Pattern[str]] = {"first": idioms.FIRST, "last": idioms.LAST}
QUOTED = re.compile(r"(?<!\d)\"([^\"]+)\"|[“„«]([^“”»]+)[”“»]|(?<!\w)['‘`](\S.*?)['’`](?!\w)|\[([^\]]+)\]")
MASK = "\ufffc"
MASKED = re.compile(rf"{MASK}(\d+){MASK}")
RIVALS = "_rivals_"
"""Stands for the other options, which are then an anchor like any other."""


@dataclass(frozen=True, slots=True)
class Wording:
    """The answer lies in `span`, or `relation` to the moment that `anchor` describes, and concerns `topic`."""

    form: Form = "open"
    channel: Channel = "any"
    span: Span | None = None
    relation: Relation | None = None
    anchor: str = ""
    topic: str = ""
    extreme: Extreme | None = None
    negated: bool = False
    pictured: bool = False
    """Whether it asks how something looks."""

    @property
    def whole(self) -> bool:
        """Whether the answer is a claim about all of the video."""
        return self.form in ("summary", "times", "count") or self.negated


def read_wording(question: Question, duration: float) -> Wording:
    """Words in quotation marks are only ever something to look for."""
    quotes: list[str] = []

    def mask(found: re.Match[str]) -> str:
        quotes.append(found[found.lastindex or 0])
        return f"{MASK}{len(quotes) - 1}{MASK}"

    def phrase(text: str) -> str:
        return " ".join(quotes[int(number)] for number in MASKED.findall(text)) or trim(text.replace(RIVALS, ""))

    text = _blank(QUOTED.sub(mask, " ".join(question.text.replace(MASK, " ").split())), idioms.ASIDE)
    span, text = find_span(" ".join(text.split()), duration)
    if question.options:
        text = idioms.OTHERS.sub(RIVALS, _blank(text, idioms.OTHERS_NEGATED))
    relation, anchor, asked = _relation(text, span is not None)
    if question.options and quotes and relation in (None, "during") and not span:
        relation, anchor, asked = _edge(text) or (relation, anchor, asked)
    ranked = subject_words(anchor)[:1] == [RIVALS] and relation != "during"
    asked = (text if ranked else asked).strip(" ,")
    ranks = {found.start(): name for name, idiom in EXTREMES.items() if (found := idiom.search(asked))}
    extreme = ranks[min(ranks)] if ranks else None
    negated = len(idioms.NEGATION.findall(asked)) % 2 == 1
    if ranked:
        extreme = extreme or ("first" if (relation == "before") != negated else "last")
        relation, anchor, negated = None, "", False
    channel: Channel = "written" if idioms.WRITTEN.search(asked) else "said" if idioms.SAID.search(asked) else "any"
    channel = "said" if idioms.SAID_OF.search(asked) else channel
    about = asked if channel == "any" else _blank(asked, idioms.SPEAKER) if channel == "said" else _carried(asked)
    topic = phrase(" ".join(_blank(about, idioms.FIRST, idioms.LAST, idioms.NEGATION, idioms.TIMES).split()))
    if not topic and idioms.PARTICULAR.match(asked) and not (span or relation or question.options):
        topic = " ".join(word for word in words(asked) if word not in STOP and not re.fullmatch(VIDEO, word))
    narrowed = topic or span or relation or extreme or question.options or channel == "written"
    return Wording(
        form=next((form for form, idiom in FORMS.items() if idiom.search(asked)), "open" if narrowed else "summary"),
        channel=channel,
        span=span,
        relation=relation,
        anchor=phrase(anchor),
        topic=topic,
        extreme=extreme,
        negated=negated,
        pictured=channel == "any" and bool(idioms.LOOKS.search(asked)),
    )


def _relation(text: str, timed: bool) -> tuple[Relation | None, str, str]:
    """The relation, the clause that it refers to, and the rest of the text."""
    candidates = idioms.RELATION.finditer(_blank(text, idioms.FIRST, idioms.LAST))
    for found in sorted(candidates, key=lambda found: bool(found["during"])):
        relation: Relation = "before" if found["before"] else "after" if found["after"] else "during"
        head, tail = text[: found.start()], text[found.end() :]
        if idioms.ASKS_WHEN.match(text, found.start()) and not subject_words(head):
            continue
        # "when the clock reads 1:30", "jump to 1:30"
        if timed and (found["during"] or re.fullmatch(rf"once|{idioms.MOVES} to", found[0], re.IGNORECASE)):
            continue
        asking = None if idioms.ASKING.search(head) else idioms.ASKING.search(tail)
        clause, rest = (tail[: asking.start()], tail[asking.start() :]) if asking else (tail, "")
        if subject_words(clause):
            return "after" if found["during"] and idioms.OVER.search(clause) else relation, clause, f"{head} {rest}"
        if timed:
            return relation, "", f"{head} {tail}"
        # The anchor comes first: "X. What comes next?", or as the subject in "X comes before what?".
        cut = max((asking.start() for asking in idioms.ASKING.finditer(head)), default=0)
        apart = bool(subject_words(head[:cut]))
        clause, rest = (head[:cut], head[cut:]) if apart else (head, "")
        if subject_words(clause) and relation != "during":
            if not (apart or idioms.ADVERB.match(text, found.start())):
                relation = "after" if relation == "before" else "before"
            return relation, clause, f"{rest} {tail}"
    return None, "", text


def _edge(text: str) -> tuple[Relation, str, str] | None:
    """Where a quoted scene's start or end is all that places the answer: "what plays as X ends?"."""
    scene = MASKED.search(text)
    if not scene or len(subject_words(MASKED.sub("", text))) > 1 or idioms.SAID.search(text):
        return None
    edges = [*idioms.EDGE.finditer(text)]
    # The scene's own verb comes after it.
    edge = next((each for each in edges if each.start() > scene.start()), edges[-1] if edges else None)
    return ("after" if edge["after"] else "before", scene[0], "") if edge else None


def _carried(asked: str) -> str:
    """Without what carries the text, where the text's own subject follows: "do the credits mention Oslo?"."""
    found = idioms.SPEAKER.search(asked)
    return _blank(asked, idioms.SPEAKER) if found and subject_words(asked[found.end() :]) else asked


def _blank(text: str, *patterns: re.Pattern[str]) -> str:
    """With spaces in place of each match, so that positions hold."""
    for pattern in patterns:
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    return text
