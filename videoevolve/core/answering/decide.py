"""The last step of both policies: a confidence for the answer, and an abstention where that is too low."""

from dataclasses import replace

from videoevolve.core.answering.calibration import Calibration
from videoevolve.core.answering.intent import Intent
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.answering.verify import verify
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Check, Episode
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.ledger import share_covered
from videoevolve.core.rewards import LETTERS

WITHHELD = "Nothing that was found answers this surely enough."
UNCHECKED_CONFIDENCE = 0.5
NEAREST = 3


def decide(episode: Episode, check: Check, calibration: Calibration, options: AnsweringOptions) -> Episode:
    """Gives the answer its confidence, and withholds it if that is too low.

    An answer that is withheld keeps its first citations, as the nearest moments.
    """
    confidence = round(calibration.confidence(check), 3)
    answer = replace(episode.answer, confidence=confidence, calibrated=calibration.is_fitted(check), check=check)
    if confidence < options.min_confidence:
        answer = replace(answer, answer=WITHHELD, option=None, abstained=True, citations=answer.citations[:NEAREST])
    return replace(episode, answer=answer)


async def check_agent(services: Services, state: EpisodeState, episode: Episode, options: AnsweringOptions) -> Episode:
    """Verifies the agent's answer against what it cites, and decides on it."""
    answer = episode.answer
    if answer.abstained:
        return episode
    if not options.verify_agent:
        return replace(episode, answer=replace(answer, confidence=UNCHECKED_CONFIDENCE))
    claim = state.question.options[LETTERS.index(answer.option)] if answer.option else answer.answer
    hits = dict(zip(state.ledger.ids, state.ledger.hits, strict=True))
    intent = await services.embedding.interpret(state.question.text)
    checks = await verify(services, state, intent, claim, [hits[citation.id] for citation in answer.citations])
    calibration = await Calibration.of(services, state, options)
    answer = replace(answer, examined=_examined(state, intent), usage=state.usage)
    return decide(replace(episode, answer=answer), max(checks, key=calibration.confidence), calibration, options)


def _examined(state: EpisodeState, intent: Intent) -> float | None:
    """The share of the video that the agent was shown, where the question is about all of it."""
    if intent.form.content * intent.order.none > 0.5 and not state.question.options and state.saw_outline:
        return round(state.remembered, 3)
    if max(intent.form.times, intent.absence, intent.order.first, intent.order.last) < 0.5:
        return None
    shown = ((hit.start, hit.end) for hit in state.ledger.hits)
    return round(share_covered(shown, state.overview.root.duration, state.overview.root.start), 3)
