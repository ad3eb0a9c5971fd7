from contextlib import AsyncExitStack

import pytest

from tests.scripted.episodes import filmed_memory, written_memory
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.options import RetrievalOptions


@pytest.fixture
async def memory(tmp_path):
    """`await memory(...)` gives `ask(text, *options, meaning=intent(...))`, which also checks budgets and citations.

    With `colours` the memory is of a video that shows each for ten seconds; else it has just the given records.
    `ask.models` are the scripted reading models.
    """

    async def make(colours=None, engine=None, **records):
        wiring = await stack.enter_async_context(scripted_wiring(tmp_path / "home", engine=engine))
        services = wiring.services
        version = await (filmed_memory(wiring, tmp_path, colours) if colours else written_memory(services, **records))

        async def ask(text, *options, meaning=None, short=None, answering=None, memory_only=False, **limits):
            if meaning:
                services.embedding.intents[text] = meaning
            if short:
                services.embedding.short_answers[text] = short
            budgets, question = RetrievalOptions(**limits), Question(text, options, memory_only)
            episode = await answer_question(
                services, version, question, budgets, answering=answering or AnsweringOptions()
            )
            answer = episode.answer
            assert {each.id for each in answer.citations} <= {name for step in answer.steps for name in step.evidence}
            assert not answer.usage.invalid_actions and len(answer.steps) <= budgets.slots
            assert answer.usage.raw_frames <= (0 if memory_only else budgets.frames_per_question)
            assert 0 <= answer.confidence <= 1
            return answer

        ask.models = services.embedding
        return ask

    async with AsyncExitStack() as stack:
        yield make
