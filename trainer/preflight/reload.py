"""Whether a policy's server gives the learner's log-probabilities after it has loaded new weights.

The weights are changed on purpose. A server that ignored the reload, loaded only part of it or kept an old cache
would agree with a learner that had not moved.
"""

import asyncio
import io
import json
import secrets
import tempfile
from pathlib import Path

from PIL import Image

from videoevolve.core.errors import Conflict
from videoevolve.core.generation import Constraint, Message, Part, Prompt, Role, Weights
from videoevolve.core.ports import Policy
from videoevolve.core.ports.rollouts import Trajectory, Turn
from videoevolve.engines.checkpoints import read_config
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.learner.rows import TrainingRow, trajectory_rows
from videoevolve.trainer.update import MAX_SAMPLER_GAP
from videoevolve.trainer.worker_group import WorkerGroup, open_worker_group

STORY = Constraint(json.dumps({"type": "object", "properties": {"story": {"type": "string"}}, "required": ["story"]}))
REPLIES, REPLY_TOKENS = 4, 32
LEARNING_RATES = tuple(1e-6 * 3**power for power in range(10))
"""These are tried in turn, until the policy has moved by twice the gap that is allowed."""


class ReloadCheck:
    def __init__(self, config: TrainConfig, policy: Policy, role: Role, model: str, pictures: bool) -> None:
        self._config, self._policy, self._role, self._model = config, policy, role, model
        self._pictures = pictures

    async def run(self) -> str:
        """Leaves the server with the model's own weights."""
        with tempfile.TemporaryDirectory(prefix="check-", dir=self._config.out.absolute()) as scratch:
            Path(scratch).chmod(0o755)  # the server may run as another user
            async with open_worker_group(self._config, self._model, "policy") as learner:
                initial = await self._export(learner, Path(scratch))
                rows, before = await self._compare(learner, initial, "its initial weights")
                moved = await _move_away(learner, rows)
                changed = await self._export(learner, Path(scratch))
                try:
                    _, after = await self._compare(learner, changed, "changed weights")
                finally:
                    await self._policy.update_weights(self._role, initial)
        return (
            f"sampler and learner differ by {before:.1e} nats a token, "
            f"and by {after:.1e} after new weights that moved the policy by {moved:.2f}"
        )

    async def _export(self, learner: WorkerGroup, folder: Path) -> Weights:
        version = f"check-{secrets.token_hex(4)}"
        await learner.export(folder / version, standalone=False)
        return Weights(str(folder / version), version, "lora" if self._config.learner.lora_rank else "full")

    async def _compare(self, learner: WorkerGroup, weights: Weights, which: str) -> tuple[list[TrainingRow], float]:
        """Serves the learner's weights and samples from them. Returns the samples and the gap on them."""
        await self._policy.update_weights(self._role, weights)
        samples = await asyncio.gather(*(self._sample(seed, weights.version) for seed in range(REPLIES)))
        rows = [row for sample in samples for row in trajectory_rows(sample, -1.0, REPLIES)]
        gap = await _gap(learner, rows)
        if not gap <= MAX_SAMPLER_GAP:
            cause = "its reload does not work for this model; learner.lora_rank needs none"
            if weights.kind == "lora":
                cause = f"with LoRA the server must have been started on {self._model}"
            raise Conflict(f"with {which}, the server differs from the learner by {gap:.2f} nats a token: {cause}")
        return rows, gap

    async def _sample(self, seed: int, version: str) -> Trajectory:
        """All weights get the same prompts and seeds, so that a stale cache would be used."""
        shown = self._pictures and seed % 2 and "vision_config" in read_config(self._model)
        images = (_picture(),) if shown else ()
        message = Message("user", (*(Part(jpeg=image) for image in images), Part("Tell a short story.")))
        prompt = Prompt((message,), STORY, REPLY_TOKENS, self._config.objective.temperature, seed, want_tokens=True)
        reply = await self._policy.sample(self._role, prompt)
        if reply.tokens is None or reply.weight_version != version:
            raise Conflict(f"the server replied with weights {reply.weight_version!r} after it was given {version!r}")
        turn = Turn(reply.text, reply.tokens, version, tuple(range(len(images))))
        return Trajectory(seed, "", True, 0.0, 0.0, 0.0, False, 0, turns=(turn,), images=images)


async def _move_away(learner: WorkerGroup, rows: list[TrainingRow]) -> float:
    """Makes the sampled replies less likely, and returns by how many nats a token."""
    moved = 0.0
    for rate in LEARNING_RATES:
        await learner.step(rows, rate)
        if (moved := await _gap(learner, rows)) > 2 * MAX_SAMPLER_GAP:
            break
    return moved


async def _gap(learner: WorkerGroup, rows: list[TrainingRow]) -> float:
    """A step with a learning rate of zero measures the gap and changes no weight."""
    return (await learner.step(rows, 0.0))["sampler_gap"]


def _picture() -> bytes:
    """A gradient with the shape of a video's frame."""
    Image.radial_gradient("L").resize((448, 252)).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()
