from tests.scripted.engine import CARD, ScriptedEngine
from tests.scripted.episodes import written_memory
from tests.scripted.wiring import scripted_services
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.retrieval.teaching import demonstrate, replaying


async def test_a_guided_episode_becomes_valid_agent_decisions(tmp_path):
    question = Question("Which of these is shown?", ("a kettle boils over", "a dog catches a ball"))
    engine = ScriptedEngine()
    async with scripted_services(tmp_path, engine=engine) as services:
        version = await written_memory(services, events=[(4, 9, "A dog catches a ball"), (40, 50, "A door opens")])
        guided = (await answer_question(services, version, question, RetrievalOptions())).answer
        for options in (RetrievalOptions(), RetrievalOptions(terse=True)):
            episode = await demonstrate(services, version, question, options, CARD, replaying(guided))
            assert [decision.valid for decision in episode.decisions] == [True] * (len(guided.steps) + 1)
            assert (episode.answer.option, episode.answer.policy) == ("B", "agent")
            assert [each.text for each in episode.answer.citations] == ["A dog catches a ball"]
    assert not engine.prompts
