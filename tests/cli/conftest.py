import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.scripted.server import ScriptedServer, schema_of
from tests.scripted.stack import Models, scripted_environment
from videoevolve.cli import main

KEY = "hush-hush"


@pytest.fixture
def machine(tmp_path, capsys):
    """One data folder, with every model behind a scripted server."""
    # A shell's background job ignores Ctrl-C, and so would its children. Undoing that in `preexec_fn` would take a
    # fork, which can hang once gRPC has started its threads.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ScriptedServer(models := Models(), key=KEY) as server:
        key, home = KEY, tmp_path / "home"
        keys = {"MODEL_API_KEY": KEY, "EMBEDDING__API_KEY": KEY}
        environment = scripted_environment(server.url, HOME=str(home), MODELS__WRITER__CONCURRENCY="1", **keys)

        @contextmanager
        def start(*arguments, **more):
            command = [sys.executable, "-m", "videoevolve", *map(str, arguments), "--json"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            with subprocess.Popen(command, env=environment | more, **pipes) as process:
                try:
                    yield process
                finally:
                    process.kill()

        def run(*arguments, code=0, **more):
            with start(*arguments, **more) as process:
                out, err = process.communicate()
            assert process.returncode == code, err
            return json.loads(out)

        def here(*arguments, code=0, **more):
            """Run a command in this process, which is quicker. Returns its JSON, or else all that it printed."""
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(os, "environ", environment | more)
                status = main.run([str(argument) for argument in arguments])
            out, err = capsys.readouterr()
            assert status == code, out + err
            return json.loads(out) if "--json" in arguments else out + err

        @contextmanager
        def serving(**more):
            """Yields the process, and what it printed as it started."""
            with start("serve", "--port", 0, **more) as process:
                yield process, json.loads(process.stdout.readline())

        def macros_written():
            return sum("summary" in schema_of(body)["properties"] for body in server.chats if schema_of(body))

        yield SimpleNamespace(**locals())
