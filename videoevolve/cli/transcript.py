"""`videoevolve transcript`"""

from dataclasses import replace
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
    from videoevolve.core.construction.base_speech import Hearing
    from videoevolve.core.hearing.listening import SavedParts
    from videoevolve.core.limits import MAX_DURATION
    from videoevolve.core.memory.tracks import BLANK_RECIPE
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
        given = None
        if path := subtitles or find_sidecar(file, language):
            found = read_subtitles(path)
            given = await frames.parse_subtitles(found.name, found.data, media.duration, media.id)
        ingest = Ingest(wiring.services, settings)
        await ingest.register(media, file.name, "transcript")
        recipe = replace(BLANK_RECIPE, speech=settings.writer.speech_model, language=language)
        with progress_bar() as bar:
            task = bar.add_task("recognising speech", total=1.0)

            async def advance(share: float) -> None:
                bar.update(task, completed=share)

            transcript = await Hearing(wiring.services, media, recipe, SavedParts(media.id, {})).run(given, advance)
        for sentence in transcript.notices:
            notice(sentence)
        if gaps := (*media.gaps, *transcript.gaps):
            notice(missing(gaps))
        return transcript
