"""Answers that can be told by their shape, or by their kind. Evidence that lacks the shape cannot hold the answer."""

import re

from videoevolve.core.retrieval.times import WORD
from videoevolve.core.retrieval.vocabulary import STOP, subject_words, words

QUANTITY = rf"\d|\b(?:{WORD}|hundreds?|thousands?|millions?|billions?|dozens?|half|twice)\b"
AMOUNT = rf"(?:{QUANTITY}|\ban?\b)[\w .,-]{{0,16}}?(?<![a-z])"
SHAPES = {
    r"\be-?mail\b": r"\S+@\S+",
    r"\b(?:url|web ?site|web address|domain)\b(?=.*\b(?:shown?|appears?|displayed|written|screen|given)\b)"
    r"|\b(?:what|which)(?: is the|'s the)? (?:url|web ?site|web address|domain)\b": r"\w\.(?:[a-z]{2,})\b",
    r"\bhow long\b.*\b(?:take|last)\b": rf"{AMOUNT}(?:second|minute|hour|day|week|month|year)s?\b",
    r"\bhow heavy\b|\bweigh\b|\bthe (?:mass|weight) of\b": rf"{AMOUNT}(?:k?g|kilo\w*|gram|pound|lb|ton\w*|ounce)s?\b",
    r"\b(?:what|which) question\b": r"\?",
    r"\bwhat time\b": r"\d[:.]\d\d",
    r"\b(?:what|which) year\b": r"\b(?:1\d|20)\d\d\b",
    r"\bhow much\b": rf"{QUANTITY}|\bfree\b",
    r"\bhow (?:many|old|tall|high|far|fast|big)\b": QUANTITY,
    r"\b(?:what|which)\b.*\b(?:number|price|percentage|age)\b": QUANTITY,
}


def shape_asked(question: str) -> str:
    """A pattern that the answer must match; empty where it may be anything."""
    return next((shape for asking, shape in SHAPES.items() if re.search(asking, question, re.IGNORECASE)), "")


def kind_asked(question: str) -> list[str]:
    """The words that say what sort of thing the answer is: "space agency" in "which space agency is named?"."""
    found = re.search(r"\b(?:what|which) (?:(?:kind|sort|type) of )?(\w+)(?: (\w+))?", question, re.IGNORECASE)
    first, *second = words(" ".join(filter(None, found.groups()))) if found else [""]
    if not subject_words(first):
        return []
    return [first, *(word for word in second if word not in STOP and not word.endswith(("s", "ed")))]
