"""A learner step on a group of four 6-decision trajectories, against a pass for each decision and against TRL.

The model is Qwen3-VL-8B's language model at a sixteenth of its width and vocabulary, with LoRA and checkpointing,
on one worker. TRL gets each trajectory as one sequence with its tool results masked, which is its best case; it
replays no grammar.
"""

import tempfile
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

import torch

from benchmarks.harness import Row, ratios, side_by_side
from benchmarks.learner_gpu import (
    ADVANTAGES,
    TEMPERATURE,
    models,
    ours,
    per_decision,
    retrieval_group,
    rows_of,
    write_model,
)
from videoevolve.core.ports.rollouts import Trajectory

SHRINK, TOKENS, RANK = 16, 1024, 4


def trl_step(folder: str) -> Callable[[list[Trajectory]], None]:
    """What `GRPOTrainer` does between generation and its optimiser: the reference pass, the loss and backward."""
    from datasets import Dataset
    from peft import LoraConfig
    from trl import GRPOConfig, GRPOTrainer

    arguments = GRPOConfig(
        folder,
        use_cpu=True,
        bf16=False,
        beta=0.02,
        temperature=TEMPERATURE,
        loss_type="grpo",
        num_generations=len(ADVANTAGES),
        per_device_train_batch_size=1,
        gradient_accumulation_steps=len(ADVANTAGES),
        model_init_kwargs={"dtype": "float32"},
        report_to="none",
    )
    trainer = GRPOTrainer(
        folder,
        lambda completions, **_: [0.0] * len(completions),
        arguments,
        Dataset.from_list([{"prompt": "unused"}]),
        peft_config=LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear"),
    )
    trainer.current_gradient_accumulation_steps = len(ADVANTAGES)
    model = trainer.model.train()
    model.gradient_checkpointing_enable({"use_reentrant": False})

    def step(group: list[Trajectory]) -> None:
        for row in rows_of(group, merge=True):
            ids, start = torch.tensor([row.ids]), row.targets[0].start
            seen, sampled = torch.ones_like(ids), torch.zeros_like(ids)
            for target in row.targets:
                sampled[:, target.start : target.start + len(target.ids)] = 1
            with torch.no_grad(), model.disable_adapter():
                reference = trainer._get_per_token_logps_and_entropies(model, ids, seen, len(row.ids) - start)[0]
            inputs = {
                "prompt_ids": ids[:, :start],
                "prompt_mask": seen[:, :start],
                "completion_ids": ids[:, start:],
                "completion_mask": seen[:, start:],
                "tool_mask": sampled[:, start:],
                "advantages": torch.tensor([row.advantage]),
                "ref_per_token_logps": reference,
            }
            trainer.compute_loss(model, inputs).backward()

    return step


def peak_bytes(work: Callable[[], None]) -> int:
    """The most that torch's allocator held beyond what it held before."""
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())))


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), SHRINK, vision=False)
        learner, stock = models(folder, RANK, "cpu")
        group, worded = retrieval_group(learner, TOKENS), retrieval_group(learner, TOKENS, share=0.5)
        trl = trl_step(folder)
    halves = side_by_side({"ours": lambda: ours(learner, worded), "trl": lambda: trl(worded)})

    def mine() -> None:
        learner.network.zero_grad()
        ours(learner, group)

    def plain(trajectories: list[Trajectory] = group) -> None:
        stock.zero_grad()
        per_decision(learner, stock, trajectories)

    seconds = side_by_side({"ours": mine, "plain": plain, "trl": lambda: trl(group)})
    rate = f"{len(group) * TOKENS / min(seconds['ours']):.0f} tokens/s"
    got, expected = (
        torch.cat([one.grad.flatten() for one in model.parameters() if one.requires_grad])
        for model in (learner.network, stock)
    )
    error = float((got - expected).norm() / expected.norm())
    held, usual = peak_bytes(mine), peak_bytes(lambda: plain(group[:1]))  # its trajectories take turns
    return [
        Row(
            "Learner step, against a pass for each decision",
            ratios(seconds["plain"], seconds["ours"]),
            note=rate,
        ),
        Row("Learner step, against TRL's GRPO step", ratios(seconds["trl"], seconds["ours"])),
        Row("The same where the prefix is half", ratios(halves["trl"], halves["ours"])),
        Row("Learner gradients, relative difference from the first", [error], ""),
        Row(
            "Learner peak memory beyond the weights, share of the first's",
            [held / usual],
            note=f"{held / 2**20:.0f} and {usual / 2**20:.0f} MiB",
        ),
    ]
