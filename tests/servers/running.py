"""Real Ollama and llama.cpp processes on free loopback ports, from the folder that `install.py` fills."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

FOLDER = Path(os.environ.get("TEST_SERVERS", Path(__file__).parents[2] / ".venv" / "servers")).absolute()
THREADS = 1
"""Their threads wait for each other by spinning, so more than one is very slow on a busy machine."""
START_SECONDS = 120
FAST_ON_SSE = ("--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32")
"""conda-forge builds llama.cpp for SSE3 alone, on which 16-bit attention is several times slower."""

VISION = '''FROM {folder}/vision.gguf
FROM {folder}/mmproj-vision.gguf
TEMPLATE """<|im_start|>{{{{ range .Messages }}}}{{{{ .Role }}}}: {{{{ .Content }}}}<end_of_utterance>
{{{{ end }}}}Assistant:"""
PARAMETER stop <end_of_utterance>
'''
TEXT = '''FROM {folder}/text.gguf
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
'''
MODELFILES = {
    "vision": VISION,
    "text": TEXT,
    # Small weights behind the real parsers of two thinking models, which decide where Ollama puts a reply.
    "always-thinks": "FROM text\nRENDERER qwen3-vl-thinking\nPARSER qwen3-vl-thinking\n",
    "may-think": "FROM text\nRENDERER qwen3.5\nPARSER qwen3.5\n",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def process(command, environment, ready_url, log):
    """Runs a server until the block ends, and then ends it with every process that it started."""
    with log.open("w") as output:
        server = psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not answers(ready_url):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.1)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        server.wait()


def answers(url):
    with suppress(httpx2.RequestError):
        return httpx2.get(url, trust_env=False).is_success
    return False


@contextmanager
def ollama(home):
    """Yields the URL of an Ollama that has `MODELFILES`, default settings, and its cloud features off."""
    program, address = FOLDER / "ollama" / "bin" / "ollama", f"127.0.0.1:{free_port()}"
    environment = {"PATH": os.defpath, "HOME": str(home), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    with process([program, "serve"], environment, f"http://{address}/api/version", home / "log"):
        for name, modelfile in MODELFILES.items():
            (home / "Modelfile").write_text(f"{modelfile.format(folder=FOLDER)}PARAMETER num_thread {THREADS}\n")
            create = [program, "create", name, "--file", home / "Modelfile"]
            subprocess.run(create, env=environment, check=True, capture_output=True)
        yield f"http://{address}/v1"


@contextmanager
def llama_cpp(home, model, *flags):
    """Yields the URL of a llama-server with the "text" or the "vision" model."""
    port = str(free_port())
    command = [FOLDER / "llama.cpp" / "bin" / "llama-server", "--model", FOLDER / f"{model}.gguf"]
    command += ["--host", "127.0.0.1", "--port", port, "--offline", "--threads", str(THREADS), *FAST_ON_SSE, *flags]
    if model == "vision":
        command += ["--mmproj", FOLDER / "mmproj-vision.gguf"]
    with process(command, {"PATH": os.defpath, "HOME": str(home)}, f"http://127.0.0.1:{port}/health", home / "log"):
        yield f"http://127.0.0.1:{port}/v1"
