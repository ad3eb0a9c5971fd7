"""Makes example episodes for the cold start. A teacher, which is code, takes the model's place in the agent loop."""

from collections.abc import Callable
from dataclasses import replace

from videoevolve.core.generation import Decoding, ModelCard, Prompt, Reply
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import MAX_CITATIONS, Action, Final, Menu
from videoevolve.core.retrieval.agent import Agent
from videoevolve.core.retrieval.answers import Answer, Episode, Question
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.options import RetrievalOptions

Teacher = Callable[[EpisodeState, Menu], Action]
"""Chooses an action from the menu. It should use only what the student would see: the question, steps and ledger."""


async def demonstrate(
    services: Services,
    version_id: str,
    question: Question,
    options: RetrievalOptions,
    card: ModelCard,
    teacher: Teacher,
) -> Episode:
    """The episode of a student model with this card, had it replied as the teacher chooses. No model is called."""
    overview = await services.tools.overview(version_id)
    state = EpisodeState(services.tools, overview, question, replace(options, policy="agent"), None)

    async def speak(_: Prompt, menu: Menu) -> Reply:
        return Reply(menu.render(teacher(state, menu)))

    return await Agent(state, card, speak, Decoding()).run()


def replaying(answer: Answer) -> Teacher:
    """A teacher that repeats the calls behind an answer, where the student has those tools, and then the answer."""
    calls = [step.call for step in answer.steps if step.call]

    def teacher(state: EpisodeState, menu: Menu) -> Action:
        while calls:
            if (call := calls.pop(0)).tool in menu.tools:
                return call
        ledger, texts = state.ledger, {citation.text for citation in answer.citations}
        seen = [name for citation in answer.citations if (name := ledger.name_of(citation.doc_id))]
        seen = seen or [name for name, hit in zip(ledger.ids, ledger.hits, strict=True) if hit.text in texts]
        return Final(answer.answer, answer.option, tuple(seen[: 2 if menu.terse else MAX_CITATIONS]), answer.abstained)

    return teacher
