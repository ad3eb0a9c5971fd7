"""Fetches an HLS stream for FFmpeg, so that every playlist, segment and redirect passes the check of allowed hosts."""

import io
import re
import threading
import time
from collections import Counter
from urllib.parse import urljoin

import av
import httpx2
from av.container import InputContainer

from videoevolve.core.errors import InputError
from videoevolve.library.addresses import AllowedHosts, unlogged_requests
from videoevolve.rpc.access import is_loopback
from videoevolve.services.frames.capture.feed import Dropout, Feed, Refusal

MAX_REDIRECTS = 5
MAX_RESPONSE_BYTES = 2**28
MAX_RESPONSE_SECONDS = 120.0
SEGMENTS_BEHIND = 3
"""How many segments before the end of a live playlist the recording starts."""
OPTIONS = {
    "format_whitelist": "hls,mpegts,mov,aac,mp3,ac3,eac3,webvtt",
    "protocol_whitelist": "none",  # FFmpeg itself opens nothing
    "http_persistent": "0",
    "http_multiple": "0",
    "extension_picky": "0",  # many servers name their segments without a file extension
    "live_start_index": str(-SEGMENTS_BEHIND),
}
PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?#EXTM3U")
LINKS = re.compile(r'^[^#\s].*$|(?<=URI=")[^"]*', re.MULTILINE)
ENCRYPTED = re.compile(r"^#EXT-X-KEY:.*METHOD=(?!NONE)", re.MULTILINE)
SEGMENT_SECONDS = re.compile(r"^#EXTINF:\s*(\d{1,6}(?:\.\d+)?)", re.MULTILINE)


class HlsFeed(Feed):
    repeats_footage = True

    def __init__(self, address: str, hosts: AllowedHosts, stall_seconds: float, stopping: threading.Event) -> None:
        super().__init__()
        self._hosts = hosts
        self._stall_seconds = stall_seconds
        self._stopping = stopping
        self._home = hosts.check(address)
        url = httpx2.URL(address)
        self._auth = httpx2.BasicAuth(url.username, url.password) if url.userinfo else None
        self._address = str(url.copy_with(userinfo=b""))
        self._http = httpx2.Client(timeout=stall_seconds, trust_env=not is_loopback(self._home.host))
        self._playlist_loads: Counter[str] = Counter()
        self._last_text: dict[str, str] = {}
        self._last_media = time.monotonic()

    def open(self) -> InputContainer:
        self.started_at = time.time()
        return av.open(
            self._address, format="hls", container_options=OPTIONS, io_open=self._open_url, metadata_errors="replace"
        )

    def close(self) -> None:
        self._http.close()

    def _open_url(self, url: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        """After a failure everything is empty, and FFmpeg comes to the end of the stream."""
        if not (self.failure or self._stopping.is_set()):
            try:
                return io.BytesIO(self._contents(url, options))
            except (Dropout, InputError) as error:
                self.failure = error
            except httpx2.TimeoutException:
                self.failure = Dropout(f"has sent nothing for {self._stall_seconds:g} seconds")
            except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
                self.failure = Dropout(f"cannot be reached ({type(error).__name__})")
        self.finished = False
        return io.BytesIO()

    def _contents(self, url: str, options: dict[str, str]) -> bytes:
        is_playlist = url == self._address or url in self._playlist_loads
        headers = {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}"
        response, body = self._fetch(url, headers, is_playlist)
        if not response.is_success:
            if not is_playlist and response.status_code not in (401, 403):
                return b""  # one lost segment is a gap, and the next may be there
            failure = Refusal if response.status_code in (401, 403) else Dropout
            raise failure(f"answers {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}")
        if PLAYLIST.match(body):
            return self._playlist(url, str(response.url), body.decode("utf-8-sig", "replace")).encode()
        if is_playlist:
            raise Dropout("sends something that is not an HLS playlist")
        self._last_media = time.monotonic()
        ignores_range = headers and response.status_code != httpx2.codes.PARTIAL_CONTENT
        return body[int(options.get("offset", 0)) : int(options["end_offset"])] if ignores_range else body

    def _fetch(self, url: str, headers: dict[str, str], is_playlist: bool) -> tuple[httpx2.Response, bytes]:
        for _ in range(MAX_REDIRECTS + 1):
            auth = self._auth if self._hosts.check(url) == self._home else None
            with unlogged_requests(), self._http.stream("GET", url, headers=headers, auth=auth) as response:
                if not response.has_redirect_location:
                    return response, self._body(response, is_playlist)
                url = urljoin(url, response.headers["location"])
        raise Dropout("redirects too often")

    def _body(self, response: httpx2.Response, is_playlist: bool) -> bytes:
        """The address of an endless stream that is not HLS shows in its first bytes."""
        body, deadline = bytearray(), time.monotonic() + MAX_RESPONSE_SECONDS
        for chunk in response.iter_bytes():
            body += chunk
            if self._stopping.is_set() or (is_playlist and len(body) > 16 and not PLAYLIST.match(body)):
                return b""
            if len(body) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                raise Dropout("sends a segment that does not end")
        return bytes(body)

    def _playlist(self, url: str, final_url: str, text: str) -> str:
        """Notes what a playlist says of the stream, and makes its links absolute: FFmpeg sees no redirect."""
        if ENCRYPTED.search(text):
            raise Refusal("is encrypted, and encrypted HLS cannot be recorded")
        self._playlist_loads[url] += 1
        self.caught_up |= self._playlist_loads[url] > 2
        if lengths := [float(seconds) for seconds in SEGMENT_SECONDS.findall(text)]:
            self.finished = "#EXT-X-ENDLIST" in text
            if self._playlist_loads[url] == 1:
                self.delay = sum(lengths if self.finished else lengths[-SEGMENTS_BEHIND:])
                # A server that has just started may fill its playlist with segments that it marks as missing.
                present = lengths[text.count("#EXT-X-GAP") :]
                self.started_at = time.time() - min(self.delay, sum(present))
        patience = max(self._stall_seconds, 3 * max(lengths[-SEGMENTS_BEHIND:], default=0.0))
        if time.monotonic() - self._last_media > patience and text == self._last_text.get(url):
            raise Dropout(f"has sent nothing for {patience:.0f} seconds")
        self._last_text[url] = text
        return LINKS.sub(lambda link: urljoin(final_url, link[0].strip()).replace(" ", "%20"), text)
