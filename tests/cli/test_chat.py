import io
import json

from PIL import Image

from tests.scripted.engine import text_of
from tests.scripted.gateway import search_then_answer


def test_chat_sends_the_earlier_turns_until_it_is_told_to_forget(machine, gateway, film, monkeypatch):
    openings = []

    def model(prompt):
        if not any(message.role == "assistant" for message in prompt.messages):
            openings.append(text_of(prompt.messages))
        return search_then_answer(prompt)

    gateway.engine.reply = model
    monkeypatch.setattr(
        "sys.stdin", io.StringIO("Where is [blue]?\n\nAnd [red]?\n/new\nWhere is [green]?\n/quit\nMore?\n")
    )
    printed = machine.here("chat", film, VIDEOEVOLVE_URL=gateway.url)
    assert printed.count("There it is.") == 3
    assert ["Earlier question" in opening for opening in openings] == [False, True, False]


def test_the_library_is_asked_and_searched_by_name_and_picture(machine, gateway, film, tmp_path):
    served = {"VIDEOEVOLVE_URL": gateway.url}
    assert "no video is in memory" in machine.here("ask", "--all", "Where is [blue]?", code=2, **served)
    assert "colours.mp4  01:00" in machine.here("ask", "--video", film, "Where is [blue]?", **served)
    answer = machine.here("ask", "--all", "Where is [blue]?", "--json", **served)
    assert answer["citations"][0]["video_name"] == "colours.mp4"
    assert "only the question" in machine.here("ask", "--all", "colours", "Why?", code=2, **served)
    (schema := tmp_path / "schema.json").write_text(json.dumps({"type": "object"})[:-1])
    assert "not JSON" in machine.here("ask", "colours", "Why?", "--schema", schema, code=2, **served)

    assert "colours.mp4 (its name matches)" in machine.here("search", "colours", **served)
    Image.new("RGB", (64, 64), "blue").save(picture := tmp_path / "query.jpg")
    assert machine.here("search", "--picture", picture, "--json", **served)["hits"][0]["start"] >= 60
    assert "either" in machine.here("search", code=2, **served)


def test_an_empty_name_does_not_mean_the_whole_library(machine):
    assert "name a video" in machine.here("ask", "", "Where is [blue]?", code=2)
    assert "name is empty" in machine.here("chat", "", code=2)


def test_a_faulty_schema_is_refused_before_the_video_is_added(machine, film, tmp_path):
    (schema := tmp_path / "schema.json").write_text('{"type": "thing"}')
    assert "schema.json: the schema is not valid" in machine.here("ask", film, "Why?", "--schema", schema, code=2)
    assert not machine.macros_written()
