"""A strict OpenAI-compatible server on loopback. Run alone: `python -m tests.scripted.server --port 8000`."""

import argparse
import json
import re
import sys
import threading
import time
import zlib
from collections import deque
from contextlib import nullcontext
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.scripted.engine import instance
from videoevolve.core.tokens import estimate_tokens

CHAT_FIELDS = {"model", "messages", "max_tokens", "max_completion_tokens", "temperature", "seed", "response_format"}
CHAT_FIELDS |= {"logprobs", "top_logprobs", "reasoning_effort", "top_p"}
KEYWORDS = {"type", "enum", "anyOf", "properties", "required", "additionalProperties", "items", "description"}
KEYWORDS |= {"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"}
DIMENSIONS, IMAGE_TOKENS = 64, 64


@dataclass
class Fault(Exception):
    """An error reply. Raise it from `reply`, or queue it in `faults`. Status 0 drops the connection.

    `body`, if given, is sent in place of OpenAI's form of an error.
    """

    status: int = 500
    message: str = "scripted fault"
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})
    body: object = None


@dataclass
class Request:
    path: str
    headers: dict
    body: dict


def parts(body, kind):
    """The texts, or with `image_url` the pictures, of a chat request."""
    contents = [message["content"] for message in body["messages"]]
    listed = [[{"type": "text", "text": content}] if isinstance(content, str) else content for content in contents]
    return [part[kind] for content in listed for part in content if part["type"] == kind]


def schema_of(body):
    return body.get("response_format", {}).get("json_schema", {}).get("schema")


def valid_reply(body):
    return json.dumps(instance(schema_of(body))) if schema_of(body) else "A scripted reply."


def word_vector(text):
    """Texts that share words point the same way."""
    vector = [1e-3] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1.0
    return vector


def require(condition, message):
    if not condition:
        raise Fault(400, message)


def check_portable(schema):
    """The rules of OpenAI's strict mode, which the other servers also accept."""
    require(set(schema) <= KEYWORDS, f"Invalid schema: {sorted(set(schema) - KEYWORDS)} is not permitted")
    require("type" in schema or list(schema) == ["anyOf"], "Invalid schema: it needs a type, or anyOf alone")
    values = schema.get("enum", [0])
    require(0 < len(values) <= 1000 and '\\"' not in json.dumps(values), "Invalid schema: bad enum")
    require("array" not in schema.get("type", "") or "items" in schema, "Invalid schema: an array needs items")
    properties = schema.get("properties", {})
    if "object" in schema.get("type", ""):
        require(schema.get("additionalProperties") is False, "Invalid schema: additionalProperties must be false")
        require(set(schema.get("required", ())) == set(properties), "Invalid schema: every property must be required")
    for inner in (*properties.values(), *schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())):
        check_portable(inner)


class ScriptedServer:
    """`with ScriptedServer() as server`: `server.url` ends in /v1, and `server.requests` records every call.

    `reply(body)` gives the text, or a dict of `content` and other fields of the choice. Each POST first takes one of
    `faults`, if any is queued. `latency` seconds pass in one of `slots`; `busiest` is the most requests held at once.
    A prompt longer than `context` is refused, or with `shortens` silently cut. `routes` maps more paths to functions.
    """

    def __init__(
        self,
        reply=valid_reply,
        *,
        models=("scripted",),
        key="",
        context=32_768,
        shortens=False,
        sees_images=True,
        latency=0.0,
        slots=None,
        embed=word_vector,
        port=0,
    ):
        self.reply, self.embed, self.models, self.key = reply, embed, models, key
        self.context, self.shortens, self.sees_images, self.latency = context, shortens, sees_images, latency
        self.requests, self.faults, self.busiest = [], deque(), 0
        self.routes = {"/v1/models": self.listing, "/v1/chat/completions": self.chat, "/v1/embeddings": self.embeddings}
        self._slots = threading.Semaphore(slots) if slots else nullcontext()
        self._held = set()
        self._http = Listener(("127.0.0.1", port), Handler)
        self._http.answer = self.answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def chats(self):
        """The bodies of the chat requests so far."""
        return [request.body for request in self.requests if request.path.endswith("/chat/completions")]

    def answer(self, request):
        self.requests.append(request)
        if self.key and (given := request.headers.get("authorization")) != f"Bearer {self.key}":
            raise Fault(401, f"Incorrect API key provided: {given}")
        if request.path not in self.routes:
            raise Fault(404, "Not Found")
        if request.path.endswith("/models"):
            return self.routes[request.path](request.body)
        if self.faults:
            raise self.faults.popleft()
        if "model" in request.body and request.body["model"] not in self.models:
            raise Fault(404, f"The model `{request.body['model']}` does not exist.")
        self._held.add(id(request))
        self.busiest = max(self.busiest, len(self._held))
        try:
            with self._slots:
                time.sleep(self.latency)
                return self.routes[request.path](request.body)
        finally:
            self._held.discard(id(request))

    def listing(self, _):
        stated = {} if self.shortens else {"max_model_len": self.context}
        return {"object": "list", "data": [{"id": name, "owned_by": "tests", **stated} for name in self.models]}

    def chat(self, body):
        require(set(body) <= CHAT_FIELDS, f"Extra arguments supplied: {sorted(set(body) - CHAT_FIELDS)}")
        require(body.get("model") and body.get("messages"), "model and messages are required")
        if "response_format" in body:
            require(body["response_format"]["json_schema"]["strict"], "Invalid schema: it must be strict")
            require(schema_of(body).get("type") == "object", "Invalid schema: the root must be an object")
            check_portable(schema_of(body))
        images = parts(body, "image_url")
        require(self.sees_images or not images, f"{body['model']} is not a multimodal model")
        require(all(image["url"].startswith("data:image/jpeg;base64,") for image in images), "Invalid image URL")
        count = sum(map(estimate_tokens, parts(body, "text"))) + IMAGE_TOKENS * len(images)
        require(self.shortens or count <= self.context, f"This model's maximum context length is {self.context}")
        said = self.reply(body)
        choice = {"index": 0, "finish_reason": "stop"} | (said if isinstance(said, dict) else {"content": said})
        text = choice.pop("content")
        usage = {"prompt_tokens": min(count, self.context), "completion_tokens": estimate_tokens(text or "")}
        return {"choices": [choice | {"message": {"role": "assistant", "content": text}}], "usage": usage}

    def embeddings(self, body):
        require(set(body) <= {"model", "input", "encoding_format"}, f"Extra arguments supplied: {sorted(body)}")
        require(body.get("encoding_format", "float") == "float", "encoding_format must be float")
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        require(texts and all(texts), "input cannot be empty")
        return {"data": [{"index": index, "embedding": self.embed(text)} for index, text in enumerate(texts)]}


class Listener(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def handle_error(self, *request):
        if not isinstance(sys.exception(), ConnectionError):  # callers that time out or cancel just leave
            super().handle_error(*request)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        try:
            status, headers, answer = 200, {}, self.server.answer(request)
        except Fault as fault:
            status, headers, answer = fault.status, fault.headers, fault.body or {"error": {"message": fault.message}}
        if not status:
            self.close_connection = True
            return
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(data)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, kind, default in ("--port", int, 0), ("--key", str, ""), ("--latency", float, 0), ("--slots", int, None):
        parser.add_argument(flag, type=kind, default=default)
    with ScriptedServer(**vars(parser.parse_args())) as server:
        server.requests = deque(maxlen=1)  # nobody reads them, and they hold whole frames
        print(server.url, flush=True)
        threading.Event().wait()
