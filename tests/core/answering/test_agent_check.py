import pytest

from tests.scripted.episodes import act, playing
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.media import Cue

CUES = [Cue(30, 36, "The ferry crossing takes 20 minutes."), Cue(60, 64, "Dogs are not allowed.")]


@pytest.mark.parametrize(
    ("question", "reply", "citations", "stands"),
    [
        ("How long is the ferry crossing?", "20 minutes", ["ev_1"], True),
        ("How long is the ferry crossing?", "Nine stormy weeks", ["ev_1"], False),
        ("How long is the ferry crossing?", "20 minutes", [], False),
        ("Are dogs allowed?", "No.", ["ev_1"], True),
        ("Are dogs allowed?", "Yes, dogs are allowed.", ["ev_1"], False),
    ],
)
async def test_an_answer_stands_only_on_what_it_cites(memory, question, reply, citations, stands):
    search = act("search_nodes", query=question, node_types=["transcript"])
    ask = await memory(cues=CUES, engine=playing(search, act("answer", answer=reply, citations=citations)))
    answer = await ask(question, policy="agent")
    assert (answer.abstained, answer.answer == reply, answer.calibrated) == (not stands, stands, False)


@pytest.mark.parametrize("odds", [6.0, -6.0])
@pytest.mark.parametrize(
    "look",
    [
        act("get_keyframes", doc_ids=[], max_images=1, start_sec=12, end_sec=14),
        act("search_nodes", query="green", node_types=["event"]),
    ],
)
async def test_a_cited_picture_or_caption_is_checked_by_the_picture(memory, look, odds):
    engine = playing(look, act("answer", answer="Green", citations=["ev_1"]))
    engine.scores = lambda *_: [odds, 0.0]
    answer = await (await memory(["red", "green"], engine=engine))("What colour is it?", policy="agent")
    assert answer.abstained == (odds < 0) and any(part.jpeg for part in engine.scored[0][0][0].parts)


async def test_the_agent_may_abstain_at_once_where_that_is_allowed(memory):
    ask = await memory(cues=CUES, engine=playing(act("abstain", missing="The fare.", citations=[])))
    answer = await ask("What is the fare?", policy="agent", abstain_early=True, answering=AnsweringOptions())
    assert (answer.abstained, answer.answer, answer.steps) == (True, "The fare.", ())
