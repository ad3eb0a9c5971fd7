"""A comparison: what each side says, in its own words and with its own citations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest

from videoevolve.core.answering.library.asker import VideoAsker
from videoevolve.core.answering.library.routing import leads_by_words
from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.answering.structured import has_served_model, restate
from videoevolve.core.retrieval.answers import Answer, Question
from videoevolve.core.terms import STOP_WORDS, exact_words, key_terms, share_held

MOST_SIDES = 4
NOTHING = "nothing was found on this."
SUMMARY_QUESTION = "What is this video about?"
TEXT_SCHEMA = (
    '{"type":"object","properties":{"comparison":{"type":"string"}},"required":["comparison"],'
    '"additionalProperties":false}'
)


async def compare(
    asker: VideoAsker, videos: Sequence[LibraryVideo], named: Sequence[LibraryVideo], question: Question, topic: str
) -> Answer | None:
    """None where the library does not hold two sides, so that the question is answered as any other."""
    if len(named) > 1:
        sides = [await _side(asker, video, question, topic) for video in named[:MOST_SIDES]]
    elif not topic and 1 < len(videos) <= MOST_SIDES:
        sides = [await _side(asker, video, question, topic) for video in videos]
    else:
        sides = await _found_sides(asker, named or videos, topic or question.text)
    answered = [side for _, side in sides if not side.abstained]
    if len(answered) < 2 and len(named) < 2:
        return None
    lines = [f"{video.name}: {NOTHING if side.abstained else side.answer}" for video, side in sides]
    # The sides take turns, so that the first few citations hold them all.
    cited = list(filter(None, chain.from_iterable(zip_longest(*(side.citations for side in answered)))))
    confidence = min(side.confidence for side in answered) if len(answered) > 1 else 0.0
    answer = asker.answer("\n".join(lines), cited, confidence, abstained=len(answered) < 2)
    if left_out := [video.name for video in named[MOST_SIDES:]]:
        notice = f"At most {MOST_SIDES} videos are compared, so these were left out: {', '.join(left_out)}."
        answer = replace(answer, notices=(notice,))
    if answer.abstained or not has_served_model(asker.options, asker.answering):
        return answer
    restated = await restate(asker.services.policy, question.text, answer, TEXT_SCHEMA, is_prose=True)
    asker.charge(restated.usage)
    if not restated.problem:
        answer = replace(answer, answer=f"{restated.data['comparison']}\n{answer.answer}")
    return asker.finish(answer)


async def _side(asker: VideoAsker, video: LibraryVideo, question: Question, topic: str) -> tuple[LibraryVideo, Answer]:
    if topic:
        return video, await asker.quote(video, topic)
    return video, await asker.ask(video, Question(SUMMARY_QUESTION, memory_only=question.memory_only))


async def _found_sides(
    asker: VideoAsker, videos: Sequence[LibraryVideo], topic: str
) -> list[tuple[LibraryVideo, Answer]]:
    """Two things that different videos speak of, or else one thing as two videos speak of it."""
    if not (leads := await leads_by_words(asker, videos, topic)):
        return []
    first = leads[0]
    phrases = _phrases(topic)
    held = [phrase for phrase in phrases if share_held(key_terms(phrase), first.hit.text) == 1]
    # The phrases that the best passage lacks are the other thing.
    if held and (rest := " ".join(phrase for phrase in phrases if phrase not in held)):
        for other in await leads_by_words(asker, videos, rest):
            if share_held(key_terms(rest), other.hit.text) == 1:
                pairs = ((first.video, " ".join(held)), (other.video, rest))
                return [(video, await asker.quote(video, words)) for video, words in pairs]
        return []
    if len(leads) == 1:
        leads += await leads_by_words(asker, [video for video in videos if video != first.video], topic)
    sides = [(lead.video, await asker.quote(lead.video, topic)) for lead in leads[:MOST_SIDES]]
    return [(video, side) for video, side in sides if not side.abstained]


def _phrases(topic: str) -> list[str]:
    """The runs of words between stop words. In a language whose stop words are not known, each word is one."""
    words = exact_words(topic)
    runs = [" ".join(run) for is_stop, run in groupby(words, STOP_WORDS.__contains__) if not is_stop]
    return words if STOP_WORDS.isdisjoint(words) else runs
