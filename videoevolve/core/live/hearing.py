"""The speech track of a live source: a few seconds at a time, without cutting a phrase in two."""

from contextlib import aclosing
from dataclasses import dataclass, replace

from videoevolve.core.errors import BadReply
from videoevolve.core.media import SAMPLE_RATE, Gap, Sound, Span, Transcript
from videoevolve.core.memory.records import Recipe
from videoevolve.core.ports import Services

NEW_SECONDS = 6.0
"""The least new sound that is worth a call, since the recogniser takes almost as long for 1 second as for 30."""
EDGE_SECONDS = 1.0
"""A phrase that ends this near the end of the sound may go on, so it is recognised again with what follows."""
LONGEST_WAIT = 12.0
"""A phrase that began this long before the end of the sound is taken as it is."""


@dataclass(frozen=True, slots=True)
class HeardSpeech:
    transcript: Transcript
    until: float
    """The time from which the next call goes on."""


async def hear(services: Services, video_id: str, recipe: Recipe, span: Span, *, is_last: bool) -> HeardSpeech:
    """Recognise the speech in a span. With `is_last` no sound follows it, so nothing is held back."""
    sound = await _sound(services, video_id, span, recipe.language)
    if not sound.pcm.strip(b"\0"):
        return HeardSpeech(Transcript(), span.end)
    try:
        heard = await services.writer.transcribe(video_id, sound, recipe.language, recipe.terms)
    except BadReply as error:
        return HeardSpeech(Transcript(gaps=(Gap(span.start, span.end, str(error)),)), span.end)
    if is_last:
        return HeardSpeech(heard, span.end)
    cues, until = heard.cues, span.end - EDGE_SECONDS
    if cues and cues[-1].end > until and span.end - cues[-1].start < LONGEST_WAIT:
        # Word times are rough, so the phrase is taken up again a little before its first word.
        cues, until = cues[:-1], cues[-1].start - EDGE_SECONDS / 2
    until = min(span.end, max(span.start, until, *(cue.end for cue in cues)))
    gaps = tuple(replace(gap, end=min(gap.end, until)) for gap in heard.gaps if gap.start < until)
    return HeardSpeech(replace(heard, cues=cues, gaps=gaps), until)


async def _sound(services: Services, video_id: str, span: Span, language: str) -> Sound:
    """A span's sound as one stretch, with silence where the source had none."""
    pcm = bytearray(2 * round((span.end - span.start) * SAMPLE_RATE))
    async with aclosing(services.frames.sound(video_id, span.start, language)) as sounds:  # type: ignore[type-var]
        async for sound in sounds:
            first = max(0, 2 * round((sound.start - span.start) * SAMPLE_RATE))
            inside = sound.pcm[: max(0, len(pcm) - first)]
            pcm[first : first + len(inside)] = inside
            if sound.end >= span.end:
                break
    return Sound(span.start, span.end, bytes(pcm))
