import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.episodes import act, filmed_memory, playing
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.errors import TechnicalError
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.options import RetrievalOptions
from videoevolve.core.retrieval.strict import answer_strictly

AGENT = RetrievalOptions(policy="agent")
COLOUR = Question("Which colour comes first?", ("red", "blue"))
ANSWER = act("answer", answer="red", option="A", citations=[])


async def test_a_file_that_goes_during_an_episode_is_no_invalid_action(tmp_path):
    def lose_the_file_and_watch(_):
        (tmp_path / "colours.mp4").unlink(missing_ok=True)
        return act("view_video", start_sec=1, end_sec=2, frames=2)

    async with scripted_wiring(tmp_path / "home", engine=ScriptedEngine(lose_the_file_and_watch)) as wiring:
        version = await filmed_memory(wiring, tmp_path)
        with pytest.raises(TechnicalError, match="view_video lost the video"):
            await answer_strictly(wiring.services, version, COLOUR, AGENT)


async def test_without_its_file_only_a_users_question_or_a_memory_only_one_goes_on(tmp_path):
    async with scripted_wiring(tmp_path / "home", engine=playing(ANSWER)) as wiring:
        version = await filmed_memory(wiring, tmp_path)
        (tmp_path / "colours.mp4").unlink()
        with pytest.raises(TechnicalError, match="cannot be revisited"):
            await answer_strictly(wiring.services, version, COLOUR, AGENT)
        from_memory = Question(COLOUR.text, COLOUR.options, memory_only=True)
        assert (await answer_strictly(wiring.services, version, from_memory, AGENT)).valid
        assert (await answer_question(wiring.services, version, COLOUR, AGENT)).valid


async def test_a_bad_argument_is_still_the_policys_fault(tmp_path):
    engine = playing(act("view_video", start_sec=500, end_sec=600, frames=2), ANSWER)
    async with scripted_wiring(tmp_path / "home", engine=engine) as wiring:
        episode = await answer_strictly(wiring.services, await filmed_memory(wiring, tmp_path), COLOUR, AGENT)
    assert episode.valid and episode.answer.usage.invalid_actions == 1
