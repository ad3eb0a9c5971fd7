"""A live source on the compose file's topology."""

import json
import subprocess

import pytest

from tests.scripted.cameras import HlsServer, footage, playlist, running
from tests.scripted.stack import Caller, until

NAMES = [f"{number}.ts" for number in range(8)]


def test_a_source_moves_to_another_gateway_when_its_own_is_killed(stack, caller, tmp_path):
    pages = {f"/{name}": footage(tmp_path / name, 2, 10 + 2 * n).read_bytes() for n, name in enumerate(NAMES)}
    settings = stack.environment("gateway") | {"VIDEOEVOLVE_HOME": str(tmp_path / "home")}
    settings["VIDEOEVOLVE_SERVER__PORT"] = "0"
    with running(HlsServer(pages | {"/live.m3u8": playlist(NAMES[:3], ended=False)})) as stream:
        address = f"{stream.url}/live.m3u8?token=s3cret"
        caller.post("/v1/sources", json={"source": address, "name": "door"}).raise_for_status()
        until(lambda: caller.get("/v1/videos/door").json()["duration"] >= 4)
        stack.kill("gateway")
        stream.pages["/live.m3u8"] = playlist(NAMES)

        command = ["videoevolve", "serve", "gateway", "--json"]
        with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE) as other:
            try:
                with Caller(json.loads(other.stdout.readline())["url"], stack.token) as second:
                    until(lambda: second.get("/v1/sources").json()["sources"][0]["state"] in ("ended", "failed"))
                    video = second.get("/v1/videos/door").json()
                    assert (video["duration"], video["gaps"]) == (pytest.approx(16, abs=0.1), [])
                    assert second.ask("door").status_code == 200
                    assert second.get("/v1/videos/door/clip?start=2&end=10").status_code == 200
                    second.delete("/v1/videos/door").raise_for_status()
            finally:
                other.terminate()
    assert "s3cret" not in stack.log("gateway").read_text()
