import asyncio
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from videoevolve.core.errors import InputError, TechnicalError
from videoevolve.trainer.cluster import run_as_job
from videoevolve.trainer.launch import check_only
from videoevolve.trainer.preflight.findings import CheckResult
from videoevolve.trainer.state import write_json


def jobs_server(status, submitted, exit_code=None, work=lambda: None):
    """The routes of Ray's Jobs API that its client calls."""

    async def version(_):
        return web.json_response({"version": "4", "ray_version": "2.61.0", "ray_commit": ""})

    async def submit(request):
        submitted.append((await request.json())["entrypoint"])
        work()
        return web.json_response({"job_id": "one", "submission_id": "one"})

    async def tail(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_str("cycle 0\n")
        await socket.close()
        return socket

    async def details(_):
        ended = {"status": status, "driver_exit_code": exit_code}
        return web.json_response({"type": "SUBMISSION", "entrypoint": submitted[0]} | ended)

    app = web.Application()
    app.add_routes([web.get("/api/version", version), web.post("/api/jobs/", submit)])
    app.add_routes([web.get("/api/jobs/one/logs/tail", tail), web.get("/api/jobs/one", details)])
    return TestServer(app, host="127.0.0.1")


async def submit_to(server, config):
    url = f"http://127.0.0.1:{server.port}"
    await asyncio.to_thread(asyncio.run, run_as_job(url, "train", config))  # Ray's client blocks


async def test_a_job_runs_the_same_command_with_its_path_as_one_word(capsys):
    submitted, config = [], Path("/runs/it's; $(mine).toml")
    async with jobs_server("SUCCEEDED", submitted) as server:
        await submit_to(server, config)
    assert shlex.split(submitted[0]) == ["cd", os.getcwd(), "&&", "videoevolve", "train", str(config), "--ray", "auto"]
    assert "cycle 0" in capsys.readouterr().err


async def test_a_failed_job_is_an_error():
    async with jobs_server("FAILED", []) as server:
        with pytest.raises(TechnicalError, match="ended as FAILED"):
            await submit_to(server, Path("config.toml"))


async def test_a_check_that_fails_its_job_gives_its_own_results_and_never_older_ones(tmp_path):
    config, found = tmp_path / "run.toml", [CheckResult("problem", "disk", "it is full")]
    config.write_text(f'out = "{tmp_path}"\ndata.questions = "questions.jsonl"')

    async def check(work):
        async with jobs_server("FAILED", [], 2, work) as server:
            return await asyncio.to_thread(check_only, "train", config, f"http://127.0.0.1:{server.port}")

    assert await check(lambda: write_json(tmp_path / "results/train--check.json", found)) == found
    with pytest.raises(InputError, match="its log says why"):
        await check(lambda: None)


def test_loading_the_trainer_leaves_ray_unimported():
    """Ray decides which address to bind when it is imported, so `ray_session` must come first."""
    code = "import sys, videoevolve.trainer.world.__main__; sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
