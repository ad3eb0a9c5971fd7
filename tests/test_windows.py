"""What differs on Windows, as far as another system can imitate it."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.scripted.remote import rpc_settings
from videoevolve.rpc.server import serve
from videoevolve.services.policy.service import PolicyService

ROOT = Path(__file__).parent.parent


def test_a_checkout_without_symbolic_links_imports(tmp_path):
    (tmp_path / "videoevolve").mkdir()
    shutil.copy(ROOT / "videoevolve" / "__init__.py", tmp_path / "videoevolve")
    for name in ("services", "trainer"):
        (tmp_path / name).mkdir()
        shutil.copy(ROOT / name / "__init__.py", tmp_path / name)
        (tmp_path / "videoevolve" / name).write_text(f"../{name}")
    code = "import videoevolve.services, videoevolve.trainer; print(videoevolve.services.__path__[0])"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == (str(tmp_path / "services"), "")


async def test_a_service_stops_on_a_signal_where_the_event_loop_takes_no_handlers(monkeypatch):
    def unsupported(*_):
        raise NotImplementedError

    handlers = {}
    monkeypatch.setattr(asyncio.get_running_loop(), "add_signal_handler", unsupported)
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    serving = asyncio.create_task(serve("policy", PolicyService({}), rpc_settings()))
    await asyncio.sleep(0)
    handlers[signal.SIGINT]()
    assert await serving is None
