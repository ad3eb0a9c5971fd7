"""Answering one question from one pinned memory version."""

from videoevolve.core.generation import Decoding, Prompt, Reply
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import Menu
from videoevolve.core.retrieval.agent import Agent
from videoevolve.core.retrieval.answers import Episode, Question
from videoevolve.core.retrieval.guided.plan import run_guided
from videoevolve.core.retrieval.inquiry import Inquiry, OnStep
from videoevolve.core.retrieval.options import RetrievalOptions

GREEDY = Decoding()


async def answer_question(
    services: Services,
    version_id: str,
    question: Question,
    options: RetrievalOptions,
    decoding: Decoding = GREEDY,
    on_step: OnStep | None = None,
) -> Episode:
    """Run the policy that the options name. A technical failure is raised, and never becomes an episode."""
    inquiry = Inquiry(services.tools, await services.tools.overview(version_id), question, options, on_step)
    if options.policy == "guided":
        return await run_guided(services, inquiry)

    async def speak(prompt: Prompt, _: Menu) -> Reply:
        return await services.policy.sample("retrieval", prompt)

    return await Agent(inquiry, await services.policy.describe("retrieval"), speak, decoding).run()
