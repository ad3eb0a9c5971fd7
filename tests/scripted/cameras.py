"""Live sources on loopback: an RTSP camera and an HLS server. Both send as fast as they are read."""

import base64
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av

from tests.scripted.videos import make_video, stamp

RTP_NAMES = {"h264": "96 H264/90000", "hevc": "96 H265/90000", "pcm_alaw": "97 PCMA/16000"}


def footage(path, seconds, first=0.0, size=(160, 96), **more):
    """A video with a keyframe each second. Its pictures spell their times, counted from `first`."""
    more = {"gop": 5, "start": first} | more
    return make_video(path, seconds, size=size, draw=lambda time: stamp(first + time, size), **more)


def rtp_packets(path, kind):
    """The codec's name, and each RTP packet of one stream with its time."""
    written, time = [], 0.0

    def write(data):
        if not 200 <= data[1] <= 204:  # leaves out RTCP
            written.append((time, bytes(data)))

    with av.open(str(path)) as source:
        stream = getattr(source.streams, kind)[0]
        options = {"payload_type": "96" if kind == "video" else "97", "seq": "0"}
        with av.open(SimpleNamespace(write=write), "w", "rtp", container_options=options, buffer_size=1400) as output:
            copy = output.add_stream_from_template(stream, opaque=True)
            for packet in source.demux(stream):
                if packet.size:
                    time, packet.stream = float(packet.pts * packet.time_base), copy
                    output.mux(packet)
        return stream.codec_context.name, written


class Camera(socketserver.ThreadingTCPServer):
    """Each connection plays the next of `sessions`: an MPEG-TS file, or bytes to send in place of any reply.

    After a file it hangs up, or with `stalls` goes silent. `sound` is a file whose G.711 sound is sent too.
    """

    daemon_threads = True

    def __init__(self, sessions, *, sound=None, password="", stalls=False):
        super().__init__(("127.0.0.1", 0), RtspHandler)
        self.sessions, self.sound, self.password, self.stalls = list(sessions), sound, password, stalls
        self.connections = 0
        self.address = f"rtsp://{f'admin:{password}@' if password else ''}127.0.0.1:{self.server_address[1]}/main"


class RtspHandler(socketserver.StreamRequestHandler):
    def handle(self):
        camera = self.server
        camera.connections += 1
        session = camera.sessions.pop(0) if camera.sessions else b""
        with suppress(OSError):
            if isinstance(session, bytes):
                self.read_request()
                self.wfile.write(session)
                return
            tracks = [rtp_packets(session, "video"), *([rtp_packets(camera.sound, "audio")] if camera.sound else [])]
            while request := self.read_request():
                if self.answer(*request, tracks) == "PLAY":
                    self.play(tracks)
                    if not camera.stalls:
                        return

    def read_request(self):
        lines = []
        while line := self.rfile.readline().decode().strip():
            lines.append(line)
        return (lines[0].split()[0], dict(line.split(": ", 1) for line in lines[1:])) if lines else None

    def answer(self, method, headers, tracks):
        status, more, body = "200 OK", "Session: 1\r\n", ""
        expected = "Basic " + base64.b64encode(f"admin:{self.server.password}".encode()).decode()
        if self.server.password and headers.get("Authorization") != expected:
            method, status, more = None, "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n'
        elif method == "SETUP":
            more += f"Transport: {headers['Transport']}\r\n"
        elif method == "DESCRIBE":
            body = "v=0\r\ns=camera\r\n"
            for kind, (codec, _) in zip(("video", "audio"), tracks, strict=False):
                body += f"m={kind} 0 RTP/AVP {RTP_NAMES[codec][:2]}\r\na=rtpmap:{RTP_NAMES[codec]}\r\n"
                body += f"a=control:{kind}\r\n"
        head = f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{more}Content-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())
        return method

    def play(self, tracks):
        packets = [(time, 2 * index, data) for index, (_, track) in enumerate(tracks) for time, data in track]
        for _, channel, data in sorted(packets, key=lambda packet: packet[0]) if len(tracks) > 1 else packets:
            self.wfile.write(struct.pack(">cBH", b"$", channel, len(data)) + data)


class HlsServer(ThreadingHTTPServer):
    """`pages` maps a path to bytes, to a status, to the address that it redirects to, or to a function giving one."""

    def __init__(self, pages=None):
        super().__init__(("127.0.0.1", 0), HlsHandler)
        self.pages, self.requests = pages or {}, []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"


class HlsHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        page = self.server.pages.get(self.path.partition("?")[0], 404)
        page = page() if callable(page) else page
        self.send_response(200 if isinstance(page, bytes) else 302 if isinstance(page, str) else page)
        if isinstance(page, str):
            self.send_header("Location", page)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(page if isinstance(page, bytes) else b"")

    def log_message(self, *_):
        pass


def playlist(links, first=0, seconds=2, ended=True):
    lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{seconds}", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
    lines += [f"#EXTINF:{seconds}.0,\n{link}" for link in links]
    return "\n".join([*lines, "#EXT-X-ENDLIST\n" if ended else ""]).encode()


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
