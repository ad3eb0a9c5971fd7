"""The rows are invented, in the shapes of the published files."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from videoevolve.cli.main import run
from videoevolve.trainer.config import QuestionSource
from videoevolve.trainer.pools import read_videos

TOOL_PROMPT = "Think first, call **crop_video** if needed, then answer. Format strictly as: <answer>...</answer>."


def conversation(video, *turns):
    speakers = ("human", "gpt") * len(turns)
    return {
        "id": "1",
        "video": video,
        "conversations": [{"from": s, "value": t} for s, t in zip(speakers, turns, strict=False)],
    }


def trace(question, *replies, video=None):
    shown = [{"type": "video_url", "text": None, "video_url": {"url": video}}] if video else []
    turns = [("system", "You are a helpful assistant."), ("user", question), *(("assistant", said) for said in replies)]
    return {
        "messages": [
            {"role": role, "content": [*shown * (role == "user"), {"type": "text", "text": text, "video_url": None}]}
            for role, text in turns
        ]
    }


@pytest.fixture
def converted(tmp_path, capsys):
    """Converts files, and gives the exit code, the command's JSON, and the questions as the cold start reads them."""
    for name in ("Charades/a.mp4", "NExT/10/b.mp4", "NExT/11/b.mp4", "selfqa_1/-c_9.mp4"):
        (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "videos" / name).touch()

    def convert(dataset, *files, flags=()):
        out = tmp_path / "stage" / "questions.jsonl"
        paths = ["--videos", str(tmp_path / "videos"), "--out", str(out)]
        code = run(["convert", dataset, *map(str, files), *paths, *flags, "--json"])
        videos = read_videos(QuestionSource(questions=out), open_ended=True) if not code else []
        found = {
            item.question.text: (
                item.video.resolve().relative_to(tmp_path / "videos").as_posix(),
                item.question.options,
                item.answers or item.short_answers,
            )
            for items in videos
            for item in items
        }
        return code, json.loads(capsys.readouterr().out), found

    return convert


@pytest.fixture
def llava(tmp_path):
    rows = [
        conversation(
            "academic_source/Charades/a.mp4",
            "<image>\nWhat is held?\nA. A cup\nB. A broom\nPlease respond with only the letter of the correct answer.",
            "B",
            "Where is it?\nA. A hall.\nB. A shed.\nPlease provide your answer by stating the letter.",
            "A. A hall.",
            "Who comes in?",
            "A child in a coat.",
            "Which?\nA. This\nB. That",
            "E. Neither",
            "Which one? A. This B. That",
            "B",
        ),
        conversation("NextQA/NExT/11/b.mp4", "<image>\nWhy?\nOptions:\nA. play.\nB. rest.\nPlease say.", "B. rest."),
        conversation("other/b.mp4", "<image>\nWhat falls?", "A leaf."),
        conversation("other/gone.mp4", "<image>\nWhat rises?", "Smoke."),
    ]
    (tmp_path / "mc_qa_processed.json").write_text(json.dumps(rows))
    return tmp_path / "mc_qa_processed.json"


def test_llava_video_gives_a_question_for_each_turn(converted, llava):
    code, summary, found = converted("llava-video", llava)
    assert (code, summary["multiple_choice"], summary["open_ended"]) == (0, 3, 1)
    assert found == {
        "What is held?": ("Charades/a.mp4", ("A cup", "A broom"), ("B",)),
        "Where is it?": ("Charades/a.mp4", ("A hall.", "A shed."), ("A",)),
        "Who comes in?": ("Charades/a.mp4", (), ("A child in a coat.",)),
        "Why?": ("NExT/11/b.mp4", ("play.", "rest."), ("B",)),
    }
    assert summary["skipped"] == {
        "its answer names none of its options": 1,
        "its answer is a letter, and it has no options on lines of their own": 1,
        "several videos have its name": 1,
        "its video is not in the folder": 1,
    }


def test_longvt_gives_each_question_once_from_traces_and_from_rl_rows(converted, tmp_path):
    asked = f"What is waved? {TOOL_PROMPT} The Video path for this video is: -c_9.mp4"
    traces = [
        trace(
            asked,
            "<think>Look.</think><tool_call>{}</tool_call>",
            "<think>An <answer> now.</think><answer>A flag.</answer>",
        ),
        trace(asked, "<answer>A flag</answer>"),
        trace("What is lit? The video path for this video is /data/a.mp4", "<answer>\nA lamp\n</answer>"),
        trace("Who wins?\nOptions:\nA. Red\nB. Blue", "<answer>B</answer>", video="videor1/a.mp4"),
        trace("When does it open?", "<answer>[3.0, 9.5]</answer>", video="a.mp4"),
        trace("What is in the picture?", "<answer>A cat</answer>"),
    ]
    prompt = [
        {"role": "user", "content": f"<video>What is dropped? {TOOL_PROMPT} The Video path for this video is: a.mp4"}
    ]
    graded = {"prompt": prompt, "reward_model": {"ground_truth": "A key.", "style": "model"}}
    pq.write_table(pa.Table.from_pylist(traces), tmp_path / "sft.parquet")
    pq.write_table(pa.Table.from_pylist([graded]), tmp_path / "rl.parquet")
    _, summary, found = converted("longvt", tmp_path / "sft.parquet", tmp_path / "rl.parquet")
    assert found == {
        "What is waved?": ("selfqa_1/-c_9.mp4", (), ("A flag.",)),
        "What is lit?": ("Charades/a.mp4", (), ("A lamp",)),
        "Who wins?": ("Charades/a.mp4", ("Red", "Blue"), ("B",)),
        "What is dropped?": ("Charades/a.mp4", (), ("A key.",)),
    }
    assert sum(summary["skipped"].values()) == 3


def test_a_choice_of_videos_keeps_their_questions_together_and_no_file_is_overwritten(converted, llava):
    _, summary, found = converted("llava-video", llava, flags=("--max-videos", "1"))
    assert summary["videos"] == 1 and set(found) in ({"Why?"}, {"What is held?", "Where is it?", "Who comes in?"})
    code, refusal, _ = converted("llava-video", llava)
    assert code == 2 and "exists" in refusal["error"]["message"]


def test_a_file_of_the_other_data_set_is_refused_by_row_and_field(converted, llava, tmp_path):
    code, refusal, _ = converted("longvt", llava)
    assert code == 2 and "row 1, field 'messages': is missing" in refusal["error"]["message"]
    assert not (tmp_path / "stage").exists()


@pytest.mark.parametrize(("published", "unpacked"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_a_video_is_found_however_its_accents_are_stored(converted, tmp_path, published, unpacked):
    (tmp_path / "videos" / f"{unpacked}.mp4").touch()
    (tmp_path / "rows.json").write_text(json.dumps([conversation(f"{published}.mp4", "What falls?", "A leaf.")]))
    _, _, found = converted("llava-video", tmp_path / "rows.json")
    assert found == {"What falls?": (f"{unpacked}.mp4", (), ("A leaf.",))}
