import pytest

from videoevolve.core.errors import InputError
from videoevolve.settings import load_settings

URL, OTHER = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def test_a_model_url_turns_on_the_endpoint_profile():
    local, served = load_settings(), load_settings(model_url=URL, model="big")
    assert (local.profile, local.writer.style, local.retrieval.policy) == ("local", "captions", "guided")
    assert (served.profile, served.writer.style, served.retrieval.policy) == ("endpoint", "records", "agent")
    assert served.models.writer.name == served.models.retrieval.name == "big"


def test_one_role_can_be_served_while_the_other_stays_local():
    settings = load_settings(models={"retrieval": {"url": URL}})
    assert (settings.writer.style, settings.models.writer.url, settings.retrieval.policy) == ("captions", "", "agent")


def test_the_paper_profile_has_the_papers_settings():
    paper = load_settings(profile="paper", model_url=URL)
    assert (paper.models.writer.name, paper.models.writer.url) == ("Qwen/Qwen3.8-27B", URL)
    assert (paper.sampling.mode, paper.writer.searchable_transcript, paper.writer.speech_model) == ("exact", False, "")


def test_a_key_goes_only_to_its_own_url_and_never_shows():
    settings = load_settings(model_url=URL, model_api_key="hush", models={"retrieval": {"url": OTHER}})
    assert settings.models.writer.api_key.get_secret_value() == "hush"
    assert settings.models.retrieval.api_key.get_secret_value() == settings.embedding.api_key.get_secret_value() == ""
    assert "hush" not in repr(settings) + settings.model_dump_json()


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text("[server]\nport = 1\nbuilders = 1\nmax_jobs = 1\n")
    monkeypatch.setenv("VIDEOEVOLVE_HOME", str(tmp_path))
    monkeypatch.setenv("VIDEOEVOLVE_SERVER__PORT", "2")
    monkeypatch.setenv("VIDEOEVOLVE_SERVER__BUILDERS", "2")
    server = load_settings(server={"port": 3}).server
    assert (server.port, server.builders, server.max_jobs) == (3, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "mine.toml").write_bytes('\r\nmodel = "modèle"\r\n\r\n'.encode(encoding))
    assert load_settings(path).model == "modèle"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n[sampling]\ninterval = 2\nintervall = 2\n", r"mine.toml, line 4: sampling.intervall: there is no such"),
        ('[server]\r\n\r\nport = "http"\r\n', r"mine.toml, line 3: server.port: .*integer"),
        ("[sampling]\ninterval = 0\n", r"mine.toml, line \d: sampling.*interval"),
        ("model = big\n", r"mine.toml: .*line 1"),
    ],
)
def test_a_fault_names_the_file_the_line_and_the_field(tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        load_settings(path)


def test_an_unknown_variable_is_refused_without_its_value(monkeypatch):
    monkeypatch.setenv("VIDEOEVOLVE_MODEL_KEY", "hush")
    with pytest.raises(InputError, match=r"^VIDEOEVOLVE_MODEL_KEY: model_key: there is no such setting$"):
        load_settings()


def test_notes_are_written_by_the_served_writer_or_a_small_local_model(tmp_path):
    def notes(**flags):
        model = load_settings(home=tmp_path, **flags).models.notes
        return model.name, model.url, model.api_key.get_secret_value()

    served = {"model": "big", "model_url": "http://127.0.0.1:1/v1", "model_api_key": "secret"}
    assert notes() == ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "", "")
    assert notes(**served) == ("big", "http://127.0.0.1:1/v1", "secret")
    assert notes(**served, models={"notes": {"name": "mine"}}) == ("mine", "", "")
    assert notes(**served, models={"notes": {"url": "http://127.0.0.1:2/v1"}}) == ("", "http://127.0.0.1:2/v1", "")
