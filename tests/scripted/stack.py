"""The compose file's services as local processes, with every model scripted, and a REST caller for them."""

import json
import os
import re
import threading
import time
import zlib
from collections import deque
from contextlib import contextmanager

import httpx2

from deploy.stack import Stack
from tests.scripted.programs import require_programs
from tests.scripted.server import ScriptedServer, parts, schema_of, valid_reply

WORDS = ("kettle", "bicycle", "lantern", "violin", "harbour", "glacier", "orchard", "compass", "ladder", "falcon")
QUESTION = {"question": "When does the lantern appear?"}
SEARCH = {"name": "search_nodes", "node_types": None, "top_k": None, "weight_preset": None}
TOOL_CALLS = (
    SEARCH | {"query": "lantern by the harbour"},
    {"name": "get_subgraph", "macro_id": "m0"},
    {"name": "search_by_time", "start_sec": 10, "end_sec": 50, "node_types": None},
    SEARCH | {"query": "violin"},
)


class Models:
    """A Writer whose records depend on the frames that it is sent, and an agent that calls four tools and answers."""

    def __init__(self):
        self._flowing, self._held = threading.Event(), threading.Event()
        self._flowing.set()

    def __call__(self, body):
        fields = (schema_of(body) or {}).get("properties", {})
        if "action" in fields:
            return json.dumps({"reason": "scripted", "action": action(body)})
        if "summary" not in fields:
            return valid_reply(body)
        start = float(re.search(r"runs from ([\d.]+)", " ".join(parts(body, "text")))[1])
        if start >= 60 and not self._flowing.is_set():
            self._held.set()
            self._flowing.wait()
        return json.dumps(json.loads(valid_reply(body)) | notes(start, parts(body, "image_url")))

    @contextmanager
    def holding(self):
        """The Writer stalls at the third Macro. Yields a function that waits until a build has come that far."""
        self._held.clear()
        self._flowing.clear()
        try:
            yield lambda: until(self._held.is_set)
        finally:
            self._flowing.set()


def action(body):
    turn = sum(message["role"] == "assistant" for message in body["messages"])
    if turn < len(TOOL_CALLS):
        question = re.search(r"When does (.*?) appear", " ".join(parts(body, "text")))
        return TOOL_CALLS[turn] | ({"query": question[1]} if question and turn == 0 else {})
    schema = json.dumps(schema_of(body))
    option = {"option": "A"} if '"option"' in schema else {}
    return {"name": "answer", "answer": "Early on.", "citations": re.findall(r"ev_\d+", schema)[:1]} | option


def notes(start, images):
    marks = [zlib.crc32(image["url"].encode()) for image in images[:8]]
    blank = {"type": "action", "subject": "", "action": "", "object": "", "participants": []}
    events = [
        blank | {"description": f"A {WORDS[mark % 10]} numbered {mark}", "start": start + i, "end": start + i + 1}
        for i, mark in enumerate(marks)
    ]
    return {"summary": f"The stretch from {start:.0f} s, marked {sum(marks)}", "events": events}


def scripted_environment(models_url, **more):
    """Everything that would load a model of its own is off."""
    settings = {
        "MODEL": "scripted",
        "MODEL_URL": models_url,
        "EMBEDDING__MODEL": "scripted",
        "EMBEDDING__URL": models_url,
        "EMBEDDING__IMAGE_MODEL": "",
        "ANSWERING__VERIFY_AGENT": "false",
        "WRITER__OCR": "false",
        "WRITER__SPEECH_MODEL": "",
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("VIDEOEVOLVE_")}
    return inherited | {f"VIDEOEVOLVE_{name}": value for name, value in (settings | more).items()}


@contextmanager
def scripted_models():
    """Yields the `Models` and their URL."""
    with ScriptedServer(models := Models()) as server:
        server.requests = deque(maxlen=1)
        yield models, server.url


def until(condition, seconds=240):
    """The condition's first true value."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.05)
    return value


class Caller(httpx2.Client):
    def __init__(self, url, token=""):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=240, trust_env=False)

    def upload(self, path):
        return self.post("/v1/videos", files={"file": (path.name, path.read_bytes())})

    def add(self, path):
        """The id of the video, once it is ready."""
        return self.ready(self.upload(path).raise_for_status().json()["id"])

    def ready(self, video_id):
        def settled():
            video = self.get(f"/v1/videos/{video_id}").json()
            return video if video.get("status") in ("ready", "failed") else None

        video = until(settled)
        assert video["status"] == "ready", video["error"]
        return video_id

    def memory(self, video_id):
        return self.get(f"/v1/videos/{video_id}/memory")

    def ask(self, video_id, question=QUESTION):
        return self.post(f"/v1/videos/{video_id}/query", json=question)

    def state(self, video_id):
        """What a user can see of a ready video."""
        answer = self.ask(video_id).raise_for_status().json()
        file = self.get(f"/v1/videos/{video_id}/file").raise_for_status().content
        return self.memory(video_id).raise_for_status().json(), timeless(answer), file

    def faults(self):
        return [check for check in self.get("/v1/doctor").raise_for_status().json()["checks"] if not check["ok"]]


def timeless(answer):
    return answer | {"usage": answer["usage"] | {"seconds": None}}


@contextmanager
def running_stack(folder, environment):
    """Yields the `Stack` and a `Caller` with its token."""
    require_programs("redis-server")
    with Stack(folder, environment) as stack, Caller(stack.url, stack.token) as caller:
        yield stack, caller
