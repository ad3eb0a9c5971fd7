"""Plain-text work on captions: tidying one, and finding the things that it names."""

import re

_DETERMINERS = "a an the two three four five six several some many his her their its another"
_BREAKS = (
    "about above across after against along alongside also although among and appears are around as at be because "
    "been before behind being below beneath beside between both but by can could did do does down during each for "
    "from had has have he here how i if in inside into is it itself just like may me my near next not now of off "
    "on onto or our out outside over she should so such than that them then there these they this those "
    "through to toward towards under up us very was we were what when where which while who will with within "
    "without would you your"
)
_NOT_THINGS = (
    "background foreground image picture photo photograph screenshot scene view close-up closeup shot frame video "
    "center centre middle left right top bottom front back side corner distance camera group pair couple set word "
    "words text variety number bunch few piece pile"
)
_NOUNS_IN_ING = "building ceiling clothing drawing evening king living morning painting ring string thing wedding wing"
_ADJECTIVES = (
    "beige big black blue bright brown clear cloudy colorful dark foggy golden gray green grey large light long lush "
    "modern old open orange ornate pink plain purple red round shiny short silver small snowy sunny tall thick white "
    "wide wooden yellow young"
)

ADJECTIVES = frozenset(_ADJECTIVES.split())
DETERMINERS = frozenset(_DETERMINERS.split())
STOP_WORDS = DETERMINERS | frozenset(_BREAKS.split())
NOT_THINGS = frozenset(_NOT_THINGS.split())
NOUNS_IN_ING = frozenset(_NOUNS_IN_ING.split())

PREAMBLE = re.compile(
    r"^(?:in th(?:is|e) (?:image|picture),? (?:we|i) can see|in th(?:is|e) (?:image|picture),?(?: there (?:is|are))?"
    r"|th(?:is|e) (?:image|picture|photo|video) (?:shows|depicts|features|displays|captures|contains|is of|is))\s+",
    re.IGNORECASE,
)
"""An opening that says nothing, such as "The image shows"."""
ADJECTIVE_JOIN = re.compile(rf"\b({_ADJECTIVES.replace(' ', '|')})(?:,? and |, )")
"""The "and" or comma after an adjective, which would otherwise end a noun phrase."""
GUESS = re.compile(r", (?:possibly|likely|perhaps|probably|suggesting|creating a|which (?:appears|seems))\b.*")
"""A closing clause in which the model speculates."""
LOOP = re.compile(r"\b(\w+)(?:,? \1\b){2}")
"""One word three times in a row, which shows that the model is stuck."""
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"”])\s+|(?<=[。！？])|\n")


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in SENTENCE_END.split(text) if sentence.strip()]


def tidy_caption(text: str, cut_off: bool) -> str:
    """The caption's first sentence, without its preamble and its guesses. Empty if nothing is usable.

    Of a sentence that the token limit cut off, only the finished clauses are kept.
    """
    first, *rest = sentences(text) or [""]
    if cut_off and not rest and not first.endswith("."):
        clauses = re.match(r"(.*)(?:,|;| and | with | while )", first)
        first = clauses[1] if clauses else ""
    if LOOP.search(first):
        return ""
    first = GUESS.sub("", PREAMBLE.sub("", first)).rstrip(" ,.;:")
    if not first:
        return ""
    full_stop = "" if first.endswith('."') else "."
    return first[0].upper() + first[1:] + full_stop


def named_things(caption: str) -> list[tuple[str, tuple[str, ...]]]:
    """Each noun that follows an article or a number, with its attributes.

    "A blue shirt" gives `("shirt", ("blue",))`.
    """
    unquoted = re.sub(r'"[^"]*"?', ",", caption).lower()
    words = re.findall(r"[\w'-]+|[^\w\s]", ADJECTIVE_JOIN.sub(r"\1 ", unquoted))
    things: dict[str, tuple[str, ...]] = {}
    for position in (i for i, word in enumerate(words) if word in DETERMINERS):
        phrase: list[str] = []
        for word in words[position + 1 : position + 7]:
            if word in STOP_WORDS or not word[0].isalnum() or (phrase and _is_verb(word, words[position], phrase[-1])):
                break
            phrase.append(word)
        if phrase and phrase[-1] not in NOT_THINGS and phrase[-1] not in ADJECTIVES:
            things.setdefault(phrase[-1], tuple(phrase[:-1]))
    return list(things.items())


def _is_verb(word: str, determiner: str, previous: str) -> bool:
    """Guesses, from its ending and the words before it, whether a word is the verb that ends a noun phrase."""
    if word.endswith(("ing", "ed")) and len(word) > 4:
        return word not in NOUNS_IN_ING and previous not in ADJECTIVES
    if previous in ("men", "women", "people", "children") or _is_plural(previous):
        return True
    return _is_plural(word) and (determiner in ("a", "an", "another") or previous in ("man", "woman", "person"))


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is", "'s", "sports", "news"))
