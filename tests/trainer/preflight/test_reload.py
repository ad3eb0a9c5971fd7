import pytest

from tests.scripted.tiny_models import tiny_model
from tests.trainer.sampling import engine_of
from videoevolve.core.errors import Conflict
from videoevolve.core.generation import Weights
from videoevolve.services.policy.service import PolicyService
from videoevolve.trainer.preflight.reload import ReloadCheck


class DeafPolicy(PolicyService):
    """Takes each new version's name, and keeps the weights that it has."""

    async def update_weights(self, role, weights):
        await super().update_weights(role, Weights((await self.describe(role)).model, weights.version))


async def checked(config, served, trained, kind=PolicyService):
    config.out.mkdir()
    engine = engine_of(served)
    try:
        return await ReloadCheck(config, kind({"retrieval": engine}), "retrieval", trained, pictures=True).run()
    finally:
        await engine.close()
        assert not list(config.out.iterdir())


@pytest.mark.parametrize("rank", [0, 4])
async def test_a_sound_server_agrees_after_weights_that_differ(config_for, models, rank):
    found = await checked(config_for(learner={"lora_rank": rank}), models("qwen3_vl"), models("qwen3_vl"))
    assert float(found.rpartition(" ")[2]) > 0.5


async def test_a_server_that_ignores_new_weights_is_found(config_for, models):
    with pytest.raises(Conflict, match="with changed weights"):
        await checked(config_for(), models("qwen3"), models("qwen3"), DeafPolicy)


async def test_an_adapter_on_another_base_model_is_found(config_for, models, tmp_path):
    with pytest.raises(Conflict, match="must have been started on"):
        await checked(config_for(learner={"lora_rank": 4}), tiny_model(tmp_path / "other", seed=1), models("qwen3"))
