from contextlib import AsyncExitStack

import pytest

from tests.scripted.episodes import filmed_memory, written_memory
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.options import RetrievalOptions


@pytest.fixture
async def memory(tmp_path):
    """`await memory(...)` gives `ask(text, *options)`, which also checks the budgets and the citations.

    With `colours` the memory is of a video that shows each for ten seconds; else it has just the given records.
    """

    async def make(colours=None, engine=None, writer=None, embedding=None, **records):
        wiring = await stack.enter_async_context(
            scripted_wiring(tmp_path, engine=engine, writer=writer, embedding=embedding)
        )
        services = wiring.services
        version = await (filmed_memory(wiring, tmp_path, colours) if colours else written_memory(services, **records))

        async def ask(text, *options, memory_only=False, **limits):
            budgets = RetrievalOptions(**limits)
            answer = (await answer_question(services, version, Question(text, options, memory_only), budgets)).answer
            assert {each.id for each in answer.citations} <= {name for step in answer.steps for name in step.evidence}
            assert answer.policy == "guided" and not answer.usage.invalid_actions
            assert len(answer.steps) <= budgets.slots
            assert answer.usage.raw_frames <= (0 if memory_only else budgets.frames_per_question)
            return answer

        return ask

    async with AsyncExitStack() as stack:
        yield make
