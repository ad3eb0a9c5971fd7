import json
import os

import pytest

from videoevolve.settings import merge
from videoevolve.trainer.config import EVOLVERS, TrainConfig


@pytest.fixture
def config_for(tmp_path, models):
    """Makes the config of a run with two empty videos, and tiny policies in the trainer's process."""
    rows = [{"id": name, "video": name, "question": "Which?", "options": ["a", "b"], "answer": "A"} for name in "xy"]
    (tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in "xy":
        (tmp_path / name).touch()
    data = {"questions": tmp_path / "questions.jsonl", "train_videos": 1, "probe_videos": 1, "questions_per_video": 0}
    settings = {"home": tmp_path / "home", "model": models("qwen3")}
    base = {"out": tmp_path / "run", "data": data, "ray": {"enabled": False}, "settings": settings} | EVOLVERS
    return lambda **changes: TrainConfig.model_validate(merge(base, changes))


@pytest.fixture
def install_gpus(tmp_path, monkeypatch):
    """Puts an `nvidia-smi` on the PATH that lists 80 GB GPUs, each with so many MiB in use."""

    def install(*used):
        listing = "".join(f"{index}, GPU-{index}abc, 81559, {amount}\n" for index, amount in enumerate(used))
        program = tmp_path / "bin" / "nvidia-smi"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\nprintf '{listing}'\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install
