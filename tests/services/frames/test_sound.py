import wave

import av
import numpy as np
import pytest

from tests.scripted.speech import sound_file
from tests.scripted.videos import make_video, remux, tone
from videoevolve.core.media import SAMPLE_RATE, SoundTrack


async def heard(service, path, language=""):
    return [sound async for sound in service.sound((await service.link(path)).id, 0.0, language)]


def samples(sound):
    return np.frombuffer(sound.pcm, "<i2")


async def test_a_stretch_ends_in_a_pause(service, tmp_path):
    path = make_video(tmp_path / "a.m4a", 40, size=None, sound=lambda times: tone(times) * (abs(times - 24) > 0.3))
    first, second = await heard(service, path)
    assert first.end == second.start == pytest.approx(24, abs=0.3)


async def test_sound_that_starts_late_keeps_its_place(service, tmp_path):
    late = make_video(tmp_path / "late.mkv", 2, size=None, sound=True, start=3)
    (sound,) = await heard(service, remux(make_video(tmp_path / "v.mp4", 6), tmp_path / "a.mkv", [("eng", late)]))
    assert sound.start + np.argmax(abs(samples(sound)) > 3000) / SAMPLE_RATE == pytest.approx(3, abs=0.1)


async def test_language_picks_the_track(service, tmp_path):
    tracks = [
        (language, make_video(tmp_path / f"{language}.m4a", 1, size=None, sound=lambda times, hz=hz: tone(times, hz)))
        for language, hz in (("eng", 300), ("ger", 900))
    ]
    path = remux(make_video(tmp_path / "v.mp4", 1), tmp_path / "a.mkv", tracks)
    for language, pitch in (("", 300), ("de", 900), ("fr", 300)):
        (sound,) = await heard(service, path, language)
        assert abs(np.fft.rfft(samples(sound), SAMPLE_RATE)).argmax() == pitch
    english, german = await service.sound_tracks((await service.link(path)).id, "")
    assert (english, german) == (SoundTrack(1), SoundTrack(2, left_out="it is in another language, de"))


@pytest.mark.parametrize("other_channel", [1, -1, -0.8, 0])
async def test_a_voice_comes_through_in_any_phase_beside_louder_sound(service, tmp_path, other_channel):
    times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    voice, music = tone(times, 300), 1.5 * tone(times, 900)
    (sound,) = await heard(
        service, sound_file(tmp_path / "a.mka", np.stack([music + voice, music + other_channel * voice]))
    )
    spectrum = abs(np.fft.rfft(samples(sound), SAMPLE_RATE))
    assert spectrum[300] > 0.3 * spectrum[900]


@pytest.mark.parametrize(("channels", "layout"), [(3, None), (6, None), (16, None), (6, "5.1")])
async def test_every_channel_of_a_multitrack_recorder_is_heard(service, tmp_path, channels, layout):
    pitches = [200 + 100 * channel for channel in range(channels)]
    times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    pcm = (8000 * np.sin(2 * np.pi * np.outer(times, pitches))).astype("<i2")
    path = tmp_path / "a.wav"
    if layout:
        with av.open(str(path), "w") as output:
            frame = av.AudioFrame.from_ndarray(pcm.reshape(1, -1), "s16", layout)
            frame.rate = SAMPLE_RATE
            output.mux(output.add_stream("pcm_s16le", SAMPLE_RATE, layout=layout).encode(frame))
    else:
        with wave.open(str(path), "wb") as file:
            file.setparams((channels, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes(pcm.tobytes())
    (sound,) = await heard(service, path)
    levels = abs(np.fft.rfft(samples(sound), SAMPLE_RATE))[pitches]
    assert levels.min() > 0.3 * levels.max() > 0


async def test_no_sound_gives_none(service, tmp_path):
    assert await heard(service, make_video(tmp_path / "a.mp4", 1)) == []
