from pathlib import Path

import pytest

from tests.scripted.videos import make_video, remux
from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue, Transcript

SHARED = Path(__file__).parents[5] / "shared" / "media"
FILES = {
    "srt": "1\n00:00:01,000 --> 00:00:02,500\nANN: <i>{}</i>,\nfriend\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.500\n<v ANN>{},\nfriend\n",
    "ass": "[Script Info]\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:01.00,0:00:02.50,Default,ANN,0,0,0,,{{\\i1}}{},\\Nfriend\n",
}


@pytest.mark.parametrize("kind", FILES)
async def test_language_picks_among_text_tracks(service, tmp_path, kind):
    tracks = []
    for language, word in (("eng", "Hello"), ("ger", "Grüße")):
        (path := tmp_path / f"{language}.{kind}").write_text(FILES[kind].format(word), encoding="utf-8")
        tracks.append((language, path))
    media = await service.link(remux(make_video(tmp_path / "v.mp4", 4), tmp_path / "a.mkv", tracks))
    for asked, text, language in (("de", "Grüße, friend", "de"), ("", "Hello, friend", "en")):
        assert await service.subtitles(media.id, asked) == Transcript((Cue(1, 2.5, text, "ANN"),), "subtitle", language)


async def test_a_track_in_another_language_never_stands_in(service, tmp_path):
    (english := tmp_path / "en.srt").write_text(FILES["srt"].format("Hello"))
    picture, sound = make_video(tmp_path / "v.mp4", 4), make_video(tmp_path / "s.m4a", 4, size=None, sound=True)
    media = await service.link(remux(picture, tmp_path / "a.mkv", [("eng", english), ("ger", sound)]))
    assert await service.subtitles(media.id, "de") == Transcript(
        notices=("The video has no subtitles in 'de', only in en, so its speech is used",)
    )
    with pytest.raises(InputError, match="no subtitles in 'fr', only in en, and no sound"):
        await service.subtitles(media.id, "fr")


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real files in ../shared/media are absent")
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("clips/nasa_13013.mp4", 4),
        ("formats/media3_sample_with_vtt_subtitles.mkv", 1),
        ("formats/media3_fragmented_captions.mp4", 1),
        ("formats/media3_sample_with_pgs_subtitles.mkv", 0),
        ("formats/media3_sample_with_chapters.mp4", 0),
    ],
)
async def test_real_tracks(service, name, count):
    media = await service.link(SHARED / name)
    assert len((await service.subtitles(media.id, "")).cues) == count
