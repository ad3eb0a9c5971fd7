"""Scripted models for which a red picture has a person in it, and a webhook that keeps what it is sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.scripted.reading import intent

PERSON, DOG = "a person comes in", "a dog"


def with_people(embedding):
    embedding.objects = {"red": ["person"], "green": ["dog"]}
    embedding.intents |= {PERSON: intent(medium="seen", subject="a person"), DOG: intent(medium="seen", subject=DOG)}
    return embedding


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        event, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        self.server.requests.append((self.path, self.headers, event, status))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook_server():
    """It answers with `status`. `accepted()` gives the start of each event that it answered with 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.status, server.requests, server.origin = 200, [], f"http://127.0.0.1:{server.server_port}"
        server.accepted = lambda: [event["start"] for _, _, event, status in server.requests if status == 200]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
