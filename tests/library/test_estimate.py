from types import SimpleNamespace

from videoevolve.library.estimate import estimate
from videoevolve.settings import load_settings


def test_an_estimate_names_every_server_that_would_get_data(tmp_path):
    writer = {"url": "http://one:8000/v1", "replicas": "http://user:secret@two:8000/v1"}
    settings = load_settings(home=tmp_path, models={"writer": writer}, writer={"speech_url": "http://speech:9000/v1"})
    media = SimpleNamespace(duration=90.0, width=640, height=360, has_sound=True)
    transfers = estimate(settings, media, has_subtitles=False, strategy="none").transfers
    assert [transfer.host for transfer in transfers] == ["one:8000, two:8000", "speech:9000"]
