import json

import pytest

from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_wiring
from tests.trainer.groups import Killed, Killer
from videoevolve.core.errors import BadReply
from videoevolve.core.retrieval.actions import Final
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.core.retrieval.teaching import demonstrate
from videoevolve.trainer.coldstart import stages
from videoevolve.trainer.config import EVOLVERS, TrainConfig
from videoevolve.trainer.progress import Tracker


def write_questions(path, asked):
    rows = [
        {"id": number, "video": video, "question": text, "options": ["a", "b"], "answer": "A"}
        for number, (video, text) in enumerate(asked)
    ]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


async def test_a_killed_stage_goes_on_though_the_teacher_would_now_answer_more(models, tmp_path, monkeypatch):
    make_video(tmp_path / "clip.mp4", 4)
    for name in "xy":
        (tmp_path / name).touch()
    lessons = write_questions(tmp_path / "lessons.jsonl", [("clip.mp4", "Which?"), ("clip.mp4", "Who?")])
    pools = write_questions(tmp_path / "pools.jsonl", [("x", "Which?"), ("y", "Which?")])
    config = TrainConfig(
        out=tmp_path / "run",
        data={"questions": pools, "train_videos": 1, "probe_videos": 1, "questions_per_video": 0},
        coldstart={"stages": [{"name": "one", "questions": lessons, "batch_size": 1, "save_every": 1}]},
        learner={"device": "cpu", "checkpointing": False},
        ray={"enabled": False},
        settings={"home": tmp_path / "home", "model": models("qwen3"), "retrieval": {"terse": True}},
        **EVOLVERS,
    )
    monkeypatch.setattr(stages, "wire", lambda settings: scripted_wiring(settings.home, retrieval={"terse": True}))
    refused = {"Who?"}

    def choose(state, menu):
        return Final(option="A", citations=state.ledger.ids[:1]) if state.steps else ToolCall("search_nodes", query="a")

    async def teacher(services, version_id, question, options, card):
        if question.text in refused:
            raise BadReply("not this time")
        return await demonstrate(services, version_id, question, options, card, choose)

    with pytest.raises(Killed):
        await stages.cold_start(config, Killer("one", 3), teacher)
    refused.clear()
    [summary] = await stages.cold_start(config, Tracker(), teacher)
    assert (summary.trajectories, summary.decisions, summary.dropped) == (1, 2, {"refused by the teacher's server": 1})
    assert len(json.loads((config.stage_folder(0) / "losses.json").read_text())) == 2
