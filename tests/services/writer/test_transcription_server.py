"""Recognition on a loopback server with OpenAI's transcription route, with the real speech detector."""

import io
import json
import threading
import wave
from contextlib import contextmanager
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tests.scripted.speech import narration, pause
from videoevolve.core.errors import BadReply, ModelRejected
from videoevolve.core.media import SAMPLE_RATE, Sound
from videoevolve.services.writer.samples import pcm_of
from videoevolve.services.writer.speech import UNHEARD

TEXT = "The ferry leaves from the pier. It takes twenty minutes."
KEY = "key-for-the-ears"


@contextmanager
def transcription_server(reply):
    """Yields the URL and the forms that it got. `reply(form, seconds)` gives a status and a body."""
    forms = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            message = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
            form = {
                part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
                for part in message.get_payload()
            }
            with wave.open(io.BytesIO(form.pop("file"))) as sound:
                seconds = sound.getnframes() / sound.getframerate()
            forms.append({name: value.decode() for name, value in form.items()})
            allowed = (self.path, self.headers["Authorization"]) == ("/v1/audio/transcriptions", f"Bearer {KEY}")
            status, data = reply(forms[-1], seconds) if allowed else (401, {"error": {"message": "bad key"}})
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(data).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", forms
        finally:
            server.shutdown()


def with_word_times(form, seconds):
    """As OpenAI replies: the words have no punctuation, and the language is a name."""
    words = TEXT.replace(".", "").split()
    step = seconds / len(words)
    timed = [{"word": word, "start": place * step, "end": (place + 1) * step} for place, word in enumerate(words)]
    segments = [{"text": f" {TEXT}", "start": 0, "end": seconds, "avg_logprob": -0.2}]
    return 200, {"text": TEXT, "language": "english", "words": timed, "segments": segments}


def without_times(form, seconds):
    return (200, {"text": TEXT}) if form["response_format"] == "json" else (400, {"error": {"message": "only json"}})


@pytest.fixture
def transcribe(open_writer):
    """Sends a stretch that starts at 100 s, with speech from 106 to 110 s."""

    async def call(url, key=KEY):
        samples = np.concatenate([pause(5), narration(8, 13.5)])
        writer = await open_writer(speech_model="whisper-1", speech_url=url, speech_api_key=key)
        sound = Sound(100.0, 100 + len(samples) / SAMPLE_RATE, pcm_of(samples))
        try:
            return await writer.transcribe("v", sound, "eng", ("Puffin", "Zürich"))
        finally:
            await writer.close()

    return call


@pytest.mark.parametrize("reply", [with_word_times, without_times])
async def test_a_reply_becomes_lines_on_the_players_clock(transcribe, reply):
    with transcription_server(reply) as (url, forms):
        heard = await transcribe(url)
    assert [cue.text for cue in heard.cues] == ["The ferry leaves from the pier.", "It takes twenty minutes."]
    assert (heard.cues[0].start, heard.cues[1].end) == pytest.approx((106, 110), abs=0.6)
    assert (heard.language, heard.gaps) == ("en", ())
    assert forms[-1].items() >= {"model": "whisper-1", "language": "en", "prompt": "Puffin, Zürich."}.items()


@pytest.mark.parametrize("text", ["", "[Music]", "la " * 80])
async def test_speech_that_gets_no_words_is_a_gap(transcribe, text):
    with transcription_server(lambda *_: (200, {"text": text})) as (url, _):
        heard = await transcribe(url)
    (gap,) = heard.gaps
    assert (heard.cues, gap.reason) == ((), UNHEARD) and (gap.start, gap.end) == pytest.approx((106, 110), abs=0.6)


async def test_a_refused_key_and_a_strange_reply_are_named(transcribe):
    with transcription_server(lambda *_: (200, {"choices": []})) as (url, _):
        with pytest.raises(ModelRejected, match="API key"):
            await transcribe(url, key="another-key")
        with pytest.raises(BadReply, match="sent no transcription"):
            await transcribe(url)
