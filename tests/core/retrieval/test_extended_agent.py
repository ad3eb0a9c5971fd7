from dataclasses import replace

import pytest

from tests.core.retrieval.test_agent import AGENT, ANSWER, QUESTION, offered, pictures
from tests.scripted.engine import text_of
from tests.scripted.episodes import act, filmed_memory, playing
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.settings import load_settings

EXTENDED = replace(AGENT, extended_tools=True)
SEARCH = act("search_nodes", query="red zebra")


@pytest.fixture
def prompts(tmp_path):
    async def run(options, *replies):
        engine = playing(*replies, ANSWER)
        async with scripted_wiring(tmp_path, engine=engine) as wiring:
            episode = await answer_question(wiring.services, await filmed_memory(wiring, tmp_path), QUESTION, options)
        assert episode.answer.usage.tool_calls == len(replies) and episode.answer.citations
        return engine.prompts

    return run


async def test_the_extended_agent_gets_more_tools_scores_and_absent_words(prompts):
    seen = await prompts(EXTENDED, SEARCH, act("get_contact_sheet"), act("list_shots"), act("find_text", query="a"))
    found = text_of(seen[1].messages[-1:])
    assert "meaning 0." in found and 'Nowhere in the memory\'s text: "zebra"' in found
    assert [pictures(prompt) for prompt in seen] == [0, 0, 1, 1, 1]


async def test_a_listed_shot_is_told_whole_and_is_evidence_of_one_instant(tmp_path):
    engine = playing(act("list_shots", start_sec=0, end_sec=4), ANSWER)
    async with scripted_wiring(tmp_path, engine=engine) as wiring:
        episode = await answer_question(wiring.services, await filmed_memory(wiring, tmp_path), QUESTION, EXTENDED)
    assert "ev_1 keyframe 0-4s" in text_of(engine.prompts[1].messages[-1:])
    assert [(cited.start, cited.end) for cited in episode.answer.citations] == [(2, 2)]


async def test_the_papers_agent_gets_none_of_that(prompts):
    seen = await prompts(AGENT, SEARCH)
    assert len(offered(seen[0])) == 7 + 1
    found = text_of(seen[1].messages[-1:])
    assert "meaning 0." not in found and "Nowhere" not in found


@pytest.mark.parametrize(("profile", "extended"), [("endpoint", True), ("paper", False)])
def test_only_the_paper_profile_keeps_to_the_seven_tools(profile, extended):
    settings = load_settings(profile=profile, model="any", model_url="http://127.0.0.1:9/v1")
    assert settings.retrieval.extended_tools is extended
