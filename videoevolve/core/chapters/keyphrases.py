"""The phrases that may name a chapter: runs of content words that it repeats and that the other chapters lack."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+(?:['’/-][^\W{UNSPACED}]+)*\+*|[^\w\s]")
IS_UNSPACED = re.compile(rf"[{UNSPACED}]")
SPACE_IN_UNSPACED = re.compile(rf"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
MAX_WORDS, MAX_UNSPACED_CHARS = 3, 6
PHRASE_BOOST = 2.0
"""How much more a phrase of several words counts than one word, which is seldom a title by itself."""
LANGUAGE_SAMPLE = 2000


@dataclass(frozen=True, slots=True)
class Keyphrase:
    text: str
    score: float


def keyphrases(chapters: Sequence[Sequence[str]], limit: int) -> list[list[Keyphrase]]:
    """The best `limit` key phrases of each chapter. A chapter is given as its sentences."""
    tokenised = [[TOKEN.findall(sentence) for sentence in chapter] for chapter in chapters]
    stop_words = _stop_words([token.casefold() for chapter in tokenised for tokens in chapter for token in tokens])
    spellings: dict[str, Counter[str]] = {}
    counts: list[Counter[str]] = []
    for chapter in tokenised:
        counts.append(Counter())
        for phrase in (phrase for tokens in chapter for phrase in _phrases(tokens, stop_words)):
            counts[-1][_folded(phrase)] += 1
            spellings.setdefault(_folded(phrase), Counter())[phrase] += 1
    spread = Counter(phrase for each in counts for phrase in each)

    def best(count: Counter[str]) -> list[Keyphrase]:
        scores = {}
        for phrase, times in _without_fragments(count).items():
            is_long = len(TOKEN.findall(phrase)) > (2 if IS_UNSPACED.match(phrase) else 1)
            # Words that stand together once are as often a subject and its verb as a term.
            is_term = spellings[phrase].total() > 1 or _is_name(*spellings[phrase])
            if is_term or not is_long:
                rarity = math.log(1 + len(chapters) / spread[phrase])
                scores[phrase] = (math.log(times) + 0.4) * rarity * (PHRASE_BOOST if is_long else 1.0)
        ranked = sorted(scores, key=lambda phrase: -scores[phrase])[:limit]
        return [Keyphrase(spellings[phrase].most_common(1)[0][0], scores[phrase]) for phrase in ranked]

    return [best(count) for count in counts]


def _without_fragments(count: Counter[str]) -> dict[str, int]:
    """Drops the phrases that occur only as part of one longer, repeated phrase."""
    fragments = set()
    for phrase, times in count.items():
        if times > 1 and len(tokens := TOKEN.findall(phrase)) > 1:
            parts = (_folded(_written(part)) for part in (tokens[1:], tokens[:-1]))
            fragments |= {part for part in parts if count[part] == times}
    return {phrase: times for phrase, times in count.items() if phrase not in fragments}


def _is_name(phrase: str) -> bool:
    return all(word[0].isupper() for word in phrase.split())


def _phrases(tokens: Sequence[str], stop_words: frozenset[str]) -> Iterator[str]:
    """Each run of different content words, up to the longest phrase."""
    # One word that opens a sentence and stands before a comma or a full stop is mostly an interjection.
    opens_with_aside = len(tokens) > 1 and tokens[1] in ",.!?"
    for first, token in list(enumerate(tokens))[opens_with_aside:]:
        longest = MAX_UNSPACED_CHARS if IS_UNSPACED.match(token) else MAX_WORDS
        for end in range(first + 1, min(first + longest, len(tokens)) + 1):
            if not _is_content(tokens[end - 1], stop_words) or tokens[end - 1] in tokens[first : end - 1]:
                break
            if len(phrase := _written(tokens[first:end])) > 1:
                yield phrase


def _is_content(token: str, stop_words: frozenset[str]) -> bool:
    """Whether a word carries meaning. One of two letters counts only in capitals, which rules out "uh"."""
    is_long_enough = len(token) > 2 or token.isupper() or bool(IS_UNSPACED.match(token))
    stem = re.split("['’]", token.casefold())[0]
    return is_long_enough and any(map(str.isalpha, token)) and stem not in stop_words


def _written(tokens: Sequence[str]) -> str:
    return SPACE_IN_UNSPACED.sub("", " ".join(tokens))


def _stop_words(words: Sequence[str]) -> frozenset[str]:
    """The stop words of the text's language, which is taken to be the one whose list covers most of it."""
    sample = Counter(words[:: max(1, len(words) // LANGUAGE_SAMPLE)])
    return max(_stop_lists(), key=lambda each: sum(times for word, times in sample.items() if word in each))


@cache
def _stop_lists() -> list[frozenset[str]]:
    import stopwordsiso

    return [frozenset(filter(str.isalpha, stopwordsiso.stopwords(code))) for code in sorted(stopwordsiso.langs())]


def _folded(phrase: str) -> str:
    """The form under which a phrase is counted. In many languages, it joins a plural with its singular."""
    return re.sub(r"(?<=\w\w[^s])s$", "", phrase.casefold())
