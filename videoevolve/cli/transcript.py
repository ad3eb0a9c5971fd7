"""`videoevolve transcript`"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, plain, progress_bar
from videoevolve.cli.session import Language, VideoArgument, missing
from videoevolve.core.errors import InputError, NotFound
from videoevolve.core.transcripts.formats import TranscriptFormat, format_cues

if TYPE_CHECKING:
    from videoevolve.core.media import Transcript


def command(
    video: VideoArgument,
    subtitles: Annotated[Path | None, typer.Option(help="Show this subtitle file's cues; nothing is stored.")] = None,
    language: Language = "",
    format: Annotated[TranscriptFormat, typer.Option(help="Plain text, SRT or WebVTT.")] = "text",
    corrected: Annotated[Path | None, typer.Option("--replace", help="Store this corrected transcript.")] = None,
    rename_speaker: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="May be repeated.")] = None,
    json: Json = False,
) -> None:
    """Print or correct a transcript. Speech is recognised only for a file that is not in the library."""
    if corrected or rename_speaker:
        if subtitles or language:
            raise InputError("--subtitles and --language do not go with --replace or --rename-speaker")
        transcript = _corrected(video, corrected, rename_speaker or [])
        if json:
            emit(transcript)
        else:
            notice(f"the transcript of {video} is stored: {len(transcript.cues)} cues")
        return
    transcript = _stored(video, subtitles, language) or _previewed(Path(video), subtitles, language)
    for line in (*transcript.notices, *([missing(transcript.gaps)] if transcript.gaps else [])):
        notice(line)
    if json:
        emit(transcript)
        return
    print(plain(format_cues(transcript.cues, format)), end="", flush=True)
    if not transcript.cues:
        notice(f"{Path(video).name} has no subtitles, and no speech was found")


def _corrected(video: str, file: Path | None, renamings: list[str]) -> "Transcript":
    from videoevolve.client import Client

    names = {}
    for renaming in renamings:
        old, equals, new = renaming.partition("=")
        if not equals:
            raise InputError(f"--rename-speaker takes OLD=NEW, and {renaming!r} has no equals sign")
        names[old.strip()] = new
    with Client() as client:
        if file:
            client.replace_transcript(video, file)
        return client.rename_speakers(video, names) if names else client.transcript(video)


def _stored(video: str, subtitles: Path | None, language: str) -> "Transcript | None":
    """The library's own transcript. None for a file that it has no finished memory of, in the language asked for."""
    from videoevolve.settings import load_settings

    is_file, settings = Path(video).is_file(), load_settings()
    has_library = settings.url or settings.services.store or (settings.home / "media").is_dir()
    if subtitles or (is_file and not has_library):
        return None

    from videoevolve.client import Client

    with Client(settings=settings) as client:
        if not is_file:
            return client.transcript(video)
        with suppress(NotFound):
            known = client.video(video)
            if known.version_id and language in ("", known.language):
                if known.subtitles_problem:
                    notice(known.subtitles_problem)
                return client.transcript(known)
    return None


def _previewed(file: Path, subtitles: Path | None, language: str) -> "Transcript":
    import asyncio

    return asyncio.run(_transcript(file, subtitles, language))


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
        return replace(transcript, gaps=(*media.gaps, *transcript.gaps))
