"""Checking an answer that a generative model wrote against the words and the pictures that it cites."""

from collections.abc import Sequence

from videoevolve.core.answering.history import with_last_turn
from videoevolve.core.answering.intent import Intent
from videoevolve.core.answering.times import find_time
from videoevolve.core.answering.visual_qa import odds_of_yes
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.media import Frame
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Check
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.terms import exact_words, key_terms, share_held

CHECKED = 4
"""How many of the cited texts, and how many of the cited pictures, are checked."""


async def verify(
    services: Services, state: EpisodeState, intent: Intent, claim: str, cited: Sequence[Hit]
) -> list[Check]:
    """A check for each kind of evidence that is cited. One that passes is enough."""
    # "Why?" says nothing that evidence could bear on, until it stands beside the turn before it.
    question = state.question.text if intent.link.none > 0.5 else with_last_turn(state.question)
    if _spans_the_video(state, intent):
        # No one passage or picture holds a count, an order, an absence or a summary.
        has_basis = bool(cited) or (state.saw_outline and intent.form.content > 0.5)
        return [Check("cited_range" if has_basis else "uncited", {})]
    card = await services.policy.describe("retrieval")
    most_pictures = min(CHECKED, card.max_images or CHECKED) if card.sees_images else 0
    pictured = [hit for hit in cited if hit.type in ("keyframe", "frame") or hit.source == "description"]
    frames = await _frames(services, state, pictured[:most_pictures])
    # A description must not vouch for itself where its picture is checked. A Delta's tells of frames that are gone.
    worded = [
        hit
        for hit in cited
        if hit.source != "description" or hit.layer == "delta" or not (frames or hit.type == "keyframe")
    ]
    texts = [hit.text for hit in worded if hit.text][:CHECKED]
    checks = [await _check_words(services, question, intent, claim, texts)] if texts else []
    if frames:
        try:
            asked = f"Question: {question}\nProposed answer: {claim}\nDo the pictures support this answer?"
            checks.append(Check("cited_pictures", {"vision": await odds_of_yes(services.policy, frames, asked)}))
        except (BadReply, ContextOverflow):  # the pictures stay unchecked, which is no reason to lose the answer
            checks.append(Check("cited_pictures", {}))
    return checks or [Check("uncited", {})]


def _spans_the_video(state: EpisodeState, intent: Intent) -> bool:
    if state.question.history and intent.link.none < 0.5:
        return False
    is_summary = intent.form.content > 0.5 and not state.question.options and not find_time(state.question.text, 1)
    return is_summary or max(intent.form.times, intent.form.length, intent.absence, 1 - intent.order.none) > 0.5


async def _check_words(services: Services, question: str, intent: Intent, claim: str, texts: Sequence[str]) -> Check:
    models, whole = services.embedding, "\n".join(texts)
    relevance = max(await models.rerank(f"{question} {claim}", tuple(texts)))
    found = await models.entail(tuple(texts), (claim,) * len(texts))
    entailed, contradicted = max(each.entailed for each in found), min(each.contradicted for each in found)
    # The words that only repeat the question prove nothing.
    held = share_held(key_terms(claim) - key_terms(question) or key_terms(claim), whole)
    reply = exact_words(claim)[:1]
    if reply in (["yes"], ["no"]) and (judged := await models.judge(question, whole)):
        entailed, contradicted = judged.entailed, judged.contradicted
        if reply == ["no"]:
            entailed, contradicted = contradicted, entailed
        held = entailed
    scores = {"entailed": entailed, "contradicted": contradicted, "held": held, "relevance": max(min(relevance, 6), -6)}
    # The cited words may hold the answer's number or name as the answer to something else.
    if intent.form.fact > 0.5 and (short := await models.extract(question, whole)):
        scores["unanswered"] = max(-short.answerable, 0.0)
    return Check("cited_words", scores)


async def _frames(services: Services, state: EpisodeState, hits: Sequence[Hit]) -> list[Frame]:
    shown = [state.pictures[hit.id] for hit in hits if hit.id in state.pictures]
    stored = tuple(dict.fromkeys(hit.keyframe_id for hit in hits if hit.keyframe_id and hit.id not in state.pictures))
    return [*shown, *(await services.frames.keyframes(state.overview.version.video_id, stored) if stored else ())]
