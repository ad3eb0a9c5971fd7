"""Downloads a video on the caller's machine. No server calls this."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from videoevolve.core.errors import InputError, TooLarge
from videoevolve.library.catalog import display_name
from videoevolve.library.disk import room_needed

if TYPE_CHECKING:
    import httpx2

OnDownload = Callable[[int, int | None], None]
"""Is told the bytes received so far, and how many there will be where that is known."""

TIMEOUT_SECONDS = 30.0
"""How long the other side may stay silent."""
PAGE_TYPES = re.compile(r"html|xml|mpegurl", re.IGNORECASE)
"""The content types of web pages and of stream manifests, which only point to a video."""


@dataclass(frozen=True, slots=True)
class Download:
    """A downloaded file. `name` is only shown in the library: a name from the server is never used on disk."""

    path: Path
    name: str


@dataclass(frozen=True, slots=True)
class Meter:
    """Reports a download's progress, and ends it at the upload limit."""

    megabytes: int
    on_download: OnDownload | None

    def report(self, received: int, total: int | None) -> None:
        if max(received, total or 0) > self.megabytes * 2**20:
            raise TooLarge(f"the download is larger than {self.megabytes} MB (server.max_upload_megabytes)")
        if self.on_download:
            self.on_download(received, total)


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def shown_url(url: str) -> str:
    """The URL without its password and its query, either of which may be a secret."""
    return re.sub(r"(?<=://)[^/]*@", "", re.split(r"[?#]", url)[0], count=1)


def download(url: str, folder: Path, megabytes: int, on_download: OnDownload | None = None) -> Download:
    """Saves the file at a URL in an empty folder. A web page's video is fetched by yt-dlp, where it is installed."""
    import httpx2  # slow to import, and most commands download nothing

    from videoevolve.rpc.access import is_loopback

    meter = Meter(megabytes, on_download)
    try:
        with (
            httpx2.Client(timeout=TIMEOUT_SECONDS, trust_env=not is_loopback(httpx2.URL(url).host)) as http,
            http.stream("GET", url, follow_redirects=True) as response,
        ):
            if response.is_success and not PAGE_TYPES.search(response.headers.get("content-type", "")):
                return _saved(response, folder / "video", meter)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise InputError(f"{shown_url(url)} could not be downloaded: {str(error) or type(error).__name__}") from None
    # Video sites often forbid their pages to a plain client, and serve them to yt-dlp.
    if (response.is_success or response.status_code == httpx2.codes.FORBIDDEN) and find_spec("yt_dlp"):
        from videoevolve.library.download_page import download_page

        return download_page(url, folder, meter)
    if response.is_success:
        raise InputError(f"{shown_url(url)} is a web page; to add its video, install videoevolve[download] (yt-dlp)")
    raise InputError(f"{shown_url(url)} could not be downloaded: {response.status_code} {response.reason_phrase}")


def _saved(response: "httpx2.Response", path: Path, meter: Meter) -> Download:
    length = response.headers.get("content-length")
    total = int(length) if length and "content-encoding" not in response.headers else None
    meter.report(0, total)
    with room_needed(), path.open("wb") as file:
        for chunk in response.iter_bytes():
            meter.report(file.tell() + len(chunk), total)
            file.write(chunk)
    headers = Message()
    headers["content-disposition"] = response.headers.get("content-disposition", "")
    # The address that the user gave usually has a better name than the store that it redirects to.
    asked = response.history[0].url if response.history else response.url
    return Download(path, display_name(headers.get_filename() or asked.path.rstrip("/") or asked.host))
