"""Downloads the video of a web page through yt-dlp, which the `download` extra installs."""

import logging
from pathlib import Path
from typing import Any

from yt_dlp import YoutubeDL
from yt_dlp.utils import YoutubeDLError

from videoevolve.core.errors import InputError, TooLarge
from videoevolve.library.catalog import display_name
from videoevolve.library.download import TIMEOUT_SECONDS, Download, Meter, shown_url

OPTIONS = {
    "outtmpl": "video.%(ext)s",
    "format_sort": ["res:1080"],
    "noplaylist": True,
    "extract_flat": "in_playlist",
    "playlist_items": "1:2",  # enough to tell a list from one video
    "skip_unavailable_fragments": False,  # a hole would shift every later time
    "socket_timeout": TIMEOUT_SECONDS,
    "cachedir": False,
    "noprogress": True,
    "color": "no_color",
}


def download_page(url: str, folder: Path, meter: Meter) -> Download:
    received: dict[str, int] = {}

    def on_progress(status: dict[str, Any]) -> None:
        """Picture and sound may come as two files, which count together."""
        received[status["filename"]] = own = status.get("downloaded_bytes") or 0
        total = status.get("total_bytes")
        meter.report(done := sum(received.values()), done - own + total if total else None)

    # yt-dlp logs each error before it raises it, and its lines hold the whole URL.
    silent = logging.Logger("yt_dlp", logging.CRITICAL)
    options = OPTIONS | {"paths": {"home": str(folder)}, "progress_hooks": [on_progress], "logger": silent}
    try:
        with YoutubeDL(options) as downloader:
            video = _only_video(downloader.extract_info(url, download=False), url)
            video = downloader.process_ie_result(video, download=True)
    except YoutubeDLError as error:
        if isinstance(error.__context__, TooLarge):
            raise error.__context__ from None
        cause = str(error).removeprefix("ERROR: ").replace(url, shown_url(url))
        raise InputError(f"{shown_url(url)} could not be downloaded: {cause}") from None
    path = Path(video["requested_downloads"][0]["filepath"])
    title = str(video.get("title") or "video").replace("/", "-").replace("\\", "-")
    return Download(path, display_name(title + path.suffix))


def _only_video(found: dict[str, Any], url: str) -> dict[str, Any]:
    videos: list[dict[str, Any]] = list(found.get("entries", [found]))
    if len(videos) != 1:
        raise InputError(f"{shown_url(url)} has {'several videos' if videos else 'no video'}; give the address of one")
    if videos[0].get("is_live"):
        raise InputError(f"{shown_url(url)} is a live stream, which has no end to download")
    return videos[0]
