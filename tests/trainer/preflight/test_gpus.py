from videoevolve.engines.checkpoints import load_model
from videoevolve.trainer.config import Learning
from videoevolve.trainer.launch import execute
from videoevolve.trainer.preflight.gpus import Gpu, check_fit, learner_gpus, visible_gpus
from videoevolve.trainer.preflight.sizes import ModelSize, model_size

EIGHT_B = ModelSize(parameters=8_770_000_000, layers=36, width=4096, value_bytes=2, full_weights=True)


def fit(workers, used_gigabytes=0):
    gpus = [Gpu(0, "idle", 81_559 * 2**20, 0), Gpu(1, "other", 81_559 * 2**20, used_gigabytes * 10**9)]
    return check_fit("learner", gpus, workers, EIGHT_B, with_reference=True, context=65_536)


def test_the_papers_learner_fits_four_idle_gpus_and_otherwise_the_cause_is_named():
    assert fit(4).status == "ok"
    assert fit(4, 75).status == "problem" and "GPU 1 has 10.5 GB" in fit(4, 75).detail and "server" in fit(4, 75).detail
    assert fit(1).status == "problem" and "more learner.workers" in fit(1).detail
    assert fit(3).status == "warning" and "65,536 tokens" in fit(3).detail


def test_a_models_size_comes_from_its_config(models):
    size = model_size(models("qwen3_vl"), Learning(), on_gpu=True)
    assert size.checkpoint == 2 * load_model(models("qwen3_vl"), "auto").num_parameters()
    assert (size.layers, size.width) == (2, 64)


def test_only_the_gpus_that_cuda_may_use_are_listed(install_gpus, monkeypatch):
    install_gpus(0, 10, 20, "[N/A]")
    assert [gpu.used >> 20 for gpu in visible_gpus()] == [0, 10, 20]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2, GPU-0a")
    assert [gpu.index for gpu in visible_gpus()] == [2, 0]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert visible_gpus() == []


def test_a_local_ray_keeps_the_learner_off_the_gpus_that_servers_use(install_gpus, config_for):
    install_gpus(75_000, 4, 70_000, 4, 74_000)
    config = config_for(learner={"workers": 2}, ray={"enabled": True})
    assert sorted(gpu.index for gpu in execute(config, lambda config, _: learner_gpus(config))) == [1, 3]
