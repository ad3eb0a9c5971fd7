"""`videoevolve add`"""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from videoevolve.cli.batch import build_each
from videoevolve.cli.output import Json, emit, notice, one_line, say
from videoevolve.cli.session import Language, NoSubtitles, Terms, showing_progress
from videoevolve.core.clock import timestamp
from videoevolve.core.errors import InputError

if TYPE_CHECKING:
    from videoevolve.client import Client
    from videoevolve.library.views import Estimate, VideoView

MEDIA_SUFFIX = re.compile(
    r"\.(3g2|3gp|asf|avi|divx|dv|f4v|flv|m2ts?|m2v|m4v|mkv|mov|mp4|mpe?g|mts|mxf|ogv|ps|qt|rm|rmvb|ts|vob|webm|wmv"
    r"|aac|ac3|aiff?|amr|caf|flac|m4a|m4b|mka|mp2|mp3|oga|ogg|opus|wav|weba|wma)",
    re.IGNORECASE,
)


def media_files(paths: list[Path]) -> list[Path]:
    """A folder stands for the media in it and below it, hidden files apart."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        found = sorted(
            file
            for file in path.rglob("*")
            if MEDIA_SUFFIX.fullmatch(file.suffix)
            and file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        if not found:
            raise InputError(f"{path} has no video or sound files in it")
        files += found
    return files


def command(
    paths: Annotated[list[str], typer.Argument(metavar="FILE|FOLDER|URL...")],
    subtitles: Annotated[Path | None, typer.Option(help="A subtitle file, in place of one beside the video.")] = None,
    no_subtitles: NoSubtitles = False,
    language: Language = "",
    terms: Terms = None,
    augment: Annotated[
        Literal["none", "uniform", "random", "learned"] | None, typer.Option(help="How to add a Delta to the memory.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be sent where, and add nothing.")] = False,
    json: Json = False,
) -> None:
    """Write videos into memory."""
    from videoevolve.client import Client
    from videoevolve.library.download import is_url, shown_url
    from videoevolve.library.speech_options import speech_options

    if not all(paths):  # as a path it would mean the current folder
        raise InputError("a file's name is empty")
    if any(path.lower().startswith(("rtsp://", "rtsps://")) for path in paths):  # not quoted: it may hold a password
        raise InputError("a camera never becomes a finished file; record it with `videoevolve watch`")
    urls = list(dict.fromkeys(filter(is_url, paths)))
    files = media_files([Path(path) for path in paths if not is_url(path)])
    if urls and dry_run:
        raise InputError("--dry-run downloads nothing, so it cannot tell what a URL would take")
    if subtitles and len(files) + len(urls) > 1:
        raise InputError("--subtitles goes with one video; for several, put each subtitle file beside its video")
    speech = speech_options(terms or (), no_subtitles, subtitles_given=subtitles is not None)
    options: dict[str, Any] = {
        "subtitles": subtitles,
        "language": language,
        "augment": augment,
        "ignore_subtitles": no_subtitles,
    }
    with Client() as client:
        if not dry_run:
            add = partial(_add, client, terms=speech.terms, **options)
            work = {str(file): partial(add, file) for file in files}
            for number, url in enumerate(urls, 1):
                name = shown_url(url)  # two URLs may differ only in what is not shown
                work[f"{name} ({number})" if name in work else name] = partial(add, url)
            return build_each(work, json)
        estimates = {}
        for file in files:
            try:
                estimates[file] = client.estimate(file, **options)
            except InputError as error:
                if len(files) == 1:
                    raise
                notice(f"error: {error}")
        _report(estimates, client.settings.url, json)
        if len(estimates) < len(files):
            raise typer.Exit(2)


def _add(
    client: "Client", source: Path | str, on_progress: Callable[["VideoView"], None], **options: Any
) -> "VideoView":
    with ExitStack() as stack:
        show = stack.enter_context(showing_progress())

        def on_download(received: int, total: int | None) -> None:
            if total:
                show("downloading", received / total)
            else:
                show(f"downloading a file of unknown size: {received // 10**7 * 10} MB", 0.0)

        def on_build(video: "VideoView") -> None:
            stack.close()
            on_progress(video)

        video = client.add(source, on_download=on_download, on_progress=on_build, **options)
    name = source.name if isinstance(source, Path) else video.name
    for sentence in filter(None, dict.fromkeys((video.subtitles_problem, *video.notices))):
        notice(f"{name}: {sentence}")
    return video


def _report(estimates: dict[Path, "Estimate"], server: str, json: bool) -> None:
    from dataclasses import asdict
    from urllib.parse import urlsplit

    host = urlsplit(server if "://" in server else f"//{server}").netloc.rpartition("@")[2]
    if json:
        rows = [{"file": one_line(str(file)), **asdict(estimate)} for file, estimate in estimates.items()]
        return emit({"uploaded_to": host or None, "estimates": rows})
    for file, estimate in estimates.items():
        say(f"{one_line(file.name)}: {timestamp(estimate.duration)}, {estimate.frames} frames")
        say(f"  about {estimate.minutes:g} minutes, and {estimate.disk_megabytes:g} MB on disk")
        if host:
            say(f"  to {host}: the file, {file.stat().st_size / 1e6:.1f} MB")
        for sent in estimate.transfers:
            cost = f"{sent.calls} calls, {sent.tokens:,} tokens, {sent.megabytes:g} MB"
            say(f"  to {sent.host}: {sent.what}; about {cost}")
        if not host and not estimate.transfers:
            say("  nothing leaves this machine")
