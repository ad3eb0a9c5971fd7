import pytest

from videoevolve.services.frames.sidecar import find_sidecar

ZOOM = "GMT20260105-100000_Recording"


@pytest.mark.parametrize(
    ("video", "beside", "language", "found"),
    [
        ("talk.mp4", "talk.srt talk.en.srt", "", "talk.srt"),
        ("talk.mp4", "talk.en.VTT", "", "talk.en.VTT"),
        ("talk.mp4", "talk.mp4.srt", "", "talk.mp4.srt"),
        ("talk.mp4", "talk.srt talk.en.srt talk.ger.srt", "de", "talk.ger.srt"),
        ("talk.mp4", "talk.srt talk.German.srt", "de-AT", "talk.German.srt"),
        ("talk.mp4", "talk.pt-PT.srt talk.pt-BR.srt", "pt-PT", "talk.pt-PT.srt"),
        ("talk.mp4", "talk.en.forced.srt talk.en.sdh.srt", "en", "talk.en.sdh.srt"),
        ("talk.mp4", "talk.en.srt", "de", None),
        ("v1.2[a]*.mp4", "v1.srt v1.2a.srt v1.2[a]*.srt", "", "v1.2[a]*.srt"),
        ("talk.mp4", "talk2.srt talk.part2.srt talk.old.srt talk.txt", "", None),
        ("talk.mp4", "talk.de.mp4 talk.de.srt", "", None),
        ("talk.mp4", "talk.sub", "", "talk.sub"),
        ("talk.mp4", "talk.sub talk.idx", "", None),
        ("talk.mp4", "talk.transcript.txt talk.chat.txt", "", "talk.transcript.txt"),
        (f"{ZOOM}.m4a", f"{ZOOM}.cc.vtt {ZOOM}.transcript.vtt", "", f"{ZOOM}.transcript.vtt"),
        (f"{ZOOM}_gallery_1920x1080.mp4", f"{ZOOM}.m4a {ZOOM}.transcript.vtt", "", f"{ZOOM}.transcript.vtt"),
        ("talk.mp4", "talk.webm talk.srt", "", "talk.srt"),
    ],
)
def test_find_sidecar(tmp_path, video, beside, language, found):
    for name in (video, *beside.split()):
        (tmp_path / name).touch()
    assert find_sidecar(tmp_path / video, language) == (found and tmp_path / found)
