"""Subtitles replace recognition only where they cover the speech."""

from dataclasses import replace

import numpy as np
import pytest

from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_services
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.construction.base_speech import NOT_SPEECH, Hearing
from videoevolve.core.errors import ModelRejected
from videoevolve.core.hearing.listening import SavedParts
from videoevolve.core.media import SAMPLE_RATE, Cue, Sampling, Transcript
from videoevolve.core.memory.records import Recipe
from videoevolve.core.videos import LIBRARY, Video

TEXTS = ("We meet on Friday at the harbour", "Bring the charts and a coat", "The tide turns at noon", "That is all now")
SPEECH = tuple(Cue(10.0 * place + 1, 10.0 * place + 6, text) for place, text in enumerate(TEXTS))


class Listening(ScriptedWriter):
    """Hears only the lines whose sound was not muted."""

    async def transcribe(self, video_id, sound, *hints):
        heard, samples = await super().transcribe(video_id, sound, *hints), np.frombuffer(sound.pcm, "<i2")
        audible = (
            cue for cue in heard.cues if samples[round((cue.start + 2 - sound.start) * SAMPLE_RATE) :][:99].any()
        )
        return replace(heard, cues=tuple(audible))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("coverage") / "talk.m4a", 45, size=None, sound=True)


@pytest.fixture
def hear(tmp_path, recording):
    async def ignore(_):
        pass

    async def run(cues, writer, source="subtitle", speech="scripted"):
        async with scripted_services(tmp_path, writer=writer) as services:
            media = await services.frames.link(recording)
            await services.store.add_video(Video(media.id, LIBRARY, "talk", media, 0.0))
            hearing = Hearing(services, media, Recipe(Sampling(), "", speech), SavedParts("key", {}))
            return await hearing.run(Transcript(tuple(cues), source), ignore)

    return run


async def test_a_translation_that_covers_the_speech_is_trusted_unheard(hear):
    german = [replace(cue, text=f"Auf Deutsch: {cue.text[::-1]}") for cue in SPEECH]
    assert await hear(german, writer := Listening(speech=SPEECH)) == Transcript(tuple(german), "subtitle")
    assert not writer.called("transcribe")


async def test_speech_after_the_subtitles_end_is_recognised(hear):
    first_half = [replace(cue, text=cue.text.upper()) for cue in SPEECH[:2]]
    heard = await hear(first_half, Listening(speech=SPEECH))
    assert [cue.text for cue in heard.cues] == [cue.text for cue in (*first_half, *SPEECH[2:])]
    assert [cue.source for cue in heard.cues] == ["subtitle", "subtitle", "speech", "speech"]
    assert heard.notices == ("The subtitles leave out 00:10 of speech, which was recognised",)


async def test_subtitles_that_are_late_are_not_doubled(hear):
    late = tuple(replace(cue, start=cue.start + 4, end=cue.end + 4) for cue in SPEECH)
    assert (await hear(late, Listening(speech=SPEECH))).cues == late


async def test_a_meeting_transcript_is_kept_and_a_busy_chat_stands_beside_the_speech(hear):
    named = tuple(replace(cue, speaker="Ann") for cue in SPEECH)
    assert (await hear(named, Listening(speech=SPEECH))).cues == named
    chat = [
        Cue(3.0 * place, 3.0 * place + 3, f"is tide {word} late?", "Bo") for place, word in enumerate("abcdefghijklm")
    ]
    heard = await hear(chat, Listening(speech=SPEECH))
    assert [cue.text for cue in heard.cues if cue.source == "speech"] == list(TEXTS)
    assert (sum(cue.source == "aside" for cue in heard.cues), heard.notices) == (len(chat), (NOT_SPEECH,))


@pytest.mark.parametrize("text", ["Camera 1", "[music]"])
async def test_one_cue_that_is_shown_throughout_covers_nothing(hear, text):
    heard = await hear([Cue(0.0, 45.0, text)], Listening(speech=SPEECH))
    assert [cue.text for cue in heard.cues] == [text, *TEXTS]


async def test_nothing_is_recognised_for_a_corrected_transcript_or_without_a_speech_model(hear):
    writer = Listening(speech=SPEECH)
    for options in ({"source": "edited"}, {"speech": ""}):
        assert (await hear(SPEECH[:1], writer, **options)).cues == SPEECH[:1]
    assert not writer.called("transcribe")


async def test_subtitles_that_cover_the_speech_are_used_when_they_cannot_be_checked(hear):
    class Absent(ScriptedWriter):
        async def transcribe(self, *_):
            raise ModelRejected("no such model")

    named = tuple(replace(cue, speaker="Ann") for cue in SPEECH)
    heard = await hear(named, Absent(speech=SPEECH))
    assert heard.cues == named and "no such model" in heard.notices[0]
