"""The port of the frozen Writer. No call has room for a question."""

from dataclasses import dataclass
from typing import Protocol

from videoevolve.core.media import Cue, Frame, Sound, Span, Transcript, Window
from videoevolve.core.memory.delta import Claim, Focus
from videoevolve.core.memory.records import Link, Notes, ScreenText


@dataclass(frozen=True, slots=True)
class WriterCard:
    """What the Writer says of itself. `writer`, `speech` and `screen_text` name the models of the tracks.

    A name changes whenever that track's output would, and is empty where the track is off.
    """

    writer: str
    speech: str
    tokenizer: str
    concurrency: int
    context: int
    screen_text: str = ""
    reads_cues: bool = False
    """Whether a model puts what is said into the notes, in its own words."""


@dataclass(frozen=True, slots=True)
class MacroBrief:
    """As much of a Macro as the Writer needs to group it with others."""

    id: str
    start: float
    end: float
    label: str
    summary: str
    entities: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Group:
    """A proposed Super."""

    id: str
    label: str
    description: str
    entities: tuple[str, ...]
    macro_ids: tuple[str, ...]
    span: Span | None = None
    """Its own times, where they are not those of its Macros. With them it may have no Macro."""
    file_title: bool = False


@dataclass(frozen=True, slots=True)
class Grouping:
    """Supers as the Writer proposed them, unchecked; `relations` are between group ids."""

    groups: tuple[Group, ...] = ()
    relations: tuple[Link, ...] = ()


@dataclass(frozen=True, slots=True)
class NamedCue:
    """A cue with the id by which a claim cites it."""

    id: str
    cue: Cue


@dataclass(frozen=True, slots=True)
class Observation:
    """One supplemental look. A format repair sends the frames again, so it happens only where `may_repair`."""

    start: float
    end: float
    frames: tuple[Frame, ...]
    cues: tuple[NamedCue, ...]
    focus: tuple[Focus, ...]
    known: tuple[str, ...]
    """What the memory already says of this range, for comparison."""
    max_tokens: int
    may_repair: bool


@dataclass(frozen=True, slots=True)
class Observed:
    """The claims of one closer look, and how many frames were sent for it. An unusable reply gives no claims."""

    claims: tuple[Claim, ...]
    frames: int


@dataclass(frozen=True, slots=True)
class Voice:
    """A voice, known by a few seconds of its speech. Each sample is in the format of `Sound.pcm`."""

    samples: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class SpeakerTurn:
    """A time during which one voice speaks. `voice` is its place among the voices."""

    start: float
    end: float
    voice: int


@dataclass(frozen=True, slots=True)
class Diarization:
    """The turns of one stretch, and the voices to pass on to the next: those given, then any new ones."""

    turns: tuple[SpeakerTurn, ...]
    voices: tuple[Voice, ...]


@dataclass(frozen=True, slots=True)
class ChapterText:
    """What is said in one chapter, in sections that each fit a prompt."""

    sections: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class DraftPoint:
    """A key point, unchecked, and the index of the section that it was written from."""

    text: str
    section: int


@dataclass(frozen=True, slots=True)
class ChapterDraft:
    """The title and the points are empty where the model wrote nothing that could be used."""

    title: str = ""
    points: tuple[DraftPoint, ...] = ()


class Writer(Protocol):
    async def describe(self) -> WriterCard:
        """The Writer's card. This loads no model."""

    async def check_model(self) -> str:
        """Tries the generative model with a schema, a long prompt and a picture, and says what was found."""

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        """Records for one Macro, from its frames and the cues that overlap it. `duration` is the whole video's."""

    async def read_screen(self, video_id: str, window: Window) -> ScreenText:
        """The text on screen during one Macro, from all of its frames."""

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        """Group a run of Macros that fits the model's context. A Writer with no model for that proposes nothing."""

    async def observe(self, video_id: str, observation: Observation) -> Observed: ...

    async def transcribe(self, video_id: str, sound: Sound, language: str, terms: tuple[str, ...] = ()) -> Transcript:
        """Speech in the language spoken, for which `language` is a hint. `terms` are spellings to prefer.

        Silence has no cues, and speech in which no words could be made out is a gap.
        """

    async def find_speech(self, sound: Sound) -> tuple[Span, ...]:
        """The spans in which somebody speaks. This costs far less than `transcribe`."""

    async def diarize(self, sound: Sound, voices: tuple[Voice, ...]) -> Diarization:
        """Who speaks when. `voices` are those of the recording's earlier stretches."""

    async def summarise(self, video_id: str, chapters: tuple[ChapterText, ...]) -> tuple[ChapterDraft, ...]:
        """A draft for each chapter, by the notes model. A local one is fetched and loaded for this call alone."""

    async def read_text(self, frames: tuple[Frame, ...]) -> tuple[str, ...]:
        """What OCR reads in each frame."""

    async def count_tokens(self, texts: tuple[str, ...]) -> tuple[int, ...]:
        """The length of each text, by the tokenizer that the card names."""
