"""Every row here is invented: the benchmarks' licences forbid copies."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core.errors import InputError
from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import ChatTurn, CitedSpan
from videoevolve.evaluation.preflight import long_subset, preflight
from videoevolve.evaluation.questions import read_questions

ANNOTATIONS = Path(__file__).parents[3] / "shared/media/annotations"

OWN = {"id": "q1", "video": "a.mp4", "question": "Wer öffnet?", "options": ["Ann", "Bo", "Cy"], "answer": "B"}
MME = {
    "video_id": "007", "videoID": "-kite_x", "duration": "long", "question_id": "007-1", "task_type": "OCR Problems",
    "question": "What is on the kite?", "options": ["A. A fox.", "B. A star."], "answer": "B",
}  # fmt: skip
V2 = {
    "video_id": "015", "question_id": "015-2", "question": "Knot?", "options": "A. Reef.\nB. Two\nturns.\nC. Bow.",
    "answer": "C", "group_type": "logic", "group_structure": "[1, [2, 3], 4]", "level": None, "second_head": "Order",
}  # fmt: skip
LVB = {
    "id": "@pier_0", "video_path": "@pier.mp4", "subtitle_path": "@pier_en.json", "question": "What floats?",
    "candidates": ["a log", "a buoy", "a log"], "correct_choice": 1, "starting_timestamp_for_subtitles": 90,
    "duration_group": 3600, "question_category": "S2O",
}  # fmt: skip
LVBENCH = {
    "uid": 12, "question": "Who holds flag (A) or (B)?\n(A) Ann (B) too\n(B) Bo", "answer": "A",
    "question_type": ["reasoning", "entity recognition"], "time_reference": "59:50-1:00:10",
}  # fmt: skip
MLVU = {
    "video": "c.mp4",
    "question": "How many?",
    "candidates": ["3", "0", "1", "1"],
    "answer": "1",
    "question_type": "count",
}
MMVU = {
    "id": "v_1", "video": "https://example.org/videos/Soil_Science/0.mp4", "question_type": "multiple-choice",
    "metadata": {"subject": "Soil Science", "rationale": "it is clay"}, "question": "Which soil?",
    "choices": {"B": "Clay", "A": "Sand", "C": ""}, "answer": "B",
}  # fmt: skip


def save(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)
    else:
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return path


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def only(path, benchmark, **keywords):
    questions = read_questions(path, **keywords)
    assert (questions.benchmark, questions.faults) == (benchmark, ())
    (item,) = questions.items
    return item


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_our_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    row = OWN | {"question": "Wer\u2028öffnet?", "capability": "who", "subtitles": "a.srt", "evidence": [1, 2.5]}
    clean = only(save(tmp_path / "clean.jsonl", row), "videoevolve")
    row |= {"options": ["(a) Ann", "(b) Bo", "(c) Cy"], "answer": "(b)", "source": "ours"}
    (tmp_path / "saved.txt").write_bytes(f"\r\n{json.dumps(row, ensure_ascii=False)} \r\n\r\n".encode(encoding))
    assert only(tmp_path / "saved.txt", "videoevolve") == clean
    assert (clean.video, clean.subtitles, clean.evidence) == (tmp_path / "a.mp4", tmp_path / "a.srt", Span(1, 2.5))
    assert (clean.answers, clean.capabilities) == (("B",), ("who",))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("id", "q1"), ("id", None), ("video", ""), ("question", " "), ("question", "x" * 5000), ("options", "Ann"),
        ("options", []), ("options", ["Ann"]), ("options", ["Ann", None]), ("answer", "D"), ("answer", 1),
        ("evidence", [5, 1]), ("evidence", ["1:00", "1:05"]), ("subtitle", "a.srt"), ("Capability", "who"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_a_fault_names_file_line_and_field(tmp_path, field, value):
    path = save(tmp_path / "q.jsonl", OWN, OWN | {"id": "q2", field: value})
    checked = preflight(read_questions(path), subtitles=True)
    with pytest.raises(InputError) as refusal:
        checked.refuse_if_hopeless()
    assert str(refusal.value).startswith(f"{path}, line 2, field '{field}': ")


@pytest.mark.parametrize("options", [["A. Ann", "C. Bo", "D. Cy"], ["(C) Bo", "(A) Ann", "(B) Cy"]])
def test_a_letter_that_could_name_two_options_is_refused(tmp_path, options):
    row = OWN | {"options": options}
    (fault,) = read_questions(save(tmp_path / "q.jsonl", row | {"answer": "C"})).faults
    assert "line 1, field 'answer': 'C' is ambiguous" in fault.message
    assert only(save(tmp_path / "q.jsonl", row | {"answer": options[2]}), "videoevolve").answers == ("C",)


def test_broken_lines_are_all_listed(tmp_path):
    path = tmp_path / "q.jsonl"
    path.write_text("\n".join(['{"id": 1,}', "", "7", json.dumps(OWN), '{"a":' * 9999, '{"id": "\\ud800"}']))
    questions = read_questions(path)
    assert [fault.message.split(", ")[1].split(":")[0] for fault in questions.faults] == [
        f"line {n}" for n in (1, 3, 5, 6)
    ]
    assert len(questions.items) == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no questions"),
        (b'{}\n{"a": "\xe9"}', "line 2: not UTF-8"),
        (b"[\n{},\n]", "line 3"),
        (b"PAR1..", "Parquet"),
    ],
)
def test_an_unreadable_file_is_refused(tmp_path, data, cause):
    (tmp_path / "q").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_questions(tmp_path / "q")


def test_videomme_as_downloaded(tmp_path):
    video, subtitles = touch(tmp_path / "data/-kite_x.mkv"), touch(tmp_path / "subtitle/-kite_x.srt")
    path = save(tmp_path / "videomme/test.parquet", MME, MME | {"question_id": "007-2", "duration": "short"})
    for videos in (None, tmp_path, tmp_path / "data"):
        (item,) = long_subset(read_questions(path, "Video-MME", videos)).items
        assert (item.id, item.video, item.subtitles) == ("007-1", video, subtitles)
        assert (item.question.options, item.answers) == (("A fox.", "A star."), ("B",))


def test_the_download_is_found_from_a_folder_inside_it(tmp_path, monkeypatch):
    video, subtitles = touch(tmp_path / "data/-kite_x.mp4"), touch(tmp_path / "subtitle/-kite_x.srt")
    save(tmp_path / "videomme/test.json", MME)
    monkeypatch.chdir(touch(tmp_path / "videomme/runs/log").parent)
    item = only(Path("../test.json"), "videomme")
    assert (item.video, item.subtitles) == (video, subtitles)


def test_videomme_v2(tmp_path):
    video, subtitles = touch(tmp_path / "batch_03/015.mp4"), touch(tmp_path / "subtitle/015.jsonl")
    item = only(save(tmp_path / "test.parquet", V2), "videomme-v2")
    assert (item.video, item.subtitles, item.capabilities) == (video, subtitles, ("Order",))
    assert item.question.options == ("Reef.", "Two\nturns.", "Bow.")
    assert (item.group.position, item.group.structure) == (2, "[1,[2,3],4]")


def test_longvideobench_json_and_parquet_agree(tmp_path):
    video, subtitles = touch(tmp_path / "videos/@pier.mp4"), touch(tmp_path / "subtitles/@pier_en.json")
    padded = {f"option{n}": text for n, text in enumerate([*LVB["candidates"], "N/A", "N/A"])}
    flat = {key: value for key, value in LVB.items() if key != "candidates"} | padded
    item = only(save(tmp_path / "lvb_val.json", LVB), "longvideobench")
    assert only(save(tmp_path / "validation.parquet", flat), "longvideobench") == item
    assert (item.video, item.subtitles, item.subtitle_offset) == (video, subtitles, 90)
    assert (item.answers, item.length) == (("B",), "long")
    (fault,) = read_questions(save(tmp_path / "test.json", LVB | {"correct_choice": None})).faults
    assert "test split has no answers" in fault.message
    (fault,) = read_questions(save(tmp_path / "nan.json", LVB | {"starting_timestamp_for_subtitles": "nan"})).faults
    assert "is not a number" in fault.message


def test_lvbench(tmp_path):
    video = touch(tmp_path / "all_videos/fLaG.mp4")
    item = only(save(tmp_path / "data/video_info.meta.jsonl", {"key": "fLaG", "qa": [LVBENCH]}), "lvbench")
    assert (item.id, item.video, item.evidence) == ("12", video, Span(3590, 3610))
    assert (item.question.text, item.question.options) == ("Who holds flag (A) or (B)?", ("Ann (B) too", "Bo"))
    assert item.capabilities == ("reasoning", "entity recognition")
    flat = LVBENCH | {"video_path": "fLaG.mp4", "time_reference": "None"}
    assert only(save(tmp_path / "train.parquet", flat), "lvbench").evidence is None


@pytest.mark.parametrize("folder", ["video/4_count", "video/count", ""])
def test_mlvu(tmp_path, folder):
    video = touch(tmp_path / folder / "c.mp4")
    save(tmp_path / "json/2_needle.json", MLVU | {"question_type": "findNeedle", "answer": "7"})
    save(tmp_path / "json/4_count.json", MLVU)
    save(tmp_path / "json/9_summary.json", {"video": "s.mp4", "question": "Sum up", "question_type": "summary"})
    questions = read_questions(tmp_path)
    (item,), (fault,) = questions.items, questions.faults
    assert (item.id, item.video, item.answers, questions.open_ended) == ("4_count-1", video, ("C", "D"), 1)
    assert fault.capabilities == ("needle",) and "2_needle.json, row 1, field 'answer'" in fault.message
    preflight(questions, subtitles=True).refuse_if_hopeless()


def test_mlvu_as_lmms_eval_ships_it(tmp_path):
    row = {"video_name": "n.mp4", "task_type": "needleQA", "question": "Who?\n(A) Ann\n(B) Bo\n", "answer": "B"}
    item = only(save(tmp_path / "test.parquet", row), "mlvu")
    assert (item.question.options, item.answers, item.capabilities) == (("Ann", "Bo"), ("B",), ("needle",))


def test_mmvu(tmp_path):
    touch(tmp_path / "videos/Art/0.mp4")
    video = touch(tmp_path / "videos/Soil_Science/0.mp4")
    open_ended = MMVU | {"id": "v_2", "question_type": "open-ended", "choices": dict.fromkeys("ABCDE", "")}
    item = only(save(tmp_path / "data/validation.json", open_ended, MMVU), "mmvu")
    assert (item.video, item.question.options, item.answers) == (video, ("Sand", "Clay"), ("B",))
    assert item.capabilities == ("Soil Science",) and "it is clay" not in repr(item)


@pytest.mark.skipif(not ANNOTATIONS.is_dir(), reason="../shared/media is absent")
@pytest.mark.parametrize(
    ("name", "benchmark", "count"),
    [
        ("videomme_test_first48.json", "videomme", 48),
        ("longvideobench_lvb_val_first40.json", "longvideobench", 40),
        ("mmvu_validation_first30.json", "mmvu", 17),
        ("mlvu", "mlvu", 140),
    ],
)
def test_real_rows(name, benchmark, count):
    questions = read_questions(ANNOTATIONS / name)
    assert (questions.benchmark, len(questions.items), questions.faults) == (benchmark, count, ())


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["A", "\0", "x" * 300, "A. "]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([OWN, MME, V2, LVB, LVBENCH | {"key": "k"}, MLVU, MMVU]), st.data())
def test_any_value_in_any_field_gives_a_question_or_a_fault(tmp_path_factory, row, data):
    changes = data.draw(st.dictionaries(st.sampled_from([*row, "evidence", "subtitles", "qa"]), VALUES, max_size=2))
    try:
        questions = read_questions(save(tmp_path_factory.getbasetemp() / "fuzzed/q.jsonl", row | changes))
    except InputError:
        assert changes["qa"] == []
        return
    assert preflight(questions, subtitles=True).questions + questions.open_ended >= 1
    assert all(item.answers and item.question.options for item in questions.items)


def test_history_is_read_in_our_form_and_in_that_of_rest(tmp_path):
    history = [
        {"question": "How many?", "answer": 3, "evidence": ["1", 2.5]},
        {"question": "Why?", "answer": None, "evidence": []},
        {"question": "Who?", "answer": "Bo", "citations": [{"video_id": "of another library", "start": 4, "end": 6}]},
    ]
    assert only(save(tmp_path / "a.jsonl", OWN | {"history": history}), "videoevolve").question.history == (
        ChatTurn("How many?", "3", (CitedSpan(1, 2.5),)),
        ChatTurn("Why?"),
        ChatTurn("Who?", "Bo", (CitedSpan(4, 6),)),
    )


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ({"question": "Who?", "Evidence": [1, 2]}, "did you mean 'evidence'"),
        ({"question": "Who?", "answers": ["Bo"]}, "did you mean 'answer'"),
        ({"question": "Who?", "evidence": [2, 1]}, "start at most end"),
        ({"answer": "Bo"}, "'question': is missing"),
    ],
)
def test_a_faulty_turn_is_named(tmp_path, turn, cause):
    (fault,) = read_questions(save(tmp_path / "a.jsonl", OWN | {"history": [turn]})).faults
    assert "line 1, turn 1 of 'history'" in fault.message and cause in fault.message
