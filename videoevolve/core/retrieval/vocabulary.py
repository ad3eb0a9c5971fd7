"""English words that any question may hold and that say nothing of what is in the video."""

import re
from collections.abc import Set

GRAMMAR = """
a about above according actually again all along also am among an and another any anybody anyone anything anywhere are
around as at be because been being below best between both but by can can't could did didn't do does doesn't doing done
down during each either else ever exactly for from get gets give given got had has have having he her here hers him his
how i if in indeed instead into is isn't it it's its itself just kind let like likely listed made many may me might more
most much must my near neither never no none nor not now of off on once one ones only onto or other others our out over
own please quite rather really right roughly s same she should so some somebody someone something somewhere sort still
such t tell than that the their them then there these they thing things this those through throughout to too truly type
up upon us very was we were what whatever whats when where whether which while who whom whose why will with within
without would you your
"""
FRAMING = """
accurate accurately across action activity after afterward alternative answer appear appearance appearing before begin
beginning below bit brief briefly candidate caption choice choose chronological chronologically clip come coming
compilation conclude contain content correct cut depict depicted depicting describe described describing description
direct directly earlier earliest encounter end ended ending entry event exist feature featured featuring film final find
finish finished first fit follow followed following footage found four frame genuinely glimpse going happen happened
happening identify image immediately include included including instant item last later latest locate look looking
mainly mark match matching moment montage mostly movie name next notice observe observed occur occurred occurring option
order overall part pause paused pick picture place play playback played playing point portion portray portrayed possible
precede preceded present presented prior reach reached real recording reel scene screen screenshot second section see
seeing seen segment select sequence short shortly shot show showed showing shown situation somewhere sooner soonest
sorted spot spotted stage start started statement straight stretch subsequent summary take taken taking time timeline
timestamp true turn underway video view viewer visible watch watched watching whole
"""
TELLING = """
ask audio call claim comment discuss discussed display displayed explain explained hear heard lecturer mention mentioned
narration narrator onscreen printed read said say saying speak speaker speaking speech spoken state stated subtitle talk
talked talking text told voice word write writing written
"""
WORD = re.compile(r"\w+(?:'\w+)?")


def stem(word: str) -> str:
    """Enough to let a plural, a tense or a doer ("narrator") match its root."""
    root = re.sub(r"(?<=\w{3})(?:'s|ies|ied|ing|ed|es|(?<!s)s|e|y)$", "", word)
    root = re.sub(r"(?<=\w{5})(?:[eo]r|ion)$", "", root)
    return re.sub(r"([b-df-hj-np-tv-z])\1$", r"\1", root)


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("’", "'"))


STOP = frozenset(words(GRAMMAR))
FRAME = STOP | {word + ending for word in words(FRAMING + TELLING) for ending in ("", "s", "es")}


def stems(text: str) -> set[str]:
    """Of every word but those of grammar."""
    return {stem(word) for word in words(text) if word not in STOP}


LIGHT = stems("belong bring go goes keep locate make mean need put refer set situate use used want")
"""Verbs that a passage may answer without."""
CARRIERS = stems("banner card code credit heading headline label letter line logo message note number sign slide title")
"""What any text on screen may be called."""


def subject_words(text: str) -> list[str]:
    """The words of a question that are about the video, and not about asking."""
    return [word for word in words(text) if word.removesuffix("'s") not in FRAME]


def is_english(question: str) -> bool:
    """Other languages share a short word or two with English grammar, and none of its longer ones."""
    return any(len(word) > 2 and word in FRAME - {"was", "will", "her", "man", "video"} for word in words(question))


def trim(text: str) -> str:
    """From the first word about the video to the last: "the part where a dog barks ends" is "dog barks"."""
    kept = [found for found in WORD.finditer(text) if subject_words(found[0])]
    if not kept:
        return ""
    # A scene may well be of somebody who is talking or playing.
    doing = re.match(r"(?: is| are)? (?:talk|speak|play|watch|writ|read)ing\b", text[kept[-1].end() :])
    return text[kept[0].start() : kept[-1].end()] + (doing[0] if doing else "")


def overlap(wanted: Set[str], text: str) -> float:
    """The share of these stems that the text holds."""
    return len(wanted & stems(text)) / len(wanted) if wanted else 0.0
