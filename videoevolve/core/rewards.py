"""Option matching (A.8), rewards (Eq. 5 to 7) and resource costs (Eq. 16, 17)."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

LETTERS = ascii_uppercase
REGRESSION_PENALTY = 1.0
INVALID_PENALTY = 0.2

# A letter is a label only where punctuation marks it, so "A cat" and "Based on" name no option.
_LABEL = re.compile(r"(?:[(\[（]([A-Za-z])[)\]）][.:]?|([A-Za-z])(?:[.):．：、]|$))\s*")
_LEAD_IN = re.compile(r"(?:the )?(?:(?:best|correct|final) )?(?:answer|option)\b(?: is\b)?:? ?", re.IGNORECASE)


def bare_options(options: Sequence[str]) -> tuple[str, ...]:
    """The options without their letters. These are removed only if all have one, so "B. Franklin" may stay."""
    trimmed = tuple(option.strip() for option in options)
    parts = [split_label(option) for option in trimmed]
    labelled = "".join(letter for letter, rest in parts if rest) == LETTERS[: len(parts)]
    return tuple(rest for _, rest in parts) if labelled else trimmed


def lettered(options: Sequence[str]) -> str:
    """One option a line, as a model is shown them."""
    return "\n".join(f"{letter}. {' '.join(option.split())}" for letter, option in zip(LETTERS, options, strict=False))


def match_option(text: str, options: Sequence[str]) -> str | None:
    """The letter of the option that `text` names, or None.

    It understands `b`, `(B)`, `B. Drill`, `Answer: B` and the option's own words.
    """
    letters = tuple(LETTERS[: len(options)])
    last_first = list(zip(letters, options, strict=False))[::-1]
    by_spelling = {_spelling(option): letter for letter, option in last_first}
    by_words = {_words(option): letter for letter, option in last_first}
    said = " ".join(text.split())
    plain = said.replace("*", "").strip("\"'` ")
    lead_in = _LEAD_IN.match(plain)
    for candidate in (said, plain[lead_in.end() :] if lead_in else plain):
        letter, rest = split_label(candidate)
        if letter in letters and not rest:
            return letter
        if _words(candidate) in by_words:
            return by_spelling.get(_spelling(candidate), by_words[_words(candidate)])  # "CO" is not "Co"
        if letter in letters and _words(rest) == _words(options[letters.index(letter)]):
            return letter
        # "B. Saw", where Saw is option A, names two options; "a.m." names none.
        if letter in letters and _words(rest) not in by_words and candidate.removesuffix(rest).endswith(" "):
            return letter
    return None


def split_label(text: str) -> tuple[str, str]:
    """Splits a leading label such as `(b)` from a text. Returns its capital letter, or "", and the rest."""
    label = _LABEL.match(text)
    return ((label[1] or label[2]).upper(), text[label.end() :]) if label else ("", text)


def _spelling(text: str) -> str:
    return " ".join(text.split()).removesuffix(".")


def _words(text: str) -> str:
    return _spelling(text).casefold()


def rescue(candidate: Sequence[bool], reference: Sequence[bool]) -> float:
    """Eq. 6: the share of questions that only the candidate memory gets right."""
    return sum(new and not old for new, old in zip(candidate, reference, strict=True)) / len(reference)


def regression(candidate: Sequence[bool], reference: Sequence[bool]) -> float:
    """Eq. 6: the share of questions that only the reference memory gets right."""
    return rescue(reference, candidate)


def construction_reward(
    candidate: Sequence[bool],
    reference: Sequence[bool],
    valid: bool,
    regression_penalty: float = REGRESSION_PENALTY,
    invalid_penalty: float = INVALID_PENALTY,
) -> float:
    """Eq. 5: a Delta's reward, from which questions are answered right with it and with the reference memory."""
    quality = rescue(candidate, reference) - regression_penalty * regression(candidate, reference)
    return quality - invalid_penalty * (not valid)


def retrieval_reward(correct: bool, valid: bool, invalid_penalty: float = INVALID_PENALTY) -> float:
    """Eq. 7: an episode's reward."""
    return correct - invalid_penalty * (not valid)


def construction_cost(frames: int, frame_budget: int, tokens: int, token_budget: int) -> float:
    """Eq. 16: the share of its budgets that an augmentation spent, with frames counting double."""
    return (2 * _spent(frames, frame_budget) + _spent(tokens, token_budget)) / 3


def retrieval_cost(tool_calls: int, slots: int, raw_frames: int, frame_budget: int) -> float:
    """Eq. 17: the mean share of its two budgets that an episode spent."""
    return (_spent(tool_calls, slots) + _spent(raw_frames, frame_budget)) / 2


def _spent(used: int, budget: int) -> float:
    """The share of a budget that was used. A budget of zero, as for frames in memory-only mode, costs nothing."""
    return min(used / budget, 1.0) if budget else 0.0
