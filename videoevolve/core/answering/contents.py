"""Answers to questions with no topic: what is said or written at some time, and what the whole video is about."""

from dataclasses import replace

from videoevolve.core.answering.candidates import Candidate, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.ranking import named_speakers, retrieve
from videoevolve.core.clock import timestamp
from videoevolve.core.media import Cue
from videoevolve.core.memory.passages import dialogue, sole_speaker
from videoevolve.core.retrieval.evidence import MAX_DOC_IDS, Hit, ToolCall
from videoevolve.core.summary.notes import video_notes
from videoevolve.core.terms import STOP_WORDS, exact_words

INSTANT_REACH = 3.0
"""Seconds on each side of a named instant whose sentences are quoted."""
QUOTED_SECONDS = 45.0
"""A longer span is summarised rather than quoted."""
SUMMARY_POINTS = 16
SPEAKER_SENTENCES = 6
ECHO_WORDS = 4
"""The fewest words that a question needs for `_echo`. A shorter one shares its words with a sentence by chance."""


async def quote_time(context: Context, scope: Scope) -> list[Candidate]:
    if not scope.span or scope.span.end - scope.span.start > QUOTED_SECONDS:
        return []
    medium, hits = context.intent.medium, await retrieve(context, scope)
    reach = context.widen(scope.span, INSTANT_REACH * scope.is_instant)
    candidates = []
    said: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: hit.start):
        if inside := tuple(each for each in hit.sentences if each.start <= reach.end and each.end >= reach.start):
            narrowed = replace(hit, start=inside[0].start, end=inside[-1].end, sentences=inside)
            said.append(replace(narrowed, text=dialogue(inside), speaker=sole_speaker(inside)))
    written = [hit for hit in hits if hit.source == "screen_text"]
    # Where there are pictures, "What happens then?" is first of all about them.
    unstated = medium.unstated / 3 if context.has("keyframe") else medium.unstated + medium.seen
    for cited, chance in ((said, medium.said + unstated), (written, medium.written)):
        if cited:
            text = " ".join(f"“{' '.join(hit.text.split())}”" for hit in cited)
            candidates.append(Candidate("quotation", text, cited, trust=trust(chance)))
    return candidates


async def summarise(context: Context, scope: Scope) -> list[Candidate]:
    """The key points of the video's notes, each of which was checked against its passage when it was written."""
    span = scope.span
    if span and span.end - span.start <= QUOTED_SECONDS:
        return []
    if spoken := await _words_of_speaker(context, scope):
        text = " ".join(f"{hit.speaker}: “{hit.text}”" for hit in spoken)
        return [Candidate("quotation", text, spoken)]
    if echo := await _echo(context, scope):
        return [Candidate("echo", f"“{echo.text}”", [echo])]
    notes = await video_notes(context.services, context.state.overview.version)
    points = [point for chapter in notes.chapters for point in chapter.points]
    points = [point for point in points if not span or (point.start < span.end and point.end > span.start)]
    if not points:
        return []
    count = min(len(points), SUMMARY_POINTS)
    chosen = [points[place * len(points) // count] for place in range(count)]
    names = list(dict.fromkeys(name for point in chosen for name in point.document_ids[:1]))
    cited: list[Hit] = []
    for first in range(0, len(names), MAX_DOC_IDS):
        cited += (await context.call(ToolCall("read_document", doc_ids=tuple(names[first : first + MAX_DOC_IDS])))).hits
    cited = [replace(hit, text=dialogue(hit.sentences) or hit.text.partition("\n")[0]) for hit in cited]
    lines = [f"{timestamp(point.start)} {point.text}" for point in chosen]
    scores = {"described": sum(point.source == "description" for point in chosen) / len(chosen)}
    return [Candidate("summary", "\n".join([*lines, *notes.notices]), cited, scores, examined=context.state.remembered)]


async def _words_of_speaker(context: Context, scope: Scope) -> list[Hit]:
    """The longest sentences of the speakers whom the question names, in order of time."""
    hits = await retrieve(context, scope)
    named = named_speakers(scope.text, hits)
    said = {sentence: hit for hit in hits for sentence in hit.sentences if sentence.speaker in named}
    longest = sorted(said, key=lambda sentence: -len(sentence.text))[:SPEAKER_SENTENCES]
    return [_narrowed(said[sentence], sentence) for sentence in sorted(longest, key=lambda sentence: sentence.start)]


def _narrowed(hit: Hit, sentence: Cue) -> Hit:
    return replace(hit, start=sentence.start, end=sentence.end, text=sentence.text, speaker=sentence.speaker)


async def _echo(context: Context, scope: Scope) -> Hit | None:
    """A sentence that has nearly all of the question's words, small ones too, as a direct reply to it would."""
    asked = set(exact_words(scope.text))
    if len(asked) < ECHO_WORDS or asked <= STOP_WORDS:
        return None
    for hit in await retrieve(context, scope):
        for sentence in hit.sentences:
            missing = asked.difference(exact_words(sentence.text))
            if len(missing) == 1 and missing <= STOP_WORDS:  # all but the question word
                return _narrowed(hit, sentence)
    return None


async def length(context: Context, scope: Scope) -> list[Candidate]:
    lasts = timestamp(context.duration - context.start)
    return [] if scope.span else [Candidate("quotation", f"The video lasts {lasts}.", [], short=lasts)]
