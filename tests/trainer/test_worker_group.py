from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.trainer.sampling import rows_of, sampled
from videoevolve.trainer.cluster import ray_session
from videoevolve.trainer.config import Learning
from videoevolve.trainer.worker_group import open_worker_group
from videoevolve.trainer.world.config import SIZES, world_config


@pytest.fixture(scope="module")
def ray():
    with ray_session(""):
        import ray

        configured = ray.remote(num_cpus=0)(lambda: Path("~/ray_bootstrap_config.yaml").expanduser().is_file())
        assert ray.util.get_node_ip_address() == "127.0.0.1" and ray.get(configured.remote())
        yield


@pytest.mark.parametrize(("rank", "loss"), [(0, "policy"), (4, "policy"), (4, "imitation")])
async def test_two_workers_make_one_workers_update_though_only_one_has_pictures(ray, models, tmp_path, rank, loss):
    model = models("qwen3_vl")
    rows = rows_of(await sampled(model, (True, False, False)))
    metrics, weights = {}, {}
    for workers in (1, 2):
        folder = tmp_path / str(workers)
        config = world_config(SIZES["smoke"], 0, folder, folder, ray=workers > 1)
        learning = Learning(lora_rank=rank, workers=workers, device="cpu", micro_batch_tokens=1)
        async with open_worker_group(config.model_copy(update={"learner": learning}), model, loss) as worker_group:
            await worker_group.step(rows, 1e-3)
            await worker_group.save(folder)
            await worker_group.step([replace(row, advantage=-row.advantage) for row in rows], 1e-2)
            await worker_group.restore(folder)
            metrics[workers] = await worker_group.step(rows, 1e-3)
            await worker_group.export(folder / "model", standalone=True)
        del metrics[workers]["tokens"]  # the second worker's filler counts
        weights[workers] = load_file(folder / "model/model.safetensors")

    def flat(tensors):
        return torch.cat([tensors[name].flatten() for name in weights[1]])

    moved = flat(weights[1]) - flat(load_file(f"{model}/model.safetensors"))
    assert metrics[2] == pytest.approx(metrics[1], rel=1e-3)
    assert (flat(weights[2]) - flat(weights[1])).norm() < 1e-3 * moved.norm()
