"""Answers that can be told by their shape. Evidence that lacks the shape cannot hold the answer."""

import re

from videoevolve.core.retrieval.times import WORD

QUANTITY = rf"\d|\b(?:{WORD}|hundreds?|thousands?|millions?|billions?|dozens?|half|twice)\b"
SHAPES = {
    r"\be-?mail\b": r"\S+@\S+",
    r"\b(?:url|web ?site|web address|domain)\b(?=.*\b(?:shown?|appears?|displayed|written|screen|given)\b)"
    r"|\b(?:what|which)(?: is the|'s the)? (?:url|web ?site|web address|domain)\b": r"\w\.(?:[a-z]{2,})\b",
    r"\bhow long (?:does|did|will|would) (?:it|that) take\b": r"\b(?:second|minute|hour|day|week|month|year)s?\b",
    r"\bwhat time\b": r"\d[:.]\d\d",
    r"\b(?:what|which) year\b": r"\b(?:1\d|20)\d\d\b",
    r"\bhow much\b": rf"{QUANTITY}|\bfree\b",
    r"\bhow (?:many|old|heavy|tall|high|far|fast|big)\b": QUANTITY,
    r"\b(?:what|which)\b.*\b(?:number|price|percentage|age)\b": QUANTITY,
}


def shape_asked(question: str) -> str:
    """A pattern that the answer must match; empty where it may be anything."""
    return next((shape for asking, shape in SHAPES.items() if re.search(asking, question, re.IGNORECASE)), "")
