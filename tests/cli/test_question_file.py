import json

import pytest
import typer

from videoevolve.cli.question_file import answer_each, read_questions
from videoevolve.core.errors import BadReply, InputError, Unavailable


def test_each_question_of_a_file_is_answered(machine, gateway, film, tmp_path):
    (path := tmp_path / "questions.txt").write_text("Where is [blue]?\n\nWhere is [green]?\n")
    served = {"VIDEOEVOLVE_URL": gateway.url}
    result = machine.here("ask", film, "--questions", path, "--json", **served)
    found = [(answer["question"], answer["citations"][0]["start"] // 30) for answer in result["answers"]]
    assert found == [("Where is [blue]?", 2), ("Where is [green]?", 1)] and not result["failed"]
    assert "Q: Where is [green]?\nThere it is." in machine.here("ask", "colours", "--questions", path, **served)
    assert "either" in machine.here("ask", "colours", "Why?", "--questions", path, code=2, **served)
    assert "either" in machine.here("ask", "colours", code=2, **served)
    assert machine.here("ask", "absent", "--questions", path, code=2, **served).count("error:") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (path := tmp_path / "questions.txt").write_bytes(" Où est le café ?\r\n\r\nWho speaks?".encode(encoding))
    assert read_questions(path) == ["Où est le café ?", "Who speaks?"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("a.txt", "\n \n", "no questions"), ("a.txt", "Why?\n" + "x" * 4001, "line 2"), ("a.jsonl", "{}", "plain text")],
    ids=["blank", "long", "jsonl"],
)
def test_a_bad_file_is_refused(tmp_path, name, text, cause):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_questions(path)


def test_a_failure_loses_no_answer_and_an_outage_ends_the_run(capsys):
    def ask(question):
        if failure := {"b": BadReply("garbled"), "d": Unavailable("down")}.get(question):
            raise failure
        return {"answer": question.upper()}

    with pytest.raises(typer.Exit) as ending:
        answer_each("abcde", ask, str, json=True)
    result = json.loads(capsys.readouterr().out)
    assert [each["answer"] for each in result["answers"]] == ["A", "C"]
    assert [each["question"] for each in result["failed"]] == ["b", "d", "e"] and ending.value.exit_code == 1


def test_ctrl_c_loses_no_answer(capsys):
    def ask(question):
        if question == "b":
            raise KeyboardInterrupt
        return {"answer": question.upper()}

    with pytest.raises(KeyboardInterrupt):
        answer_each("abc", ask, str, json=True)
    result = json.loads(capsys.readouterr().out)
    assert [each["answer"] for each in result["answers"]] == ["A"]
    assert [each["question"] for each in result["failed"]] == ["b", "c"]
