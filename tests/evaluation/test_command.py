"""What `eval` settles before it needs a model."""

import json

import pytest

from videoevolve.cli.main import run

ROW = {"id": "q1", "video": "a.mp4", "question": "Who?", "options": ["Ann", "Bo"], "answer": "B"}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("VIDEOEVOLVE_HOME", str(tmp_path / "home"))
    (tmp_path / "a.mp4").touch()

    def call(rows, *flags):
        (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return run(["eval", str(tmp_path / "q.jsonl"), *flags]), *capsys.readouterr()

    return call


def test_check_lists_every_fault_and_missing_file(command):
    rows = [
        ROW,
        ROW | {"id": "q2", "answer": "C"},
        ROW | {"id": "q3", "video": "b.mp4"},
        ROW | {"id": "q4", "subtitles": "s"},
    ]
    code, out, err = command(rows, "--check", "--json")
    assert (code, json.loads(out)["ready"], json.loads(out)["questions"]) == (2, 1, 4)
    assert "line 2, field 'answer'" in err and "b.mp4 (1 question)" in err and "missing subtitles" in err
    assert command([ROW, rows[3]], "--check", "--no-subtitles")[0] == 0


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        ([ROW, ROW], [], "line 2, field 'id'"),
        ([ROW | {"video": "b.mp4"}], [], "--videos"),
        ([ROW], ["--long"], "long subset"),
        ([ROW], ["--benchmark", "nextqa"], "unknown benchmark"),
        ([ROW], ["--benchmark", "videomme"], "field 'videoID'"),
        ([ROW], ["--videos", "nowhere"], "no such folder"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(command, tmp_path, rows, flags, cause):
    code, _, err = command(rows, *flags)
    assert code == 2 and cause in err.splitlines()[-1] and not (tmp_path / "home").exists()
