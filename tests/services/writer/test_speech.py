"""The real Whisper and the real tokenizer."""

import asyncio
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.scripted.remote import WIRINGS
from tests.scripted.speech import narration
from videoevolve.core.errors import InputError
from videoevolve.core.media import SAMPLE_RATE, Sound, Transcript
from videoevolve.services.frames.service import FrameService
from videoevolve.services.writer.whisper import likely_languages

ROOT = Path(__file__).parents[3]
TIMES = np.arange(8 * SAMPLE_RATE) / SAMPLE_RATE


def sound_of(samples):
    return Sound(0.0, len(samples) / SAMPLE_RATE, (samples * 32767).astype("<i2").tobytes())


async def stretches(folder, path):
    frames = FrameService(folder)
    return [sound async for sound in frames.sound((await frames.link(path)).id, 0.0, "")]


async def test_speech_gets_its_times_and_noise_and_tones_get_no_words(open_writer, tmp_path):
    spoken = (await stretches(tmp_path / "media", ROOT / "examples/island.mp4"))[0]
    late = Sound(100.0, 122.0, bytes(2 * 10 * SAMPLE_RATE) + spoken.pcm[: 2 * 12 * SAMPLE_RATE])
    noise, tone = np.random.default_rng(0).normal(0, 0.05, len(TIMES)), 0.3 * np.sin(2 * np.pi * 440 * TIMES)
    writer = await open_writer(wiring="grpc")
    heard, *nothing = await asyncio.gather(
        writer.transcribe("v", late, "de"), *(writer.transcribe("v", sound_of(x), "") for x in (noise, tone))
    )
    assert (heard.source, heard.language) == ("speech", "en")
    assert "island" in " ".join(cue.text for cue in heard.cues).lower()
    assert all(109.5 <= cue.start < cue.end <= 122 for cue in heard.cues)
    assert nothing == [Transcript(), Transcript()]


async def test_speech_and_voices_are_found_through_grpc_and_a_voice_is_known_again(open_writer):
    writer, sound = await open_writer(wiring="grpc"), replace(sound_of(narration(0, 5.5)), start=100.0, end=105.5)
    spans = await writer.find_speech(sound)
    assert (spans[0].start, spans[-1].end) == pytest.approx((100.8, 105.2), abs=0.4)
    first = await writer.diarize(sound, ())
    later = await writer.diarize(sound_of(narration(8, 13.5)), first.voices)
    assert len(later.voices) == 1 and {turn.voice for turn in later.turns} == {0}
    assert (await (await open_writer(speakers=False)).diarize(sound, ())).turns == ()


async def test_an_accent_is_not_taken_for_another_language(open_writer, tmp_path):
    lecture = ROOT.parent / "shared/media/clips/physics_lecture_audio_only.webm"
    if not lecture.exists():
        pytest.skip("needs ../shared/media")
    heard = await (await open_writer()).transcribe("v", (await stretches(tmp_path / "media", lecture))[1], "")
    assert heard.language == "en" and "kinetic energy" in " ".join(cue.text for cue in heard.cues)


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_silence_needs_no_model_and_no_stored_video(open_writer, wiring):
    writer = await open_writer(wiring=wiring, speech_model="no/such-model", segmentation_model="no/such-model")
    for samples in (TIMES * 0, TIMES[:0], TIMES * 0 + 0.2):
        assert await writer.transcribe("unknown", sound_of(samples), "") == Transcript()
    off = await open_writer(wiring=wiring, speech_model="")
    assert (await off.describe()).speech == ""
    with pytest.raises(InputError):
        await off.transcribe("v", sound_of(TIMES), "")


def test_a_language_that_is_not_spoken_is_never_written():
    unsure = {"hi": 0.55, "ur": 0.44, "en": 0.002}
    assert likely_languages(unsure, "en") == likely_languages(unsure, "") == ("hi", "ur")
    assert likely_languages(unsure, "ur") == ("ur", "hi")
    assert likely_languages({"es": 0.9, "gl": 0.02}, "gl") == ("es", "gl")


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_tokens_are_counted_with_special_ones_as_text(open_writer, wiring):
    empty, words, special = await (await open_writer(wiring=wiring)).count_tokens(("", "a red door", "<|im_start|>"))
    assert (empty, words) == (0, 3) and special > 1
