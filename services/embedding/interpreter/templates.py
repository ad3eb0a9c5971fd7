"""Example questions, drawn from the model-written templates in `examples/`, which has a folder for each language.

A line `= FORM MEDIUM ORDER`, perhaps followed by `absence`, labels the templates below it. `seen/unstated` shares the
label between two classes, and `after,before` draws one of them for each example. In a template, `(a|b)` is a choice,
`[...]` marks the subject and `{slot}` takes a filler. A line `@slot` is followed by fillers with ` | ` between them.
Those under `@slot:after` are for examples whose order is `after`.

A line `% LINK REACH` labels templates that only the conversation probe learns from. To that probe, every other
template is a question that stands alone and wants one answer, and it takes the fillers under `@slot:alone`.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path(__file__).with_name("examples")
CHOICE = re.compile(r"\(([^()]*)\)")
SLOT = re.compile(r"\{(\w+)\}")
FORMS_WITH_OPTIONAL_SUBJECT = ("fact", "explanation", "yes_no")
"""A template of these forms that marks no subject teaches the tagger nothing. In others it means that there is none."""


@dataclass(frozen=True, slots=True)
class Example:
    question: str
    labels: dict[str, list[str]]
    """Each head's right classes."""
    subject: range | None
    """The subject's characters, or None where the subject does not matter."""


@dataclass(frozen=True, slots=True)
class QuestionTemplate:
    text: str
    language: str
    labels: dict[str, list[str]]
    """Each head's right classes. An example has one of the classes under `order`."""
    fillers: dict[str, list[str]]

    @property
    def orders(self) -> list[str]:
        return self.labels.get("order", ["none"])

    @property
    def is_conversational(self) -> bool:
        return "link" in self.labels

    def standing_alone(self) -> "QuestionTemplate":
        """This template as the conversation probe sees it."""
        if self.is_conversational:
            return self
        alone = {name.removesuffix(":alone"): words for name, words in self.fillers.items() if name.endswith(":alone")}
        labels = {"order": self.orders, "link": ["none"], "reach": ["one"]}
        return QuestionTemplate(self.text, self.language, labels, self.fillers | alone)

    def draw(self, rng: random.Random) -> Example:
        order = rng.choice(self.orders)
        text = self.text
        if rng.random() < 0.12:
            text = "{opening} " + text
        if rng.random() < 0.05:
            text += " {closing}"
        marked = _roughen(self._fill(text, order, rng), rng)
        subject = range(marked.index("["), marked.index("]") - 1) if "[" in marked else range(0)
        if self.is_conversational:
            matters = self.labels["reach"] != ["one"]
        else:
            matters = bool(subject) or self.labels["form"][0] not in FORMS_WITH_OPTIONAL_SUBJECT
        question = marked.replace("[", "").replace("]", "")
        return Example(question, self.labels | {"order": [order]}, subject if matters else None)

    def _fill(self, text: str, order: str, rng: random.Random) -> str:
        while CHOICE.search(text) or SLOT.search(text):
            text = CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), text)
            text = SLOT.sub(
                lambda slot: rng.choice(self.fillers.get(f"{slot[1]}:{order}") or self.fillers[slot[1]]), text
            )
        return text


def read_templates() -> Iterator[QuestionTemplate]:
    for folder in sorted(EXAMPLES.iterdir()):
        text = "".join(path.read_text("utf-8") for path in sorted(folder.glob("*.txt")))
        sections = [section.splitlines() for section in re.split(r"^(?=[=@%])", text, flags=re.MULTILINE) if section]
        fillers = {header[1:]: " | ".join(lines).split(" | ") for header, *lines in sections if header[0] == "@"}
        for header, *lines in sections:
            if header[0] != "@":
                for line in filter(None, lines):
                    yield QuestionTemplate(line, folder.name, _labels(header), fillers)


def _labels(header: str) -> dict[str, list[str]]:
    if header[0] == "%":
        link, reach = header[1:].split()
        return {"link": [link], "reach": [reach]}
    form, medium, orders, *absence = header[1:].split()
    return {
        "form": [form],
        "medium": medium.split("/"),
        "order": orders.split(","),
        "absence": ["absence" if absence else "presence"],
    }


def _roughen(text: str, rng: random.Random) -> str:
    """Varies a question as people's typing does: a word left out, no closing mark, no capitals."""
    words = text.split()
    if len(words) > 5 and rng.random() < 0.15:
        dropped = rng.choice(words)
        if "[" not in dropped and "]" not in dropped:
            words.remove(dropped)
    text = " ".join(words).replace(" ?", "?")
    if rng.random() < 0.25:
        text = text.rstrip("?.？。")
    if rng.random() < 0.2:
        return text.lower()
    return re.sub(r"(^\W*|[.?] )\w", lambda start: start[0].upper(), text)
