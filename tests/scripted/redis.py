"""A Redis server of the test's own, on a free loopback port."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import redis

from tests.scripted.programs import require_programs

DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction", "save": ""}


class RedisServer:
    """`kill` and then `start` is a crash and a recovery from the files in `folder`."""

    def __init__(self, folder, options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.folder = folder
        self._options = {"bind": "127.0.0.1", "port": self.port, "dir": folder, **DURABLE, **options}

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        flags = [word for name, value in self._options.items() for word in (f"--{name}", str(value))]
        self._process = subprocess.Popen(["redis-server", *flags], stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(redis.ConnectionError):
                return self.client.ping()
            time.sleep(0.01)
        raise RuntimeError(f"redis-server exited with {self._process.returncode}")

    def kill(self):
        self._process.kill()
        self._process.wait()
        self.client.close()


@contextmanager
def redis_server(folder, options=None):
    require_programs("redis-server")
    server = RedisServer(folder, options or {})
    server.start()
    try:
        yield server
    finally:
        server.kill()
