"""`videoevolve transcript`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, progress_bar, say
from videoevolve.cli.session import Language, missing, table
from videoevolve.core.clock import time_range

if TYPE_CHECKING:
    from videoevolve.core.media import Transcript


def command(
    file: Path,
    subtitles: Annotated[Path | None, typer.Option(help="A subtitle file, in place of one beside the video.")] = None,
    language: Language = "",
    json: Json = False,
) -> None:
    """Print the cues that models get. Speech is recognised only if there are none."""
    import asyncio

    transcript = asyncio.run(_transcript(file, subtitles, language))
    if json:
        emit(transcript)
    elif transcript.cues:
        say(table((time_range(cue.start, cue.end), cue.text) for cue in transcript.cues))
    else:
        notice(f"{file.name} has no subtitles, and no speech was found")


async def _transcript(file: Path, subtitles: Path | None, language: str) -> "Transcript":
    from videoevolve.core.construction.base_speech import Recognition
    from videoevolve.core.limits import MAX_DURATION
    from videoevolve.library.ingest import Ingest
    from videoevolve.library.subtitles import read_subtitles
    from videoevolve.services.frames.sidecar import EXTENSIONS, find_sidecar
    from videoevolve.settings import load_settings
    from videoevolve.wiring import scratch

    settings = load_settings()
    async with scratch(settings) as wiring:
        frames = wiring.frames
        if file.suffix.lower() in EXTENSIONS and not subtitles:
            alone = read_subtitles(file)
            return await frames.parse_subtitles(alone.name, alone.data, MAX_DURATION)
        media = await wiring.link(file)
        if path := subtitles or find_sidecar(file, language):
            given = read_subtitles(path)
            return await frames.parse_subtitles(given.name, given.data, media.duration)
        track = await frames.subtitles(media.id, language)
        if track.cues or not (media.has_sound and settings.writer.speech_model):
            return track
        await Ingest(wiring.services, settings).register(media, file.name, "transcript")
        recognition = Recognition(wiring.services, media, media.id, language, {})
        with progress_bar() as bar:
            task = bar.add_task("recognising speech", total=1.0)

            async def advance(share: float) -> None:
                bar.update(task, completed=share)

            await recognition.run(advance)
        if gaps := (*media.gaps, *recognition.gaps):
            notice(missing(gaps))
        return recognition.transcript()
