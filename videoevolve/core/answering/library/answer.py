"""Answering a question that names no single video."""

from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.answering.candidates import LIKELY
from videoevolve.core.answering.history import cited_videos
from videoevolve.core.answering.intent import Intent
from videoevolve.core.answering.library.asker import VideoAsker
from videoevolve.core.answering.library.comparison import compare
from videoevolve.core.answering.library.listing import list_mentioning, list_showing
from videoevolve.core.answering.library.live_sources import at_wall_time
from videoevolve.core.answering.library.routing import Lead, best_of_each, leads_by_pictures, leads_by_words
from videoevolve.core.answering.library.videos import LibraryVideo, named_by_topic, named_in
from videoevolve.core.answering.times import find_time, quotation
from videoevolve.core.errors import Conflict
from videoevolve.core.retrieval.answers import Answer, Question
from videoevolve.core.terms import STOP_WORDS, key_terms

MOST_ASKED = 3
"""How many videos are asked, one after another, until an answer is sure enough."""
SURE_ENOUGH = 0.6
RIVAL_MARGIN = 2.0
"""A video whose lead is weaker than the best by more than this is not asked."""
UNLIKELY_PICTURE = 4.0
"""What a picture's lead loses against words where the question does not seem to be about one."""
CLEARLY = 0.7
"""The chance from which a question is taken to want a list or a comparison, and so no ordinary answer."""
NEAREST = 3
NO_TOPIC = "This could be asked of any video. Name one, or say what to look for."
NO_FOOTAGE = "No live source has footage of that time. If the question is about a file, name it."


async def answer_from_library(asker: VideoAsker, videos: Sequence[LibraryVideo], question: Question) -> Answer:
    if not videos:
        raise Conflict("no video is in memory yet; add one, or wait for its build")
    intent = await asker.services.embedding.interpret(question.text)
    if intent.reach.compare > CLEARLY and not question.options:
        named, topic = _sides_and_topic(videos, question, intent)
        if answer := await compare(asker, videos, named, question, topic):
            return answer
    named, text = _named_videos(videos, question, intent)
    if named:
        videos, question = named, replace(question, text=text)
        intent = await asker.services.embedding.interpret(question.text)
    elif intent.link.none < LIKELY and (earlier := cited_videos(question.history)):
        # A follow-up is about the video of the last answer, unless that has nothing on it.
        for video in (video for video in videos if video.id == earlier[0]):
            if not (answer := await asker.ask(video, question)).abstained or not intent.subject:
                return asker.finish(answer)
    untimed = question
    if len(videos) > 1 and (timed := await at_wall_time(asker.services, videos, question, intent)):
        if not timed.videos:
            return asker.answer(NO_FOOTAGE, [], 0.0, abstained=True)
        videos, untimed = timed.videos, replace(question, text=timed.rest)
        intent = await asker.services.embedding.interpret(untimed.text)
    if not question.options and (answer := await _as_list(asker, videos, untimed, intent)):
        return answer
    if len(videos) == 1:
        return asker.finish(await asker.ask(videos[0], question))
    return await _from_likeliest(asker, videos, question, intent)


def _sides_and_topic(
    videos: Sequence[LibraryVideo], question: Question, intent: Intent
) -> tuple[list[LibraryVideo], str]:
    """The videos that a comparison names, and what they are compared on. A topic may be some video's name too."""
    named, _ = named_in(question.text, videos, loosely=True)
    in_topic = named_by_topic(intent.topic, named)
    others = [video for video in named if video not in in_topic]
    if len(others) > 1 or (in_topic and len(named) == 1):
        named = others
    return named, "" if named_in(intent.topic, named, loosely=True)[0] else intent.topic


def _named_videos(videos: Sequence[LibraryVideo], question: Question, intent: Intent) -> tuple[list[LibraryVideo], str]:
    """The videos that a question names, and the words in which they are asked it.

    A name that is also the topic stays in the question. In a list, such a name singles out no video.
    """
    named, unnamed_text = named_in(question.text, videos)
    if not (in_topic := named_by_topic(quotation(question.text) or intent.topic, named)):
        return named, unnamed_text
    if intent.reach.said + intent.reach.shown > CLEARLY:
        return named_in(question.text, [video for video in named if video not in in_topic])
    return named, unnamed_text if intent.form.content + intent.form.length > LIKELY else question.text


async def _as_list(
    asker: VideoAsker, videos: Sequence[LibraryVideo], question: Question, intent: Intent
) -> Answer | None:
    """Also where the question is whether something is ever said or seen, which one video alone could not deny."""
    reach, medium, yes_or_no = intent.reach, intent.medium, intent.form.yes_no > LIKELY
    if reach.said + reach.shown > CLEARLY and (topic := quotation(question.text) or intent.topic or intent.subject):
        if topic in STOP_WORDS and not quotation(question.text):  # "Which videos mention it?"
            return asker.answer("Say what the videos are to be listed by.", [], 0.0, abstained=True)
        if reach.said >= reach.shown:
            return await list_mentioning(asker, videos, question, topic, False, lacking=intent.absence > CLEARLY)
        if intent.absence > CLEARLY:
            return asker.answer("Only the videos that do show something can be listed.", [], 0.0, abstained=True)
        return await list_showing(asker, videos, question, intent.subject or topic, False)
    if len(videos) > 1 and yes_or_no and intent.subject and intent.absence < LIKELY and not find_time(question.text, 1):
        if medium.said + medium.written > LIKELY:
            return await list_mentioning(asker, videos, question, intent.subject, yes_or_no)
        if medium.seen > LIKELY:
            return await list_showing(asker, videos, question, intent.subject, yes_or_no)
    return None


async def _from_likeliest(
    asker: VideoAsker, videos: Sequence[LibraryVideo], question: Question, intent: Intent
) -> Answer:
    leads = await _leads(asker, videos, question, intent)
    nearest = [lead.cited(number) for number, lead in enumerate(leads[:NEAREST], 1)]
    has_no_topic = intent.form.content + intent.form.length > LIKELY and not (intent.subject or question.options)
    if not leads or ((has_no_topic or intent.link.none < LIKELY) and leads[0].strength < RIVAL_MARGIN):
        return asker.answer(NO_TOPIC if leads else "Nothing in the library bears on this.", nearest, 0.0, True)
    candidates = [lead.video for lead in leads[:MOST_ASKED] if lead.strength >= leads[0].strength - RIVAL_MARGIN]
    # A question that stands alone may still go on with the video of the last answer.
    earlier = cited_videos(question.history)[:1]
    candidates += [video for video in videos if video.id in earlier and video not in candidates]
    best = await asker.ask(candidates[0], question)
    for video in candidates[1:]:
        if not best.abstained and best.confidence >= SURE_ENOUGH:
            break
        # Each video that is asked is one more chance of a wrong answer, so a rival's has to be a sure one.
        rival = await asker.ask(video, question)
        best = rival if not rival.abstained and rival.confidence >= SURE_ENOUGH else best
    if not best.abstained and (best.examined is not None or not best.citations):
        name = next(video.name for video in candidates if video.id == best.video_id)
        best = replace(best, answer=f"{best.answer}\n(This is of {name} alone.)")
    return asker.finish(best)


async def _leads(asker: VideoAsker, videos: Sequence[LibraryVideo], question: Question, intent: Intent) -> list[Lead]:
    """Pictures are searched too where the question may be about one, or the words give no lead."""
    leads = await leads_by_words(asker, videos, " ".join((question.text, *question.options)))
    may_be_seen = intent.medium.seen > LIKELY / 2
    if not may_be_seen and leads and leads[0].strength > -RIVAL_MARGIN:
        return leads
    # A subject of one word, such as "animal", leaves out what tells one video from another.
    phrases = [intent.subject if len(key_terms(intent.subject)) > 1 else question.text]
    handicap = 0.0 if may_be_seen else UNLIKELY_PICTURE
    for phrase in [*phrases, *question.options[:MOST_ASKED]]:
        found = await leads_by_pictures(asker, videos, phrase)
        leads += [replace(lead, strength=lead.strength - handicap) for lead in found]
    return best_of_each(leads)
