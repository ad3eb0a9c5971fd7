"""`show` as notes and as a list of records, against a server."""

import pytest

from tests.scripted.gateway import subtitle_file
from videoevolve.cli.main import run
from videoevolve.core.ports.writer import ChapterDraft, DraftPoint


@pytest.fixture
def show(gateway, film, monkeypatch, capsys):
    monkeypatch.setenv("VIDEOEVOLVE_URL", gateway.url)
    subtitle_file(
        film.with_suffix(".srt"), "The walrus sings to the seals on the ice every single night of the long winter."
    )
    assert run(["add", str(film)]) == 0

    def call(*arguments, code=0):
        capsys.readouterr()
        assert run(["show", str(film), *arguments]) == code
        return capsys.readouterr().out

    return call


def test_notes_are_written_for_markdown_alone_and_only_once(show, gateway):
    points = (DraftPoint("The <walrus> sings to the seals.", 0), DraftPoint("Penguins fly south.", 0))
    gateway.writer.drafts = [ChapterDraft("The *walrus* sings", points)] * 3
    assert "- **00:41** *subtitle:* The walrus sings" in show("--format", "records")
    show(), show("--format", "vtt")
    assert not gateway.writer.called("summarise")
    notes = show("--format", "markdown")
    assert "The \\*walrus\\* sings\n\n- **00:41** The &lt;walrus&gt; sings to the seals.\n" in notes
    assert "Penguins" not in notes and "*model's description:* A red scene" in notes
    assert show("--format", "markdown") == notes and len(gateway.writer.called("summarise")) == 1
    show("--format", "markdown", "--rewrite")
    assert len(gateway.writer.called("summarise")) == 2
    show("--rewrite", code=2)


def test_rest_gives_the_notes_without_a_body(show, gateway):
    (video,) = gateway.http.get("/v1/videos").json()["videos"]
    chapters = gateway.http.post(f"/v1/videos/{video['id']}/notes").json()["chapters"]
    assert (chapters[0]["start"], chapters[-1]["end"]) == (0, video["duration"])
    assert gateway.http.post(f"/v1/videos/{'0' * 32}/notes").status_code == 404
