"""docker-compose.yml as local processes on loopback. Usage: python -m deploy.stack [--folder F] [--port P]

Commands and variables are the compose file's, with /state in the folder and each address on a free port.
No Qdrant server is started: unless VIDEOEVOLVE_STORE__QDRANT_URL names one, the store uses Qdrant Edge.
"""

import argparse
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout

ROOT = Path(__file__).resolve().parents[1]
START_SECONDS = 180
STOP_SECONDS = 40


class StackError(Exception):
    """The message is one line that names the cause."""


class Stack:
    """`with Stack(folder) as stack:` starts every service and stops them all. The data stays in the folder."""

    def __init__(self, folder: Path, environment: Mapping[str, str] = os.environ, port: int | None = None) -> None:
        self.folder = folder.absolute()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
        self._services = compose["services"]
        self._inherited = dict(environment)
        self._lock = FileLock(self.folder / "stack.lock", timeout=0)
        self._listed = {name: own for name, service in self._services.items() if (own := _listed_port(service))}
        self.ports = dict(zip(self._listed, _free_ports(len(self._listed)), strict=True))
        self.ports["gateway"] = port or self.ports["gateway"]
        self.url = f"http://127.0.0.1:{self.ports['gateway']}"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in (*compose["volumes"], "logs"):
            (self.folder / name).mkdir(mode=0o700, exist_ok=True)

    @property
    def token(self) -> str:
        return (self.folder / "secrets" / "token").read_text()

    def __enter__(self) -> Self:
        if not shutil.which("redis-server"):
            raise StackError("redis-server is missing: install it with your package manager")
        self._hold_folder()
        try:
            self.run("credentials", check=True)
            self.start(*self.ports)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self._lock.release(force=True)

    def stop(self) -> None:
        """The gateway first and Redis last, so that work under way can finish."""
        for name in reversed(self.ports):
            if process := self.processes.get(name):
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(STOP_SECONDS)
                process.kill()
                process.wait()

    def start(self, *names: str) -> None:
        """Start these services, and wait until each one listens."""
        for name in names:
            if not _is_free(self.ports[name]):
                raise StackError(f"port {self.ports[name]} is in use")
            with self.log(name).open("ab") as log:
                # In a session of its own, so that Ctrl-C reaches only this process, which stops them in order.
                self.processes[name] = subprocess.Popen(
                    self._localised(self._services[name]["command"]),
                    env=self.environment(name),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        give_up = time.monotonic() + START_SECONDS
        for name in names:
            while not _listens(self.ports[name]):
                if self.processes[name].poll() is not None or time.monotonic() > give_up:
                    last_line = self.log(name).read_text().strip().rpartition("\n")[2]
                    raise StackError(f"{name} did not start: {last_line} (see {self.log(name)})")
                time.sleep(0.05)

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].wait()

    def exited(self) -> list[str]:
        return [name for name, process in self.processes.items() if process.poll() is not None]

    def run(self, name: str, **options: Any) -> subprocess.CompletedProcess[bytes]:
        """Run one of the services that do a job and exit."""
        self._hold_folder()
        try:
            command = self._localised(self._services[name]["command"])
            return subprocess.run(command, env=self.environment(name), cwd=ROOT, **options)
        finally:
            self._lock.release()

    def is_healthy(self, name: str) -> bool:
        """By the service's own health check."""
        kind, *command = self._localised(self._services[name]["healthcheck"]["test"])
        return not subprocess.run(command, env=self.environment(name), cwd=ROOT, shell=kind == "CMD-SHELL").returncode

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def environment(self, name: str) -> dict[str, str]:
        listed = dict(self._services[name].get("environment", {}))
        listed.pop("VIDEOEVOLVE_STORE__QDRANT_URL", None)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return self._inherited | dict(zip(listed, self._localised(list(listed.values())), strict=True)) | {"PATH": path}

    def _localised(self, words: list[str]) -> list[str]:
        ports = {listed: str(self.ports[name]) for name, listed in self._listed.items()}

        def local(match: re.Match[str]) -> str:
            if match["port"]:
                return ("127.0.0.1:" if match["host"] else "") + ports[match["port"]]
            return {"/state": str(self.folder), "0.0.0.0": "127.0.0.1", "$$": "$"}[match[0]]

        pattern = rf"/state\b|0\.0\.0\.0|\$\$|(?P<host>\w+:)?\b(?P<port>{'|'.join(ports)})\b"
        return [re.sub(pattern, local, word) for word in words]

    def _hold_folder(self) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise StackError(f"a stack is running in {self.folder}: stop it first") from None


def _listed_port(service: dict[str, Any]) -> str | None:
    command = service["command"]
    if "--port" in command:
        return str(command[command.index("--port") + 1])
    port: str | None = service.get("environment", {}).get("VIDEOEVOLVE_SERVER__PORT")
    return port


def _free_ports(count: int) -> list[int]:
    """From below the range of outgoing connections, one of which could take the port of a service that is down."""
    candidates = random.SystemRandom().sample(range(20_000, 32_000), 200)
    return list(islice(filter(_is_free, candidates), count))


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def supervise(stack: Stack) -> None:
    """Start again whatever exits, as compose does."""
    while True:
        time.sleep(1)
        for name in stack.exited():
            print(f"{name} exited; starting it again", file=sys.stderr)
            try:
                stack.start(name)
            except StackError as error:
                print(error, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=["backup", "restore"], help="a tar file on standard output or input")
    parser.add_argument("--folder", type=Path, default=ROOT / ".stack", help="where the data and the logs go")
    parser.add_argument("--port", type=int, default=os.environ.get("GATEWAY_PORT", "8000"), help="the gateway's")
    arguments = parser.parse_args()
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Windows has no SIGHUP
        signal.signal(number, signal.default_int_handler)
    stack = Stack(arguments.folder, port=arguments.port)
    try:
        if arguments.job:
            sys.exit(stack.run(arguments.job).returncode)
        with suppress(KeyboardInterrupt), stack:
            print(
                f"export VIDEOEVOLVE_URL={stack.url} VIDEOEVOLVE_API_KEY_FILE={stack.folder}/secrets/token", flush=True
            )
            print(f"Logs are in {stack.folder}/logs. Ctrl-C stops everything.", file=sys.stderr)
            supervise(stack)
    except StackError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
