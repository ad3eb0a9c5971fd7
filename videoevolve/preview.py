"""The transcript of a file that is not in the library, made in a scratch folder and kept nowhere."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from videoevolve.core.construction.base_speech import Hearing
from videoevolve.core.hearing.listening import SavedParts
from videoevolve.core.limits import MAX_DURATION
from videoevolve.core.media import Transcript
from videoevolve.core.memory.tracks import BLANK_RECIPE
from videoevolve.library.ingest import Ingest
from videoevolve.library.speech_options import SpeechOptions
from videoevolve.library.subtitles import IGNORED, parse_subtitle_file, read_subtitles
from videoevolve.services.frames.sidecar import EXTENSIONS, find_sidecar
from videoevolve.settings import Settings
from videoevolve.wiring import scratch


async def preview_transcript(
    settings: Settings,
    file: Path,
    subtitles: Path | None,
    language: str,
    speech: SpeechOptions,
    on_progress: Callable[[float], None] | None,
) -> Transcript:
    """The cues that `add` would give the models. `file` may also be a subtitle file by itself."""

    async def advance(share: float) -> None:
        if on_progress:
            on_progress(share)

    async with scratch(settings) as wiring:
        frames = wiring.frames
        if file.suffix.lower() in EXTENSIONS and not subtitles:
            alone = read_subtitles(file)
            return await frames.parse_subtitles(alone.name, alone.data, MAX_DURATION)
        media = await wiring.link(file)
        given = None
        if speech.ignore_subtitles:
            given = IGNORED
        elif path := subtitles or find_sidecar(file, language):
            given = await parse_subtitle_file(frames, read_subtitles(path, "given" if subtitles else "beside"), media)
        await Ingest(wiring.services, settings).register(media, file.name, "transcript")
        recipe = replace(BLANK_RECIPE, speech=settings.writer.speech_model, language=language, terms=speech.terms)
        transcript = await Hearing(wiring.services, media, recipe, SavedParts(media.id, {})).run(given, advance)
        return replace(transcript, gaps=(*media.gaps, *transcript.gaps))
