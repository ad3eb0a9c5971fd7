"""The guided policy: every method that the question may call for proposes answers, and the surest one is given."""

from dataclasses import replace

from videoevolve.core.answering.calibration import Calibration
from videoevolve.core.answering.candidates import LIKELY, Candidate, best_place
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.decide import decide
from videoevolve.core.answering.follow_ups import conversation_scopes, in_conversation, needs_a_turn_before
from videoevolve.core.answering.intent import Form, Intent, Medium, Order
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.answering.plan import attempts
from videoevolve.core.answering.scope import no_such_time, scopes
from videoevolve.core.answering.text_qa import passage_on_topic
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import Final
from videoevolve.core.retrieval.answers import Check, Episode
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.ledger import citation_of
from videoevolve.core.rewards import LETTERS
from videoevolve.core.terms import exact_words

LEAST_TRUST = 0.3
"""A method that is trusted less than this is not run."""
SURE = 0.85
"""Once an answer is this sure, no further method is run."""
SAME_ANSWER = 0.8
"""The cosine from which a short answer and an option are taken to mean the same."""
NEAREST = 3


async def run_guided(services: Services, state: EpisodeState, options: AnsweringOptions) -> Episode:
    """Runs the methods that suit the question, the most trusted first, and gives the surest answer or abstains."""
    sees = (await services.policy.describe("retrieval")).sees_images
    question = state.question
    intent = await services.embedding.interpret(question.text)
    intent = in_conversation(intent) if question.history else intent
    if not question.history and needs_a_turn_before(intent, question.text):
        return state.close(Final("This seems to go on from an earlier question, and none was given.", abstained=True))
    context = Context(services, state, intent, sees, options.reader == "model")
    calibration = await Calibration.of(services, state, options)
    if not (readings := await (conversation_scopes if question.history else scopes)(context)):
        return state.close(Final(no_such_time(context), abstained=True))

    planned = [(attempt, scope) for scope in readings for attempt in attempts(context, scope)]
    planned.sort(key=lambda pair: (pair[0].last_resort, -round(pair[0].trust * pair[1].trust, 1)))
    best, confidence = None, 0.0
    for attempt, scope in planned:
        most = attempt.trust * scope.trust
        if most < max(LEAST_TRUST, confidence) or confidence >= (LIKELY if attempt.last_resort else SURE):
            continue
        try:
            proposals = await attempt.method(context, scope)
        except (BadReply, ContextOverflow):  # the model cannot take this request, or did not keep to its form
            continue
        for proposed in proposals:
            candidate = replace(proposed, trust=proposed.trust * most)
            chance = calibration.confidence(_check_of(candidate))
            if chance > confidence and (fitted := await _as_option(context, candidate)):
                best, confidence = fitted, chance
    if best is None:
        nearest = [name for name, hit in zip(state.ledger.ids, state.ledger.hits, strict=True) if hit.text]
        episode = state.close(Final(citations=tuple(nearest[:NEAREST]), abstained=True))
    else:
        episode = decide(_episode(state, best), _check_of(best), calibration, options)
    if episode.answer.abstained and (reason := _reason_to_abstain(context, readings)):
        return replace(episode, answer=replace(episode.answer, answer=reason))
    return episode


def _reason_to_abstain(context: Context, readings: list[Scope]) -> str:
    """A cause that the user can act on, where there is one."""
    version, link = context.state.overview.version, context.intent.link
    if version.draft and any(scope.span and scope.span.end > version.coverage * context.duration for scope in readings):
        return "That part has not been read yet. Ask again when the memory is finished."
    if context.question.history and link.next + link.previous > LIKELY and not any(scope.trust for scope in readings):
        return "The video has nothing beyond the last answer, or there is no last answer to go on from."
    return ""


async def quote_topic(services: Services, state: EpisodeState, options: AnsweringOptions) -> Episode:
    """Quotes the passage that fits the state's question best, which here is only a topic."""
    topic = state.question.text
    intent = Intent(Form(explanation=1.0), Medium(unstated=1.0), Order(none=1.0), subject=topic)
    context = Context(services, state, intent, model_sees=False, model_is_served=False)
    for candidate in await passage_on_topic(context, Scope(topic)):
        calibration = await Calibration.of(services, state, options)
        return decide(_episode(state, candidate), _check_of(candidate), calibration, options)
    return state.close(Final(abstained=True))


async def _as_option(context: Context, candidate: Candidate) -> Candidate | None:
    """The candidate as a choice among the question's options, if it has any. None if its answer is none of them."""
    options = context.question.options
    if not options or candidate.option is not None:
        return candidate
    if not candidate.short:
        return None
    same = [at for at, option in enumerate(options) if _states(option, candidate.short)]
    if len(same) == 1:
        return replace(candidate, text="", option=same[0])
    likeness = (await context.similarities([candidate.short], options))[0].tolist()
    closest = best_place(likeness)
    # Numbers have similar vectors, so one written in digits must be the very same.
    is_same = likeness[closest] >= SAME_ANSWER and not any(map(str.isdigit, options[closest]))
    return replace(candidate, text="", option=closest) if is_same else None


def _states(option: str, short: str) -> bool:
    """Whether an option is this answer, alone, before a comma, or as a number before a word. `0:30` is `00:30`."""
    stated, wanted = ([word.lstrip("0") for word in exact_words(text)] for text in (option.partition(", ")[0], short))
    return stated == wanted or (short.isdigit() and stated[:1] == wanted and stated[1].isalpha())


def _check_of(candidate: Candidate) -> Check:
    return Check(
        candidate.method, {name: round(value, 3) for name, value in candidate.scores.items()}, round(candidate.trust, 3)
    )


def _own_words(hit: Hit) -> Hit:
    """The hit without borrowed text.

    A search lists a keyframe with the words of a nearby record, which are no evidence.
    """
    is_found_picture = hit.type == "keyframe" and hit.visual is not None
    return replace(hit, text="", source="description") if is_found_picture else hit


def _episode(state: EpisodeState, candidate: Candidate) -> Episode:
    option = None if candidate.option is None else LETTERS[candidate.option]
    episode = state.close(Final(candidate.text, option), candidate.examined)
    cited = [_own_words(hit) for hit in dict.fromkeys(candidate.evidence)]
    citations = tuple(citation_of(name, hit) for hit in cited if (name := state.ledger.name_of(hit.id)))
    return replace(episode, answer=replace(episode.answer, citations=citations))
