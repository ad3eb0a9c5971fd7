"""Whether one reply is right, wrong or an abstention."""

import re
import unicodedata
from typing import Literal

import regex

from videoevolve.evaluation.items import Item
from videoevolve.evaluation.journal import Trace

Grade = Literal["right", "wrong", "abstained", "unscored"]

GRADED_CHARS = 300
"""How much of a reply's start is searched for a short answer, so that quoting at length earns nothing."""
LONGEST_CITATION = 60.0
"""The longest citation, in seconds, that counts as locating an answer."""
ARTICLES = frozenset(("a", "an", "the"))
TIMESTAMP = re.compile(r"\b\d+(?::\d\d){1,2}\b")
UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")


def grade(item: Item, trace: Trace) -> Grade:
    """Abstaining is the right reply to a question that has no answer."""
    if trace.error is not None:
        return "unscored"
    if trace.abstained:
        return "abstained" if item.answerable else "right"
    return "right" if item.answerable and trace.valid and _is_right(item, trace) else "wrong"


def _is_right(item: Item, trace: Trace) -> bool:
    if item.question.options:
        return trace.option in item.answers
    accepted = [_words(answer) for answer in item.short_answers]
    if accepted in ([["yes"]], [["no"]]):
        return _words(trace.answer)[:1] == accepted[0]
    if accepted:
        return any(_holds(trace.answer[:GRADED_CHARS], answer) for answer in item.short_answers)
    if not (item.evidence and trace.citations):
        return False
    first = trace.citations[0]
    middle = (first.start + first.end) / 2
    return first.end - first.start <= LONGEST_CITATION and item.evidence.start <= middle <= item.evidence.end


def _holds(reply: str, answer: str) -> bool:
    """Whether the reply has the answer as whole words. The digits of a timestamp count only for a timestamp."""
    if not TIMESTAMP.search(answer):
        reply = TIMESTAMP.sub(" ", reply)
    if not (wanted := _words(answer)):
        return answer.casefold() in reply.casefold().split()
    if UNSPACED_SCRIPT.search(answer):
        return "".join(wanted) in "".join(_words(reply))
    return f" {' '.join(wanted)} " in f" {' '.join(_words(reply))} "


def _words(text: str) -> list[str]:
    found = regex.findall(r"[\p{L}\p{N}\p{M}]+", unicodedata.normalize("NFKC", text).casefold())
    return [word for word in found if word not in ARTICLES]
