"""`--baseline uniform`: the retrieval model with no memory and no tools, on evenly spaced frames."""

import time

from videoevolve.core.clock import timestamp
from videoevolve.core.errors import UnreadableMedia
from videoevolve.core.generation import Message, Part, Prompt
from videoevolve.core.media import Media, Span, Transcript
from videoevolve.core.ports import Frames, Policy
from videoevolve.core.retrieval.answers import Question, Usage
from videoevolve.core.rewards import LETTERS, lettered
from videoevolve.evaluation.journal import Trace

FRAMES = 32
ANSWER_TOKENS = 64


async def uniform_view(frames: Frames, media: Media, subtitles: Transcript | None, long_edge: int) -> tuple[Part, ...]:
    """The prompt's pictures: `FRAMES` evenly spaced frames, each after its time and its subtitles.

    As in Video-MME's own protocol, only the cues that are on screen with a frame are included.
    """
    times = tuple((index + 0.5) * media.duration / FRAMES for index in range(FRAMES))
    shown = await frames.frames_at(media.id, times, Span(0.0, media.duration), long_edge)
    if not shown:
        raise UnreadableMedia("the video has no pictures to show the baseline")
    parts = []
    for frame in shown:
        said = [cue.text for cue in (subtitles.cues if subtitles else ()) if cue.start <= frame.time < cue.end]
        parts += [Part(" ".join((f"\n{timestamp(frame.time)}", *said))), Part(jpeg=frame.jpeg)]
    return tuple(parts)


async def answer_from_view(policy: Policy, view: tuple[Part, ...], question: Question) -> Trace:
    """The model's answer from those frames. They come first in the prompt, so that their prefix is cached.

    With options, the likeliest letter is taken, so a small model loses nothing by formatting its reply badly.
    """
    started = time.monotonic()
    frames_shown = sum(bool(part.jpeg) for part in view)
    if not question.options:
        asked = Part(f"\nQuestion: {question.text}\nAnswer in a few words.")
        reply = await policy.sample("retrieval", Prompt((Message("user", (*view, asked)),), max_tokens=ANSWER_TOKENS))
        return Trace(answer=reply.text, usage=Usage(raw_frames=frames_shown, seconds=time.monotonic() - started))
    letters = LETTERS[: len(question.options)]
    asked = Part(f"\nQuestion: {question.text}\n{lettered(question.options)}\nAnswer with the letter of one option.")
    scores = await policy.score(
        "retrieval", (Message("user", (*view, asked)),), "Answer:", tuple(f" {letter}" for letter in letters)
    )
    usage = Usage(raw_frames=frames_shown, seconds=time.monotonic() - started)
    return Trace(option=letters[scores.index(max(scores))], usage=usage)
