"""Opens an RTSP stream over TCP."""

import re
import selectors
import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from videoevolve.library.addresses import AllowedHosts, HostAddress
from videoevolve.services.frames.capture.feed import Dropout, Feed, Refusal

REDIRECT = re.compile(rb"(?<!\ncontent-)location:", re.IGNORECASE)


class RtspFeed(Feed):
    """FFmpeg follows an RTSP redirect to any host, so where hosts are limited it talks through a relay."""

    def __init__(self, address: str, hosts: AllowedHosts, stall_seconds: float) -> None:
        super().__init__()
        self._address = address
        self._hosts = hosts
        self._stall_seconds = stall_seconds
        self._sockets = ExitStack()
        self._connecting = True

    def open(self) -> InputContainer:
        host = self._hosts.check(self._address)
        parts = urlsplit(self._address)
        if self._hosts.rules is not None:
            credentials, at, _ = parts.netloc.rpartition("@")
            parts = parts._replace(scheme="rtsp", netloc=f"{credentials}{at}127.0.0.1:{self._start_relay(host)}")
        options = {
            "rtsp_transport": "tcp",  # UDP loses packets whenever the machine is busy
            "protocol_whitelist": "tcp,tls",
            "allowed_media_types": "video+audio",
            "timeout": str(round(self._stall_seconds * 1e6)),
        }
        self.started_at = time.time()
        try:
            # Opening reads up to the first keyframe, which a camera may send only once in several seconds.
            timeouts = (3 * self._stall_seconds, self._stall_seconds)
            return av.open(
                parts.geturl(), format="rtsp", container_options=options, timeout=timeouts, metadata_errors="replace"
            )
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise Refusal("does not accept this user name and password") from None
        finally:
            self._connecting = False

    def close(self) -> None:
        self._sockets.close()

    def _start_relay(self, host: HostAddress) -> int:
        """Connects to the camera, and returns the loopback port at which one connection is passed on to it."""
        try:
            camera = self._sockets.enter_context(socket.create_connection((host.host, host.port), self._stall_seconds))
            if host.scheme == "rtsps":
                secured = ssl.create_default_context().wrap_socket(camera, server_hostname=host.host)
                camera = self._sockets.enter_context(secured)
        except OSError as error:
            raise Dropout(f"cannot be reached ({error.strerror or 'timed out'})") from None
        listener = self._sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(self._stall_seconds)
        threading.Thread(target=self._relay, args=(listener, camera), name="rtsp-relay", daemon=True).start()
        return int(listener.getsockname()[1])

    def _relay(self, listener: socket.socket, camera: socket.socket) -> None:
        with suppress(OSError, ValueError), listener.accept()[0] as ffmpeg, selectors.DefaultSelector() as selector:
            selector.register(ffmpeg, selectors.EVENT_READ)
            selector.register(camera, selectors.EVENT_READ)
            handshake = bytearray()
            while True:
                for ready, _ in selector.select():
                    sender, receiver = (camera, ffmpeg) if ready.fileobj is camera else (ffmpeg, camera)
                    if not (data := sender.recv(2**16)):
                        return
                    if sender is camera and self._connecting:
                        handshake += data.replace(b"\r", b"")  # FFmpeg ignores these anywhere in a header
                        if REDIRECT.search(handshake, max(0, len(handshake) - len(data) - len(b"location:"))):
                            self.failure = Refusal("redirects to another address; watch that address instead")
                            return
                    receiver.sendall(data)
