"""`videoevolve transcript`"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, plain, progress_bar
from videoevolve.cli.session import Language, NoSubtitles, Terms, VideoArgument, missing
from videoevolve.core.errors import InputError, NotFound
from videoevolve.core.transcripts.formats import TranscriptFormat, format_cues
from videoevolve.library.speech_options import NO_SPEECH_OPTIONS, SpeechOptions, speech_options

if TYPE_CHECKING:
    from videoevolve.core.media import Transcript


def command(
    video: VideoArgument,
    subtitles: Annotated[Path | None, typer.Option(help="Show this subtitle file's cues; nothing is stored.")] = None,
    no_subtitles: NoSubtitles = False,
    language: Language = "",
    terms: Terms = None,
    format: Annotated[TranscriptFormat, typer.Option(help="Plain text, SRT or WebVTT.")] = "text",
    corrected: Annotated[Path | None, typer.Option("--replace", help="Store this corrected transcript.")] = None,
    rename_speaker: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="May be repeated.")] = None,
    json: Json = False,
) -> None:
    """Print or correct a transcript. Speech is recognised only for a file that is not in the library."""
    speech = speech_options(terms or (), no_subtitles, subtitles_given=subtitles is not None)
    if corrected or rename_speaker:
        if subtitles or language or speech != NO_SPEECH_OPTIONS:
            raise InputError("--replace and --rename-speaker go with no option that chooses subtitles or speech")
        transcript = _corrected(video, corrected, rename_speaker or [])
        if json:
            emit(transcript)
        else:
            notice(f"the transcript of {video} is stored: {len(transcript.cues)} cues")
        return
    stored = _stored(video, subtitles, language) if speech == NO_SPEECH_OPTIONS else None
    transcript = stored or _previewed(Path(video), subtitles, language, speech)
    for line in (*transcript.notices, *([missing(transcript.gaps)] if transcript.gaps else [])):
        notice(line)
    if json:
        emit(transcript)
        return
    print(plain(format_cues(transcript.cues, format)), end="", flush=True)
    if not transcript.cues and not transcript.gaps:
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


def _previewed(file: Path, subtitles: Path | None, language: str, speech: SpeechOptions) -> "Transcript":
    from videoevolve.client import Client

    with Client() as client, progress_bar() as bar:
        task = bar.add_task("recognising speech", total=1.0)
        return client.preview_transcript(
            file,
            subtitles=subtitles,
            language=language,
            terms=speech.terms,
            ignore_subtitles=speech.ignore_subtitles,
            on_progress=lambda share: bar.update(task, completed=share),
        )
