"""`scripts/install-programs`, on a PATH that holds only stand-ins for `id`, `sudo` and `apt-get`."""

import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / "scripts" / "install-programs"


@pytest.mark.parametrize(
    ("user", "sudo", "called"), [(1000, "", set()), (1000, "sudo", {"sudo"}), (0, "", {"apt-get"})]
)
def test_sudo_runs_only_when_asked_and_what_is_missing_is_named(tmp_path, user, sudo, called):
    stand_ins = {"id": f"echo {user}", "sudo": "echo sudo; exit 1", "apt-get": "echo apt-get; exit 1"}
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": str(tmp_path), "SUDO": sudo}
    run = subprocess.run([SCRIPT, "id", "redis-server", "jq"], env=environment, capture_output=True, text=True)
    assert (run.returncode, set(run.stdout.split())) == (0, called)
    assert "Not installed: redis-server jq." in run.stderr
