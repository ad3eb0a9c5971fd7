"""Which videos mention something, or show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inflection import pluralize, singularize

from videoevolve.core.answering.candidates import sigmoid
from videoevolve.core.answering.exact_words import LONGEST_TERM, without_edge_stop_words
from videoevolve.core.answering.library.asker import VideoAsker
from videoevolve.core.answering.library.routing import Lead, count_of, leads_by_pictures, leads_by_words
from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.answering.times import quotation
from videoevolve.core.clock import timestamp
from videoevolve.core.retrieval.answers import Answer, Citation, Question
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.core.terms import exact_words

MOST_LISTED = 100
ON_TOPIC = 2.0
"""The strength from which a passage is on a topic whose very words it does not have."""
TOPIC_SEARCHES = 4
"""A few videos can fill a search's hits, so it is repeated without those that it found, at most this often."""
MOST_LOOKED_AT = 8
"""How many videos, the likeliest first, have their pictures checked."""
SCAN_CONFIDENCE, NO_MENTION_CONFIDENCE = 0.95, 0.8


@dataclass(frozen=True, slots=True)
class Listed:
    """A video that belongs on the list, by the evidence of `citation`."""

    citation: Citation
    confidence: float
    mentions: int = 0


async def list_mentioning(
    asker: VideoAsker,
    videos: Sequence[LibraryVideo],
    question: Question,
    topic: str,
    yes_or_no: bool,
    lacking: bool = False,
) -> Answer:
    """The videos that mention a topic, or with `lacking` all the others.

    Every word of every video is scanned. A topic, unlike a name or a quotation, may also be put in other words.
    """
    quoted = quotation(question.text)
    words = quoted or without_edge_stop_words(topic) or topic
    phrases = (words,) if quoted else tuple(dict.fromkeys((words, singularize(words), pluralize(words))))
    versions = tuple(video.version_id for video in videos)
    found = await asker.services.tools.mentions(versions, phrases, MOST_LISTED + 1, 1)
    asker.note_search(ToolCall("find_text", query=words), f"Scanned {count_of(len(videos), 'video')} for “{words}”")
    by_id = {video.id: video for video in videos}
    listed = [
        Listed(Lead(by_id[each.video_id], each.hits[0], 0.0).cited(number), SCAN_CONFIDENCE, each.total)
        for number, each in enumerate(found[:MOST_LISTED], 1)
    ]
    is_whole = len(found) <= MOST_LISTED
    is_topic = not quoted and len(words.split()) > LONGEST_TERM
    if is_whole and (is_topic or not (quoted or listed)):
        listed, is_whole = await _on_topic(asker, videos, topic, listed)
    if is_topic and not listed:  # no scan can show that a topic is not put in some other way
        return asker.answer(f"No video was found that is surely on “{topic}”.", [], 0.0, abstained=True)
    notices = [] if is_whole else ["More videos may mention it; ask of fewer at a time."]
    is_heard = any(each.citation.type == "transcript" for each in listed)
    if not (is_heard or await asker.services.tools.search(versions, words, 1, ("transcript",))):
        notices.append("None of these memories has a searchable transcript, so only text on screen was scanned.")
    if notices and (lacking or not listed):
        answer = asker.answer(f"It could not be told which videos mention “{words}”.", [], 0.0, abstained=True)
    elif lacking:
        answer = _the_rest(asker, videos, listed, words)
    else:
        answer = _listing(asker, listed, "mention", words, yes_or_no, NO_MENTION_CONFIDENCE)
    return replace(answer, notices=tuple(notices))


async def list_showing(
    asker: VideoAsker, videos: Sequence[LibraryVideo], question: Question, thing: str, yes_or_no: bool
) -> Answer:
    """The videos whose pictures fit best are each asked whether they show it."""
    listed: list[Listed] = []
    unsure: list[str] = []
    denials: list[float] = []
    left = list(videos)
    while leads := await leads_by_pictures(asker, left, thing):
        if not (room := MOST_LOOKED_AT - (len(videos) - len(left))):
            break
        for lead in leads[:room]:
            left.remove(lead.video)
            answer = await asker.ask(lead.video, Question(f"Can you see {thing}?", memory_only=question.memory_only))
            reply = [] if answer.abstained else exact_words(answer.answer)[:1]
            if reply == ["yes"] and answer.citations:
                listed.append(Listed(answer.citations[0], answer.confidence))
            elif reply == ["no"]:
                denials.append(answer.confidence)
            else:
                unsure.append(lead.video.name)
    notices = [f"It could not be told whether {name} shows it." for name in unsure]
    if leads:
        notices.append(f"Only the {MOST_LOOKED_AT} videos whose pictures fit best were looked at.")
    if not listed and (notices or not denials):
        answer = asker.answer(f"No video was found that surely shows {thing}.", [], 0.0, abstained=True)
    else:
        answer = _listing(asker, listed, "show", thing, yes_or_no, min(denials, default=0.0))
    return replace(answer, notices=tuple(notices))


async def _on_topic(
    asker: VideoAsker, videos: Sequence[LibraryVideo], topic: str, known: Sequence[Listed]
) -> tuple[list[Listed], bool]:
    """The known videos and those with a passage on the topic; and whether the last search found no more."""
    listed = list(known)
    for _ in range(TOPIC_SEARCHES):
        found = {each.citation.video_id for each in listed}
        leads = await leads_by_words(asker, [video for video in videos if video.id not in found], topic)
        if not (fitting := [lead for lead in leads if lead.strength >= ON_TOPIC and lead.hit.source != "description"]):
            return listed, True
        for lead in fitting:
            listed.append(Listed(lead.cited(len(listed) + 1), min(sigmoid(lead.strength / 2), SCAN_CONFIDENCE)))
    return listed, False


def _the_rest(asker: VideoAsker, videos: Sequence[LibraryVideo], listed: Sequence[Listed], words: str) -> Answer:
    """The videos that are not `listed`. An absence has nothing to cite."""
    mentioning = {each.citation.video_id for each in listed}
    if not (names := [video.name for video in videos if video.id not in mentioning]):
        cited = [each.citation for each in listed]
        return asker.answer(f"Every video mentions “{words}”.", cited, min(each.confidence for each in listed))
    lines = [f"{count_of(len(names), 'video')} {'does' if len(names) == 1 else 'do'} not mention “{words}”:"]
    more = [f"and {len(names) - MOST_LISTED} more"] if len(names) > MOST_LISTED else []
    return asker.answer("\n".join([*lines, *names[:MOST_LISTED], *more]), [], NO_MENTION_CONFIDENCE)


def _listing(
    asker: VideoAsker, listed: Sequence[Listed], verb: str, what: str, yes_or_no: bool, confidence_of_none: float
) -> Answer:
    if not listed:
        return asker.answer(f"{'No. ' * yes_or_no}No video {verb}s “{what}”.", [], confidence_of_none)
    lines = [f"{'Yes. ' * yes_or_no}{count_of(len(listed), 'video')} {verb}{'s' * (len(listed) == 1)} “{what}”:"]
    for each in listed:
        often = f"{each.mentions} times, first " if each.mentions > 1 else ""
        lines.append(f"{each.citation.video_name}: {often}at {timestamp(each.citation.start)}")
    return asker.answer("\n".join(lines), [each.citation for each in listed], min(each.confidence for each in listed))
