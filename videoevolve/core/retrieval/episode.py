"""Answering one question from one pinned memory version."""

from videoevolve.core.answering.decide import check_agent
from videoevolve.core.answering.guided import run_guided
from videoevolve.core.answering.options import UNCHECKED, AnsweringOptions
from videoevolve.core.answering.scope import missing_footage, narrowed_version
from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Decoding, Prompt, Reply
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import Final, Menu
from videoevolve.core.retrieval.agent import Agent
from videoevolve.core.retrieval.answers import Episode, Question
from videoevolve.core.retrieval.episode_state import EpisodeState, OnStep
from videoevolve.core.retrieval.options import RetrievalOptions

GREEDY = Decoding()


async def answer_question(
    services: Services,
    version_id: str,
    question: Question,
    options: RetrievalOptions,
    decoding: Decoding = GREEDY,
    on_step: OnStep | None = None,
    answering: AnsweringOptions = UNCHECKED,
) -> Episode:
    """Run the policy that the options name. A technical failure is raised, and never becomes an episode."""
    version_id = await narrowed_version(services.store, version_id, question)
    state = EpisodeState(services.tools, await services.tools.overview(version_id), question, options, on_step)
    if options.policy == "guided":
        return await run_guided(services, state, answering)
    if reason := await missing_footage(services, state):
        return state.close(Final(reason, abstained=True))

    async def speak(prompt: Prompt, _: Menu) -> Reply:
        return await services.policy.sample("retrieval", prompt)

    card = await services.policy.describe("retrieval")
    try:
        episode = await Agent(state, card, speak, decoding).run()
        return await check_agent(services, state, episode, answering)
    except ContextOverflow:
        if (await services.policy.describe("retrieval")).max_images == card.max_images:
            raise
    # The server's refusal has revealed its limit on pictures, and a new episode can plan for that.
    return await answer_question(services, version_id, question, options, decoding, on_step, answering)
