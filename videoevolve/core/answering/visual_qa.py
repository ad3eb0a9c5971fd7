"""Answers from one picture, by the vision model: a description, a detail, or one of several options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from videoevolve.core.answering.candidates import Candidate, best_place, log_odds, softmax, trust
from videoevolve.core.answering.context import BRIEF_SECONDS, SAMPLE_REACH, Context, PicturedHit, Scope
from videoevolve.core.answering.matching import picture_strength, text_strength
from videoevolve.core.answering.scenes import SHARPNESS
from videoevolve.core.clock import timestamp
from videoevolve.core.generation import Message, Part, Prompt, Reply
from videoevolve.core.media import Frame, Span
from videoevolve.core.ports import Policy
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.rewards import LETTERS, lettered
from videoevolve.core.terms import key_terms, share_held

ANSWER_TOKENS = 32
USUAL_SURPRISE = 0.7
"""The surprise (minus the log-probability) that is assumed for an answer if the engine does not report it."""
CERTAIN, BARE_PICK = 0.99999, 0.9
"""A server with no log-probabilities seems certain of its pick. A chance above `CERTAIN` is replaced by `BARE_PICK`."""
FADE_SECONDS = 1.5
"""A stored picture counts e times less for each such distance from the time that a question names."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """The picture that a question is about."""

    picture: PicturedHit
    doubt: float
    """0 where the question names its time or it fits the question clearly, and more the worse it fits."""

    @property
    def cited(self) -> Hit:
        """The picture itself, without the caption that the memory has for its moment."""
        hit = self.picture.hit
        return hit if hit.source == "screen_text" else replace(hit, text="")


async def sighting(context: Context, scope: Scope, place: int = 0) -> Sighting | None:
    """The middle of a brief span, or else the picture that is `place`-th best for the question, counted from 0."""
    if scope.span and scope.lasts_at_most(BRIEF_SECONDS) and (scope.is_instant or context.intent.form.yes_no < 0.5):
        picture = await context.picture_at((scope.span.start + scope.span.end) / 2)
        return Sighting(picture, 0.0) if picture else None
    phrase = context.subject or scope.text
    hits = [hit for hit in await context.search(phrase, ["keyframe"]) if scope.holds(hit)]
    hit = hits[min(place, len(hits) - 1)] if hits else None
    if hit and (picture := await context.picture_of(hit)):
        return Sighting(picture, min(max(1 - picture_strength(phrase, hit.visual or 0.0), 0.0), 5.0))
    pictures = await context.stored(scope.span, 1) if scope.span else []
    return Sighting(pictures[0], 1.0) if pictures else None


async def chances_in(
    policy: Policy, frames: Sequence[Frame], request: str, replies: Sequence[str], prefill: str = ""
) -> list[float]:
    """The vision model's chance of giving each of these replies."""
    chances = [
        math.exp(each) for each in await policy.score("retrieval", _turn(frames, request), prefill, tuple(replies))
    ]
    if max(chances) > CERTAIN:
        return [BARE_PICK if each > CERTAIN else (1 - BARE_PICK) / (len(chances) - 1) for each in chances]
    return chances


async def odds_of_yes(policy: Policy, frames: Sequence[Frame], question: str) -> float:
    return log_odds((await chances_in(policy, frames, f"{question} Answer yes or no.", (" Yes", " No")))[0])


async def answer_from_picture(context: Context, scope: Scope) -> list[Candidate]:
    """Asks the vision model about one picture. Its own probability, and any second picture, verify the answer."""
    if not context.model_sees or not (seen := await sighting(context, scope)):
        return []
    frame = seen.picture.frame
    describes = context.intent.form.content > 0.5
    request = "Describe the picture in one short sentence." if describes else f"{scope.text} Give a very brief answer."
    reply = await _say(context, frame, request)
    words = " ".join(reply.text.split()).rstrip(".")
    if not words or (reply.cut_off and not describes):
        return []
    scores = {"doubt": seen.doubt, "not_visible": not_visible(context, scope)}
    if not describes:
        scores["surprise"] = min(-sum(reply.tokens.logprobs), 6.0) if reply.tokens else USUAL_SURPRISE
    if not describes and (other := await sighting(context, scope, 1)) and other.picture.frame.id != frame.id:
        again = await _say(context, other.picture.frame, request)
        scores["unconfirmed"] = 1 - share_held(key_terms(words), again.text)
    if describes and context.embedders.image:
        scores["likeness"] = min(
            picture_strength(words, float((await _likeness(context, [words], [frame]))[0, 0])), 4.0
        )
    text = f"{words[0].upper()}{words[1:]}{'…' * reply.cut_off} (seen at {timestamp(frame.time)})"
    return [Candidate("description" if describes else "picture_answer", text, [seen.cited], scores, words)]


async def option_from_picture(context: Context, scope: Scope) -> list[Candidate]:
    """Has the vision model choose among options that mean something only with the question, such as colours."""
    if not context.model_sees or not (seen := await sighting(context, scope)):
        return []
    options = context.question.options
    request = f"Question: {scope.text}\nChoices:\n{lettered(options)}\nAnswer with the letter."
    letters = tuple(f" {letter}" for letter in LETTERS[: len(options)])
    chances = await chances_in(context.services.policy, [seen.picture.frame], request, letters, "Answer:")
    scores = {"margin": log_odds(max(chances)), "doubt": seen.doubt, "not_visible": not_visible(context, scope)}
    return [Candidate("picture_option", "", [seen.cited], scores, option=best_place(chances))]


def not_visible(context: Context, scope: Scope) -> float:
    """From 0 to 1, how far a question seems to be about something other than what a picture shows."""
    medium = context.intent.medium
    return 1 - trust(medium.seen + medium.unstated * (scope.span is not None) / 3)


async def scene_at_time(context: Context, scope: Scope) -> list[Candidate]:
    """Among options that describe whole scenes, the one most like the pictures at a time, or else its records."""
    if not (span := scope.span):
        return []
    options, reach = context.question.options, context.widen(span, SAMPLE_REACH * scope.is_instant)
    cited: list[Hit]
    if context.embedders.image and (pictures := await context.stored(reach, 3)):
        weights = [math.exp(-_distance(each.frame.time, span) / FADE_SECONDS) for each in pictures]
        cosines = np.average(await _likeness(context, options, [each.frame for each in pictures]), 1, weights)
        strengths = [picture_strength(option, float(cosine)) for option, cosine in zip(options, cosines, strict=True)]
        cited = [Sighting(pictures[best_place(weights)], 0.0).cited]
    elif cited := [hit for hit in (await context.read(reach, ["event"]))[0] if scope.holds(hit)]:
        rows = await context.similarities(options, [hit.text for hit in cited])
        strengths = [
            max(text_strength(option, hit.text, float(cosine)) for hit, cosine in zip(cited, row, strict=True))
            for option, row in zip(options, rows, strict=True)
        ]
    else:
        return []
    sign = -1 if context.intent.absence > 0.5 else 1
    chances = softmax([sign * SHARPNESS * each for each in strengths])
    scores = {"margin": log_odds(max(chances)), "strength": min(max(strengths), 0.0)}
    return [Candidate("scene_at_time", "", cited, scores, option=best_place(chances))]


async def _say(context: Context, frame: Frame, request: str) -> Reply:
    policy = context.services.policy
    # A server gives its tokens only on the route for training, which needs flags that answering must not ask for.
    gives_tokens = not context.model_is_served and (await policy.describe("retrieval")).gives_tokens
    reply = await policy.sample(
        "retrieval", Prompt(_turn([frame], request), max_tokens=ANSWER_TOKENS, want_tokens=gives_tokens)
    )
    context.state.charge(reply)
    return reply


async def _likeness(context: Context, phrases: Sequence[str], frames: Sequence[Frame]) -> np.ndarray:
    """Cosines in the keyframes' space, with a row for each phrase."""
    pictures = await context.models.embed_images(context.embedders.image, tuple(frame.jpeg for frame in frames))
    return await context.models.embed_captions(context.embedders.image, tuple(phrases)) @ pictures.T


def _distance(time: float, span: Span) -> float:
    return max(span.start - time, time - span.end, 0.0)


def _turn(frames: Sequence[Frame], text: str) -> tuple[Message, ...]:
    return (Message("user", (*(Part(jpeg=frame.jpeg) for frame in frames), Part(text))),)
