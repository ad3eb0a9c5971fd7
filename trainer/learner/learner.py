"""One worker of the learner: a policy, its reference and its optimiser."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path

import torch
from torch import Tensor

from videoevolve.core.errors import TechnicalError
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.grammar import Grammars
from videoevolve.engines.template import Template
from videoevolve.trainer.learner import storage
from videoevolve.trainer.learner.batch import Batch, collate
from videoevolve.trainer.learner.lora import add_lora, without_lora
from videoevolve.trainer.learner.network import Network, freeze_vision_encoder, merger_parameters, shard
from videoevolve.trainer.learner.recompute import recompute_mergers, recompute_norms
from videoevolve.trainer.learner.rows import TrainingRow, after_prefix, prefix_row
from videoevolve.trainer.learner.shared_prefix import SharedPrefix, can_share
from videoevolve.trainer.learner.spec import LearnerSpec
from videoevolve.trainer.learner.tiles import tile_feed_forward
from videoevolve.trainer.objective.loss import LossInputs, policy_loss


class Learner:
    """Trains one policy. With several `workers`, torch's process group must be up, and all make each call."""

    def __init__(self, spec: LearnerSpec, rank: int = 0, workers: int = 1) -> None:
        self.spec, self.rank, self.workers = spec, rank, workers
        gpu = spec.device == "cuda" or (spec.device == "auto" and torch.cuda.is_available())
        self.device = torch.device("cuda" if gpu else "cpu")
        self.dtype = torch.bfloat16 if spec.dtype == "bfloat16" or (spec.dtype == "auto" and gpu) else torch.float32
        self.template = Template(spec.model)
        self.grammars = Grammars(self.template)

        model = load_model(spec.model, self.dtype if spec.lora_rank else torch.float32)
        freeze_vision_encoder(model)
        torch.manual_seed(spec.seed)
        self.adapter = add_lora(model, spec.lora_rank) if spec.lora_rank else None
        if spec.loss == "imitation":
            for parameter in merger_parameters(model):
                parameter.requires_grad_(True)
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()  # a step of 1e-6 is lost in bf16
        if spec.checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
            # Left on, this would send gradients back through the frozen vision encoder.
            model.disable_input_require_grads()
            tile_feed_forward(model)
            recompute_norms(model)
            recompute_mergers(model)
        self.network = self._place(Network(model, self.dtype, spec.logits_per_chunk)).train()
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.eval()  # the sampler had none

        self.reference = None
        if spec.loss == "policy" and spec.kl_coefficient and not spec.lora_rank:
            frozen = load_model(spec.model, self.dtype).requires_grad_(False)
            self.reference = self._place(Network(frozen, self.dtype, spec.logits_per_chunk)).eval()
        self.trained = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
        self.optimizer = torch.optim.AdamW(self.trained.values(), weight_decay=0.0, fused=workers == 1 or None)

    def step(self, batches: Sequence[Sequence[TrainingRow]], learning_rate: float) -> dict[str, float]:
        """One update from this worker's micro-batches. The metrics of all workers add up to the step's."""
        metrics = self.backward(batches)
        norm = float(storage.whole(torch.nn.utils.clip_grad_norm_(self.trained.values(), self.spec.max_grad_norm)))
        if not norm < torch.inf:
            raise TechnicalError("the gradient is not finite; the last checkpoint is unharmed")
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        return metrics | {"grad_norm": norm / self.workers}

    def backward(self, batches: Sequence[Sequence[TrainingRow]]) -> dict[str, float]:
        """Add the micro-batches' gradients to the parameters'."""
        metrics: Counter[str] = Counter(tokens=sum(len(row.ids) for rows in batches for row in rows))
        for prefix, neighbours in groupby(batches, lambda rows: rows[0].prefix_ids if rows[0].shared else ()):
            if prefix and can_share(self.network.model):
                passes = self._sharing(prefix, [[after_prefix(row) for row in rows] for rows in neighbours])
            else:
                passes = [self._backward(one, self._reference_logprobs(one)) for one in map(self._collate, neighbours)]
            for tracked in passes:
                metrics.update(tracked)
        return dict(metrics)

    def logprobs(self, rows: Sequence[TrainingRow]) -> list[float]:
        """The log-probabilities of one micro-batch's output tokens, as the sampler would report them."""
        with torch.no_grad():
            return list(self.network(self._collate(rows)).tolist())

    def export(self, folder: Path, standalone: bool) -> None:
        """Weights for the sampler, which with LoRA are the adapter; or a whole model with its tokenizer."""
        parameters = self.trained if self.adapter else dict(self.network.model.state_dict())
        weights = storage.gathered(parameters, self.dtype, keep=self.rank == 0)
        if self.rank == 0:
            storage.write_model(folder, self.spec, self.adapter or self.network.model, weights, self.dtype, standalone)
            if standalone:
                self.template.save(folder)
        if standalone and self.adapter:
            self.export(folder / "adapter", standalone=False)  # merging into 16 bits rounds a small update away

    def save(self, folder: Path) -> None:
        storage.save_state(storage.state_file(folder, self.rank, self.workers), self.trained, self.optimizer)

    def restore(self, folder: Path) -> None:
        storage.load_state(storage.state_file(folder, self.rank, self.workers), self.trained, self.optimizer)

    def _sharing(self, ids: tuple[int, ...], batches: Sequence[Sequence[TrainingRow]]) -> list[dict[str, float]]:
        """Backward passes over one shared prefix. The reference goes first, so one set of keys is held at a time."""
        alone = self._collate([prefix_row(ids)])
        prefix = SharedPrefix((self.reference or self.network).model, len(ids))
        with prefix.recording():
            self._reference_logprobs(alone)
        with prefix.continuing():
            references = [self._reference_logprobs(self._collate(rows)) for rows in batches]
        prefix = SharedPrefix(self.network.model, len(ids))
        with prefix.recording():
            self.network(alone)
        with prefix.continuing():
            passes = list(map(self._backward, map(self._collate, batches), references))
        with prefix.closing():
            # The prefix has no loss of its own. This pass only carries back the gradients of its keys and values.
            torch.autograd.backward(0 * self.network(alone).sum())
        return passes

    def _collate(self, rows: Sequence[TrainingRow]) -> Batch:
        return collate(rows, self.template, self.grammars, self.device)

    def _backward(self, batch: Batch, reference: Tensor) -> dict[str, float]:
        logprobs = self.network(batch)
        tracked: dict[str, float] = {}
        if self.spec.loss == "imitation":
            loss = -(batch.weights * logprobs).sum()
        else:
            inputs = LossInputs(logprobs, batch.sampler_logprobs, reference, batch.advantages, batch.weights)
            loss, tracked = policy_loss(inputs, self.spec.clip, self.spec.kl_coefficient)
        torch.autograd.backward(loss * self.workers)  # FSDP averages over workers, and the loss is a sum
        return tracked | {"loss": float(loss.detach())}

    def _reference_logprobs(self, batch: Batch) -> Tensor:
        if self.spec.loss == "imitation" or not self.spec.kl_coefficient:
            return batch.sampler_logprobs
        with torch.no_grad(), nullcontext() if self.reference else without_lora(self.network):
            logprobs: Tensor = (self.reference or self.network)(batch)
        return logprobs

    def _place(self, network: Network) -> Network:
        if self.workers == 1:
            return network.to(self.device)
        shard(network, self.device, self.workers)
        return network
