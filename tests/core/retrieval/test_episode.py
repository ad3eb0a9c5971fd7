"""What must hold under either policy."""

import pytest

from tests.scripted.engine import text_of
from tests.scripted.episodes import act, filmed_memory, playing
from tests.scripted.reading import intent
from tests.scripted.server import ScriptedServer, parts
from tests.scripted.wiring import scripted_wiring
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.retrieval.options import RetrievalOptions

EVERY_TOOL = (
    act("get_macro_events"),
    act("get_subgraph", macro_id="m0"),
    act("search_nodes", query="the password", top_k=50),
    act("search_by_time", start_sec=0, end_sec=10),
    act("read_document", doc_ids=["m0", "caption::c0"]),
    act("get_keyframes", doc_ids=["m0"], max_images=4),
    act("view_video", start_sec=0, end_sec=30, frames=4),
)
ANSWER = act("answer", answer="Unknown", citations=["ev_1"])


@pytest.mark.parametrize(("profile", "reaches"), [("paper", False), ("endpoint", True)])
async def test_raw_subtitles_reach_only_the_writer_under_the_paper_profile(tmp_path, profile, reaches):
    engine = playing(*EVERY_TOOL, act("read_document", doc_ids=["transcript::0"]), ANSWER)
    writer, subtitles = ScriptedWriter(), Transcript((Cue(1, 4, "The password is marzipan"),), "subtitle")
    async with scripted_wiring(tmp_path, engine=engine, writer=writer, profile=profile) as wiring:
        version = await filmed_memory(wiring, tmp_path, subtitles=subtitles, strategy="uniform")
        episode = await answer_question(wiring.services, version, Question("Password?"), wiring.settings.retrieval)
    assert episode.answer.usage.tool_calls == len(EVERY_TOOL) + reaches
    assert "marzipan" in repr(writer.called("write_macro"))
    assert ("marzipan" in text_of(engine.prompts[-1].messages) + repr(episode.answer)) is reaches


@pytest.mark.parametrize("policy", ["agent", "guided"])
async def test_a_question_never_reaches_the_writer(tmp_path, policy):
    engine = playing(*EVERY_TOOL, act("answer", answer="", option="A", citations=[]))
    writer, question = ScriptedWriter(), Question("What is written on the zeppelin?", ("marzipan", "nougat"))
    async with scripted_wiring(tmp_path, engine=engine, writer=writer) as wiring:
        version = await filmed_memory(wiring, tmp_path)
        writer.calls.clear()
        wiring.embedding.intents[question.text] = intent("fact", "written")
        episode = await answer_question(wiring.services, version, question, RetrievalOptions(policy))
    assert episode.answer.usage.raw_frames
    assert {call[0] for call in writer.calls} == {"read_text"}
    assert not any(word in repr(writer.calls) for word in ("zeppelin", "marzipan", "nougat"))


async def test_the_agent_runs_over_http_against_a_strict_server(tmp_path):
    replies = ["Let me think.", *EVERY_TOOL, act("answer", answer="Green", option="B", citations=["ev_2"])]
    with ScriptedServer(lambda _: replies.pop(0)) as server:
        settings = {"model": "scripted", "model_url": server.url}
        async with scripted_wiring(tmp_path, **settings) as wiring:
            del wiring.policy  # the wiring makes the real one again
            version = await filmed_memory(wiring, tmp_path)
            question = Question("Which colour is second?", ("red", "green"))
            answer = (await answer_question(wiring.services, version, question, wiring.settings.retrieval)).answer
    assert (answer.policy, answer.option, answer.citations[0].doc_id) == ("agent", "B", "m0::e0")
    assert (answer.usage.tool_calls, answer.usage.invalid_actions) == (len(EVERY_TOOL), 1)
    assert len(parts(server.requests[-1].body, "image_url")) == 8
