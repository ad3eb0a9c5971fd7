"""A Writer with no model. It names each frame's colour: a red stretch is the Event "A red scene"."""

import io
from itertools import groupby

import numpy as np
from PIL import Image, UnidentifiedImageError

from videoevolve.core.media import Cue, Span, Transcript
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import Entity, Event, Notes, OCRText, ScreenText
from videoevolve.core.ports.writer import ChapterDraft, Diarization, Group, Grouping, Observed, WriterCard

COLOURS = {
    "black": (0, 0, 0),
    "white": (255, 255, 255),
    "grey": (128, 128, 128),
    "red": (255, 0, 0),
    "green": (0, 200, 0),
    "blue": (0, 0, 255),
    "yellow": (255, 255, 0),
    "cyan": (0, 255, 255),
    "magenta": (255, 0, 255),
}


def colour_of(jpeg):
    """The name nearest to the picture's mean. Bytes that are no picture are their own name: `b"red"`."""
    try:
        picture = Image.open(io.BytesIO(jpeg))
    except UnidentifiedImageError:
        return jpeg.decode(errors="ignore")
    picture.draft("RGB", (8, 8))
    mean = np.asarray(picture.convert("RGB")).mean(axis=(0, 1))
    return min(COLOURS, key=lambda name: np.abs(mean - COLOURS[name]).sum())


class ScriptedWriter:
    """Never copies a cue into its notes.

    `calls` holds `(method, *arguments)` for each call. `failures` maps a Macro's start to the error that writing it
    raises. `events` and `texts` are `(start, end, words)` to add to the Macro that holds `start`; `read_text` gives
    the `texts` on screen at a frame's time. `speech` is the cues that any sound holds; by default one in 30 s,
    unless it is silent. `drafts` is what `summarise` gives for the first chapters; the rest get empty ones.
    """

    def __init__(self, *, events=(), texts=(), speech=None, name="scripted", concurrency=4, context=8192):
        self.card = WriterCard(name, "scripted-speech", "words", concurrency, context, "scripted-ocr")
        self.events, self.texts, self.speech = events, texts, speech
        self.failures = {}
        self.drafts = []
        self.calls = []

    def called(self, method):
        return [call[1:] for call in self.calls if call[0] == method]

    async def describe(self):
        return self.card

    async def check_model(self):
        return "scripted"

    async def write_macro(self, video_id, window, cues, duration):
        self.calls.append(("write_macro", video_id, window, cues))
        if window.start in self.failures:
            raise self.failures[window.start]
        shots = [(name, next(run).time) for name, run in groupby(window.frames, key=lambda f: colour_of(f.jpeg))]
        ends = [start for _, start in shots[1:]] + [window.end]
        seen = [(start, end, f"A {name} scene") for (name, start), end in zip(shots, ends, strict=False)]
        seen += [event for event in self.events if window.start <= event[0] < window.end]
        summary = ". ".join(words for _, _, words in seen) or "Someone speaks"
        return Notes(
            label=summary.split(". ")[0],
            summary=f"{summary}.",
            events=tuple(Event(f"e{i}", words, start, end) for i, (start, end, words) in enumerate(seen)),
            entities=tuple(Entity(f"n{i}", f"{name} backdrop") for i, name in enumerate(dict(shots))),
        )

    async def read_screen(self, video_id, window):
        self.calls.append(("read_screen", video_id, window))
        texts = [text for text in self.texts if window.start <= text[0] < window.end]
        return ScreenText(tuple(OCRText(f"t{i}", words, start, end) for i, (start, end, words) in enumerate(texts)))

    async def group(self, video_id, macros):
        """Neighbours with one label go together."""
        self.calls.append(("group", video_id, macros))
        runs = [list(run) for _, run in groupby(macros, key=lambda brief: brief.label)]
        return Grouping(
            tuple(
                Group(f"g{i}", run[0].label, run[0].summary, run[0].entities, tuple(brief.id for brief in run))
                for i, run in enumerate(runs)
            )
        )

    async def observe(self, video_id, observation):
        """One claim for each colour, citing the first frame that shows it."""
        self.calls.append(("observe", video_id, observation))
        first = {colour_of(frame.jpeg): frame for frame in reversed(observation.frames)}
        claims = [Claim(f"A {name} flash at {f.time:g} s", f.time, f.time, (f.id,)) for name, f in first.items()]
        return Observed(tuple(sorted(claims, key=lambda claim: claim.start)), len(observation.frames))

    async def transcribe(self, video_id, sound, language, terms=()):
        self.calls.append(("transcribe", video_id, sound.start, language, terms))
        if self.speech is not None:
            cues = tuple(cue for cue in self.speech if sound.start <= cue.start < sound.end)
        elif np.abs(np.frombuffer(sound.pcm, "<i2").astype(int)).max(initial=0) > 100:
            starts = np.arange(sound.start, sound.end, 30).tolist()
            cues = tuple(Cue(at, min(at + 30, sound.end), f"Words spoken from second {at:.0f}") for at in starts)
        else:
            cues = ()
        return Transcript(cues, "speech", language or "en") if cues else Transcript()

    async def find_speech(self, sound):
        """Only the scripted `speech` counts, so that subtitles over a tone are all that is said."""
        return tuple(Span(cue.start, cue.end) for cue in self.speech or () if sound.start <= cue.start < sound.end)

    async def diarize(self, sound, voices):
        return Diarization((), voices)

    async def summarise(self, video_id, chapters):
        self.calls.append(("summarise", video_id, chapters))
        return (*self.drafts, *[ChapterDraft()] * len(chapters))[: len(chapters)]

    async def read_text(self, frames):
        self.calls.append(("read_text", frames))
        return tuple(" ".join(words for start, end, words in self.texts if start <= f.time < end) for f in frames)

    async def count_tokens(self, texts):
        return tuple(len(text.split()) for text in texts)
