"""The whole trainer on the smallest world, with real videos, OCR, embedder, store and language models."""

import json
from functools import partial
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.trainer.groups import Killed, Killer
from videoevolve.cli.main import run as cli
from videoevolve.core.errors import Conflict, InputError
from videoevolve.core.memory.documents import documents
from videoevolve.core.memory.versions import load_memory
from videoevolve.settings import merge
from videoevolve.trainer.coldstart.stages import cold_start
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.cycle import train
from videoevolve.trainer.launch import execute
from videoevolve.trainer.pools import Pools, read_videos
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.state import read_json
from videoevolve.trainer.world.config import SIZES, world_config
from videoevolve.trainer.world.evolve import evolve
from videoevolve.trainer.world.scenes import COLOURS
from videoevolve.wiring import wire

SMOKE = SIZES["smoke"]


def changed(config, **changes):
    return TrainConfig.model_validate(merge(config.model_dump(), changes))


def as_toml(value):
    if isinstance(value, dict):
        pairs = [f"{json.dumps(key)} = {as_toml(inner)}" for key, inner in value.items() if inner is not None]
        return "{" + ", ".join(pairs) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def write_config(config, path):
    path.write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in config.model_dump(mode="json").items()))
    return str(path)


def weights(config, name):
    tensors = load_file(config.out / "checkpoints" / name / "model.safetensors")
    return torch.cat([tensors[key].flatten() for key in sorted(tensors)])


@pytest.fixture(scope="module")
def world(tmp_path_factory, world_cache):
    config = world_config(SMOKE, 0, tmp_path_factory.mktemp("run"), world_cache)
    config = changed(config, save_every=1, compare=["none", "learned"])
    execute(config, partial(evolve, SMOKE))
    return config


def test_a_run_reports_every_cycle_and_keeps_its_checkpoints(world):
    report = json.loads((world.out / "report.json").read_text())
    assert [row["cycle"] for row in report["cycles"]] == [0, 1, 2]
    assert report["cycles"][0]["memory_share"] == 0.5 != report["cycles"][1]["memory_share"]
    assert (list(report["augmentation"]), list(report["comparisons"])) == (
        ["none", "learned"],
        ["test", "shuffled marks"],
    )
    for row in report["cycles"]:
        assert [sum(shares.values()) for shares in row["capability_weights"].values()] == pytest.approx([1, 1])
        assert all(Path(folder, "tokenizer.json").is_file() for folder in row["checkpoints"].values())
    for role in ("controller", "retrieval"):
        assert not weights(world, f"{role}-0").equal(weights(world, f"{role}-2"))
    assert (world.out / "report.png").stat().st_size and list((world.out / "tensorboard").iterdir())
    assert len(list((world.out / "weights").iterdir())) == 3  # the two latest, and the initial Controller


async def test_a_run_killed_within_an_update_ends_as_an_undisturbed_one(world, tmp_path):
    config = changed(world, out=tmp_path)
    with pytest.raises(Killed):
        await train(config, Killer("controller groups", 2))
    assert json.loads((tmp_path / "state.json").read_text())["roles"]["controller"]["steps"] == 1
    report = await train(config, Tracker())
    whole = json.loads((world.out / "report.json").read_text())
    assert report.updates == whole["updates"]
    assert [row.capability_weights for row in report.cycles] == [row["capability_weights"] for row in whole["cycles"]]
    for role in ("controller", "retrieval"):
        moved = weights(world, f"{role}-2") - weights(world, f"{role}-0")
        assert (weights(config, f"{role}-2") - weights(world, f"{role}-2")).norm() < 0.01 * moved.norm()


async def test_a_frozen_policy_and_disabled_feedback_stay_put(world, tmp_path):
    off = {"bef": False, "cef": False}
    config = changed(world, out=tmp_path, schedule="memory_only", feedback=off, learner={"lora_rank": 2}, compare=[])
    report = await train(config, Tracker())
    first, last = report.cycles[0], report.cycles[-1]
    assert (report.updates["retrieval"]["steps"], last.memory_share) == (0, 0.5)
    assert (last.capability_weights, last.checkpoints["retrieval"]) == (
        first.capability_weights,
        first.checkpoints["retrieval"],
    )
    assert report.updates["controller"]["steps"] > 0
    assert (report.pairs["controller_only"], report.pairs["retrieval_only"]) == (last.revisit, first.revisit)


@pytest.mark.parametrize(("pair", "controller", "retrieval"), [("controller_only", 2, 0), ("retrieval_only", 0, 2)])
async def test_a_mixed_pair_scores_as_a_run_that_starts_from_its_checkpoints(
    world, tmp_path, pair, controller, retrieval
):
    config = changed(
        world,
        out=tmp_path,
        cycles=0,
        compare=[],
        coldstart={"stages": []},
        controller={"model": str(world.out / f"checkpoints/controller-{controller}")},
        retrieval={"model": str(world.out / f"checkpoints/retrieval-{retrieval}")},
    )
    whole = json.loads((world.out / "report.json").read_text())
    assert whole["pairs"][pair] == (await train(config, Tracker())).cycles[0].revisit
    assert [whole["pairs"][name] for name in ("initial", "final")] == [whole["cycles"][at]["revisit"] for at in (0, 2)]


def test_the_commands_resume_a_finished_run_and_print_json(world, tmp_path, capsys):
    path = write_config(world, tmp_path / "config.toml")
    printed = {}
    for command in ("prepare", "coldstart", "train"):
        assert cli([command, path, "--json"]) == 0
        printed |= json.loads(capsys.readouterr().out)
    assert printed["pools"]["train"] == {"videos": 4, "questions": 16}
    assert [stage["stage"] for stage in printed["stages"]] == ["base", "delta"]
    assert printed["cycles"] == json.loads((world.out / "report.json").read_text())["cycles"]


def test_add_ask_and_eval_use_checkpoints_by_path(world, tmp_path, capsys, monkeypatch):
    models = {role: {"name": str(world.out / f"checkpoints/{role}-2")} for role in ("controller", "retrieval")}
    settings = json.loads(json.dumps(merge(world.settings, {"models": models, "home": tmp_path / "home"}), default=str))
    (tmp_path / "mine.toml").write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in settings.items()))
    monkeypatch.setenv("VIDEOEVOLVE_CONFIG", str(tmp_path / "mine.toml"))
    video = str(read_videos(world.data.test)[0][0].video)
    assert cli(["add", video, "--augment", "learned"]) == 0
    capsys.readouterr()
    assert cli(["ask", video, "What of the door?", "--option", "red", "--option", "blue", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["policy"] == "agent"
    assert cli(["eval", str(world.data.test.questions), "--out", str(tmp_path / "eval"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["unscored"] == 0


async def test_what_would_spoil_a_run_is_refused(world, tmp_path):
    with pytest.raises(InputError, match="seed has changed"):
        await train(changed(world, seed=1), Tracker())
    with pytest.raises(InputError, match="run `videoevolve coldstart` first"):
        await train(changed(world, out=tmp_path, coldstart={"out": tmp_path}), Tracker())
    with pytest.raises(InputError, match="also in an evaluation set"):
        await train(changed(world, data={"test": {"questions": world.coldstart.stages[0].questions}}), Tracker())
    with pytest.raises(Conflict, match="trained with other settings"):
        await cold_start(changed(world, retrieval={"model": world.controller.model}), Tracker())


async def test_the_bases_hold_the_lasting_fact_and_no_flashed_one(world):
    async with wire(world.base_settings()) as wiring:
        for video in read_json(world.out / "pools.json", Pools)["train"]:
            memory = await load_memory(wiring.store, await wiring.store.get_version(video.base_version))
            text = " ".join(document.text for document in documents(memory))
            stated = [any(f"{name.upper()} {colour}" in text for colour in COLOURS) for name in video.capabilities]
            assert stated == [True, False, False, False]


def test_ray_actors_over_grpc_make_the_same_updates(world, tmp_path):
    config = changed(world, out=tmp_path, cycles=1, ray={"enabled": True, "rollout_actors": 1})
    execute(changed(config, schedule="memory_only", compare=[]), train)
    moved = weights(world, "controller-1") - weights(world, "controller-0")
    assert (weights(config, "controller-1") - weights(world, "controller-1")).norm() < 0.01 * moved.norm()
