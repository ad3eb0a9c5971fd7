"""A simulation of one training cycle on eight GPUs, by this tree and by release 0.1.0, which is taken from git.

The trainer's phases, its dispatcher, the rollouts service and the vLLM engine's queue are each tree's own, set by its
own `paper.toml` and profile. The servers, episodes and learner are scripted (see `simulation/`): they sleep for their
estimated time, sped up 64 times, on a sixteenth of the paper's videos. So this shows what the scheduling gains if those
estimates hold. It leaves out the cost of Ray, gRPC, tokenising and sending pictures, and it measures no GPU.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import Row

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "e6f1367"


def simulate(tree, layout, **changes):
    """The working folder comes first on the module path, so the trainer is `tree`'s and the simulation this one's."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VIDEOEVOLVE_")}
    command = [sys.executable, "-m", "benchmarks.simulation.cycle", layout, json.dumps(changes)]
    result = json.loads(subprocess.check_output(command, cwd=tree, env=environment | {"PYTHONPATH": str(ROOT)}))
    if not Path(result["code"]).is_relative_to(tree):
        raise RuntimeError(f"the simulation of {tree} ran {result['code']}")
    return result


def described(result):
    phases = ", ".join(f"{name} {hours:.1f}" for name, hours in result["hours"].items())
    busy = ", ".join(f"{name} {share:.0%}" for name, share in result["busy"].items())
    return f"{phases}; busy: {busy}"


def measure():
    archive = subprocess.check_output(
        ["git", "archive", RELEASE, "videoevolve", "services", "trainer", "configs"], cwd=ROOT
    )
    with tempfile.TemporaryDirectory() as released, ThreadPoolExecutor(3) as pool:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(released, filter="data")
        # All three mostly sleep, so they run side by side.
        runs = {
            "release 0.1.0": pool.submit(simulate, Path(released).resolve(), "one-writer"),
            "with overlap": pool.submit(simulate, ROOT, "two-writers"),
            "strictly on-policy": pool.submit(simulate, ROOT, "two-writers", overlap=False),
        }
        results = {name: run.result() for name, run in runs.items()}
    if len({str(result["steps"]) for result in results.values()}) > 1:
        raise RuntimeError(f"the runs did not do the same work: {results}")
    hours = {name: sum(result["hours"].values()) for name, result in results.items()}
    for name, result in results.items():
        yield Row(f"Simulation: a cycle of the paper's size, {name}", [hours[name]], "h", described(result))
    for name in ("with overlap", "strictly on-policy"):
        yield Row(f"Simulation: a cycle's time against release 0.1.0's, {name}", [hours[name] / hours["release 0.1.0"]])
