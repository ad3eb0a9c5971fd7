"""Whole runs on real frames, store and tools. The policy answers with the letter that the question ends in."""

import asyncio
import json
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.scripted.engine import ScriptedEngine, text_of
from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_services
from videoevolve.core.errors import Conflict, ModelRejected, Unavailable
from videoevolve.core.videos import LIBRARY
from videoevolve.evaluation.asking import OUTAGE
from videoevolve.evaluation.memories import build_memory
from videoevolve.evaluation.questions import read_questions
from videoevolve.evaluation.run import evaluate
from videoevolve.services.policy.service import PolicyService
from videoevolve.settings import load_settings


def row(name, says, **fields):
    question = f"Which for {name}? say-{says}"
    return {"id": name, "video": "a.mp4", "question": question, "options": ["x", "y"], "answer": "A"} | fields


def obey(prompt):
    option = re.search(r"say-(\w)", text_of(prompt.messages))[1]
    return json.dumps({"reason": "", "action": {"name": "answer", "answer": "so", "option": option, "citations": []}})


@pytest.fixture
async def bench(tmp_path):
    make_video(tmp_path / "a.mp4", 33, fps=1, sound=True)
    engine = ScriptedEngine(obey, scores=lambda messages, prefill, choices: [0.0, 1.0])
    async with scripted_services(tmp_path / "home") as scripted:
        services = replace(scripted, policy=PolicyService({"retrieval": engine, "controller": ScriptedEngine()}))

        def configured(**sections):
            return load_settings(home=tmp_path / "home", retrieval={"policy": "agent"}, **sections)

        async def run(*rows, out=tmp_path / "out", baseline=False, forget=False, **sections):
            (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
            questions, settings = read_questions(tmp_path / "q.jsonl"), configured(**sections)
            return await evaluate(services, settings, services.frames, questions, out, baseline=baseline, forget=forget)

        yield SimpleNamespace(run=run, services=services, engine=engine, settings=configured, out=tmp_path / "out")


async def test_a_run_follows_the_protocol_and_writes_its_files(bench):
    rows = row("q1", "A", capability="who"), row("q2", "B", capability="who"), row("q3", "A", capability="where")
    summary = await bench.run(*rows, baseline=True, evaluation={"seeds": [17, 29]})
    assert (summary.accuracy, summary.total, summary.correct, summary.unscored) == (pytest.approx(2 / 3), 6, 4, 0)
    assert {name: score.accuracy for name, score in summary.by_capability.items()} == {"where": 1, "who": 0.5}
    assert (summary.baseline.accuracy, summary.baseline.total, summary.baseline.effort.raw_frames) == (0, 6, 32)
    assert sorted(prompt.temperature for prompt in bench.engine.prompts) == [0] * 6
    assert len(bench.services.writer.called("write_macro")) == 2
    assert "Which for" not in repr(bench.services.writer.calls)
    predictions = [json.loads(line) for line in (bench.out / "predictions.jsonl").read_text().splitlines()]
    assert [(p["id"], p["option"], p["correct"]) for p in predictions[:2]] == [("q1", "A", True), ("q2", "B", False)]
    assert len(predictions) == len((bench.out / "traces.jsonl").read_text().splitlines()) == 12
    assert json.loads((bench.out / "summary.json").read_text())["correct"] == 4


async def test_gold_answers_and_labels_change_nothing_that_a_model_sees(bench, tmp_path):
    await bench.run(row("q1", "A"), baseline=True)
    gold = row("q1", "A", answer="B", capability="who", evidence=[3, 5])
    await bench.run(gold, out=tmp_path / "other", baseline=True)
    (first, second), (scored, scored_again) = bench.engine.prompts, bench.engine.scored
    assert first == second and scored == scored_again


async def test_only_technical_failures_are_run_again(bench):
    def flaky(prompt):
        if "q2" in text_of(prompt.messages):
            raise Unavailable("no answer from the server")
        return obey(prompt)

    rows = row("q1", "B"), row("q2", "A"), row("q3", "Z"), row("q4", "A", video="gone.mp4")
    bench.engine.reply = flaky
    first = await bench.run(*rows, evaluation={"attempts": 2})
    assert (first.total, first.correct, first.unscored, first.invalid) == (4, 0, 2, 1)
    assert sum("q2" in text_of(prompt.messages) for prompt in bench.engine.prompts) == 2

    bench.engine.reply, bench.engine.prompts = obey, []
    second = await bench.run(*rows)
    assert (second.accuracy, second.unscored, len(bench.engine.prompts)) == (0.25, 1, 1)
    assert "missing video" in second.errors[0]


async def test_a_resumed_run_asks_only_what_is_new_changed_or_torn(bench, tmp_path):
    await bench.run(row("q1", "A"), row("q2", "A"), row("q3", "A"), evaluation={"concurrency": 1})
    traces = bench.out / "traces.jsonl"
    traces.write_bytes(traces.read_bytes()[:-40])
    rows = row("q1", "A", answer="B"), row("q2", "B"), row("q3", "A")
    assert ((await bench.run(*rows)).correct, len(bench.engine.prompts)) == (1, 5)
    assert ((await bench.run(*rows)).correct, len(bench.engine.prompts)) == (1, 5)
    make_video(tmp_path / "a.mp4", 5, fps=1)
    await bench.run(*rows)
    assert len(bench.engine.prompts) == 8


@pytest.mark.parametrize(
    "change",
    [{"evaluation": {"memory_only": True}}, {"evaluation": {"subtitles": False}}, {"augment": {"strategy": "uniform"}}],
)
async def test_results_of_other_settings_are_never_mixed_in(bench, change):
    await bench.run(row("q1", "A"))
    with pytest.raises(Conflict, match=next(iter(*change.values()))):
        await bench.run(row("q1", "A"), **change)
    assert len({(await bench.run(row("q1", "A"), out=None, **each)).folder for each in ({}, change)}) == 2


async def test_a_video_of_the_library_is_not_written_again_nor_touched(bench, tmp_path):
    services = bench.services
    media = await services.frames.link(tmp_path / "a.mp4")
    await build_memory(services, bench.settings(), media, "mine", None, LIBRARY)
    served = await services.store.list_videos(LIBRARY, "", 10)
    services.writer.calls.clear()
    await bench.run(row("q1", "A"), augment={"strategy": "uniform"}, forget=True)
    assert services.writer.called("observe")
    assert not services.writer.called("write_macro") and not services.writer.called("transcribe")
    assert await services.store.list_videos(LIBRARY, "", 10) == served
    assert (await services.tools.overview(served[0].published.version_id)).can_revisit


async def test_forgetting_leaves_only_the_results(bench):
    await bench.run(row("q1", "A"), forget=True)
    assert await bench.services.store.video_ids() == await bench.services.frames.held() == ()


@pytest.mark.parametrize("subtitles", [True, False])
async def test_without_subtitles_means_no_words_from_anywhere(bench, tmp_path, subtitles):
    bench.services.writer.card = replace(bench.services.writer.card, reads_cues=True)
    texts = {"a": "words found beside it", "named": "from named file"}
    for name, text in texts.items():
        (tmp_path / f"{name}.srt").write_text(f"1\n00:00:01,000 --> 00:00:04,000\n{text}\n")
    rows = row("q1", "A"), row("q2", "A", subtitles="named.srt")
    summary = await bench.run(*rows, baseline=True, evaluation={"subtitles": subtitles})
    given = {cue.text for *_, cues in bench.services.writer.called("write_macro") for cue in cues}
    assert summary.correct == 2 and given == (set(texts.values()) if subtitles else set())
    assert not bench.services.writer.called("transcribe")
    assert any("from named" in text_of(messages) for messages, *_ in bench.engine.scored) == subtitles


async def test_a_publishers_useless_subtitle_file_is_noted_and_ones_own_is_unscored(bench, tmp_path):
    (tmp_path / "a.json").write_text('[{"timestamp": [900, 901], "text": "late"}]')
    own = await bench.run(row("q1", "A", subtitles="a.json"))
    assert own.unscored == 1 and "outside the video" in own.errors[0]
    published = {"id": "q1", "video_path": "a.mp4", "subtitle_path": "a.json", "question": "say-A"}
    summary = await bench.run(published | {"candidates": ["x", "y"], "correct_choice": 0}, out=None)
    assert summary.correct == 1 and "outside the video" in summary.notes[0]


@pytest.mark.parametrize("memory_only", [True, False])
async def test_memory_only_takes_view_video_away(bench, memory_only):
    await bench.run(row("q1", "A"), evaluation={"memory_only": memory_only})
    assert ("view_video" in bench.engine.prompts[0].constraint.schema) != memory_only


async def test_an_unreadable_video_fails_only_its_own_questions(bench, tmp_path):
    (tmp_path / "b.mp4").write_text("not a video")
    summary = await bench.run(row("q1", "A", video="b.mp4"), row("q2", "A"))
    assert (summary.accuracy, summary.unscored) == (0.5, 1) and "b.mp4" in summary.errors[0]


@pytest.mark.parametrize(("error", "calls"), [(ModelRejected, 1), (Unavailable, OUTAGE)])
async def test_a_bad_key_or_a_dead_server_stops_the_run(bench, error, calls):
    def refuse(prompt):
        raise error("no")

    bench.engine.reply = refuse
    with pytest.raises(error):
        await bench.run(*(row(f"q{n}", "A") for n in range(30)), evaluation={"concurrency": 1, "attempts": 1})
    assert len(bench.engine.prompts) == calls


async def test_the_files_hold_no_markup_and_no_secret(bench):
    markup = "<script>alert(1)</script>"
    hostile = row(markup, "A", capability=markup, options=[markup, "y"]), row("q2", "A", video=f"{markup}.mp4")
    url = "http://me:s3cret@127.0.0.1:9/s3cret/v1?key=s3cret"
    await bench.run(*hostile, model="m", model_url=url, model_api_key="s3cret", api_key="s3cret")
    report = (bench.out / "report.html").read_text()
    assert "<script" not in report and "&lt;script&gt;alert(1)" in report
    assert not any("s3cret" in file.read_text() for file in bench.out.iterdir())


async def test_several_videos_are_built_at_once(bench, tmp_path):
    writer, all_building = bench.services.writer, asyncio.Barrier(3)
    write_macro = writer.write_macro

    async def write_together(*arguments):
        await asyncio.wait_for(all_building.wait(), 60)
        return await write_macro(*arguments)

    writer.write_macro = write_together
    for seconds in (3, 4, 5):
        make_video(tmp_path / f"{seconds}.mp4", seconds, fps=1)
    summary = await bench.run(*(row(f"q{seconds}", "A", video=f"{seconds}.mp4") for seconds in (3, 4, 5)))
    assert (summary.correct, summary.unscored) == (3, 0)
