"""The learner at Qwen3-VL-8B's shape (random weights, LoRA, bf16, pictures), against one pass a decision.

    python -m benchmarks.learner_gpu --tokens 16384 65536

Run it from a checkout. It needs torch, torchvision, transformers, peft, xgrammar, msgspec and pillow, and 17 GB of
disk; it downloads nothing. `--shrink 16 --tokens 1024` tries it on a CPU.
"""

import argparse
import copy
import io
import json
import statistics
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import torch
import transformers as hf
from peft import PeftModel, get_peft_model
from PIL import Image
from tokenizers import ByteLevelBPETokenizer

from videoevolve.core.generation import Constraint, Tokens
from videoevolve.core.ports.rollouts import Trajectory, Turn
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.grammar import ebnf
from videoevolve.trainer.learner.learner import Learner
from videoevolve.trainer.learner.rows import TrainingRow, micro_batches, trajectory_rows
from videoevolve.trainer.learner.spec import LearnerSpec
from videoevolve.trainer.objective.loss import LossInputs, policy_loss

DECISIONS, TEMPERATURE = 6, 0.7
PREFIX = 0.25
"""The share of a trajectory that is its first prompt: instructions, tools, the outline and the question.

With the agent's own prompts on a 27-minute memory, it is 0.3 where one of five calls views 8 frames, else 0.5.
"""
ADVANTAGES = (1.5, -0.5, -0.5, -0.5)
VISION_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
TEMPLATE = "{% for m in messages %}{{ m.content if m.content is string else m.content[0].text }}<|im_end|>{% endfor %}"
REPLY = '{"reason":"look for the red door","name":"search_nodes"}'
FIELDS = {"reason": {"type": "string"}, "name": {"enum": ["search_nodes", "view_video", "answer"]}}
SCHEMA = json.dumps({"type": "object", "properties": FIELDS, "required": list(FIELDS)})


def write_model(folder: Path, shrink: int = 1, vision: bool = True, patch: int = 16) -> None:
    """Every width and the vocabulary are divided by `shrink`, so the head keeps its share of time and memory."""
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([REPLY], 400, 1, special_tokens=["<|im_end|>", *VISION_TOKENS], show_progress=False)
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|im_end|>",
        chat_template=TEMPLATE,
    )
    head = 128 if shrink == 1 else 64
    text = {"vocab_size": 151_936 // shrink, "hidden_size": 4096 // shrink, "intermediate_size": 12_288 // shrink}
    text |= {"num_hidden_layers": 36, "head_dim": head, "max_position_embeddings": 262_144}
    text |= {"num_attention_heads": 4096 // shrink // head, "num_key_value_heads": 1024 // shrink // head}
    config, processor = hf.Qwen3Config(**text), tokenizer
    if vision:
        rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [n * head // 128 for n in (24, 20, 20)]}
        tower = {"depth": 27, "hidden_size": 1152 // shrink, "intermediate_size": 4304 // shrink}
        tower |= {"num_heads": 16 // shrink, "out_hidden_size": 4096 // shrink, "deepstack_visual_indexes": [8, 16, 24]}
        tower |= {"patch_size": patch}
        names = ("vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id")
        ids = dict(zip(names, tokenizer.convert_tokens_to_ids(VISION_TOKENS), strict=True))
        config = hf.Qwen3VLConfig(text_config=text | {"rope_parameters": rope}, vision_config=tower, **ids)
        pictures = hf.Qwen2VLImageProcessor(patch_size=patch, size={"shortest_edge": 32**2, "longest_edge": 896**2})
        processor = hf.Qwen3VLProcessor(pictures, tokenizer, hf.Qwen3VLVideoProcessor(), tokenizer.chat_template)
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        kind = hf.AutoModelForImageTextToText if vision else hf.AutoModelForCausalLM
        kind.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    processor.save_pretrained(folder)


def retrieval_group(
    learner: Learner, tokens: int, frame: tuple[int, int] | None = None, share: float = PREFIX
) -> list[Trajectory]:
    """Four trajectories of about `tokens` from one prefix. With `frame`, pictures fill half of each tool result."""
    random, template = Random(0), learner.template
    reply, grammar = tuple(template.reply_ids(REPLY)), ebnf(Constraint(SCHEMA))
    begin, end = template.tokenizer.convert_tokens_to_ids(VISION_TOKENS[:2])
    words = range(len(VISION_TOKENS) + 1, 256)
    prefix = tuple(random.choices(words, k=int(share * tokens)))
    result = (tokens - len(prefix) - DECISIONS * len(reply)) // (DECISIONS - 1)
    group = []
    for seed in range(len(ADVANTAGES)):
        ids, images, turns = prefix, [], []
        for _ in range(DECISIONS):
            turns.append(Turn(REPLY, Tokens(ids, reply, (), grammar, TEMPERATURE), "", tuple(range(len(images)))))
            shown: list[int] = []
            while frame and len(shown) < result // 2:
                Image.effect_noise(frame, 64).save(file := io.BytesIO(), "JPEG")
                images.append(file.getvalue())
                shown += (begin, *template.layout(images[-1]).ids, end)
            ids += (*reply, *shown, *random.choices(words, k=result - len(shown)))
        trajectory = Trajectory(seed, "", True, 0.0, 0.0, 0.0, False, 0, turns=tuple(turns), images=tuple(images))
        sampled = torch.tensor(learner.logprobs(trajectory_rows(trajectory, 0.0, 1))).view(DECISIONS, -1).tolist()
        turns = [replace(t, tokens=replace(t.tokens, logprobs=tuple(lp))) for t, lp in zip(turns, sampled, strict=True)]
        group.append(replace(trajectory, turns=tuple(turns)))
    return group


def rows_of(group: list[Trajectory], merge: bool) -> list[TrainingRow]:
    pairs = zip(group, ADVANTAGES, strict=False)
    return [row for one, advantage in pairs for row in trajectory_rows(one, advantage, len(group), merge)]


def ours(learner: Learner, group: list[Trajectory]) -> None:
    rows = rows_of(group, merge=True)
    learner.backward(micro_batches(rows, len(rows[0].ids))[0])


def models(folder: str, rank: int, device: str = "auto") -> tuple[Learner, PeftModel]:
    """Our learner some way into training, and the same weights as transformers and peft run them, left on the CPU."""
    learner = Learner(LearnerSpec(folder, lora_rank=rank, device=device))
    stock = get_peft_model(load_model(folder, learner.dtype), copy.deepcopy(learner.adapter.active_peft_config))
    stock.gradient_checkpointing_enable({"use_reentrant": False})
    stock.disable_input_require_grads()
    with torch.no_grad():
        for name, parameter in learner.trained.items():
            stock.base_model.model.get_parameter(name).copy_(parameter.normal_(std=0.01))
    return learner, stock.train()


def per_decision(learner: Learner, stock: PeftModel, group: list[Trajectory]) -> None:
    """The same checkpointing and loss, with logits at every position and a pass for the old policy."""
    for row in rows_of(group, merge=False):
        with torch.no_grad():
            old = _plain_logprobs(learner, stock, row)
            with stock.disable_adapter():
                reference = _plain_logprobs(learner, stock, row)
        advantages, weights = torch.full_like(old, row.advantage), torch.full_like(old, row.weight)
        policy_loss(LossInputs(_plain_logprobs(learner, stock, row), old, reference, advantages, weights))[0].backward()


def _plain_logprobs(learner: Learner, stock: PeftModel, row: TrainingRow) -> torch.Tensor:
    [target], device = row.targets, learner.device
    inputs = {name: value.to(device) for name, value in learner.template.model_inputs(row.ids, row.images).items()}
    with torch.autocast(device.type, learner.dtype, enabled=learner.dtype != torch.float32):
        logits = stock(**inputs, use_cache=False).logits[0, target.start - 1 : -1]
    legal = torch.from_numpy(learner.grammars.replay(target.grammar, target.ids)).to(device)
    logprobs = (logits.float() / target.temperature).masked_fill(~legal, -torch.inf).log_softmax(-1)
    return logprobs[range(len(target.ids)), target.ids]


def _seconds(work) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


def _matrix_rate(learner: Learner, side: int) -> float:
    """FLOP/s of a large dense product, as this card really runs it."""
    matrix = torch.randn(side, side, device=learner.device, dtype=learner.dtype)
    return 20 * 2 * side**3 / min(_seconds(lambda: [matrix @ matrix for _ in range(20)]) for _ in range(3))


def _needed_flop(learner: Learner, tokens: int) -> float:
    """The least that a group asks of the language model: reference, policy and backward passes, its prefix once."""
    decoder = learner.network.model.get_decoder()
    weights = sum(parameter.numel() for parameter in decoder.layers.parameters())

    def flop(length: float) -> float:
        return 3 * 2 * length * weights + 4 * 2 * length**2 * decoder.config.hidden_size * len(decoder.layers)

    return len(ADVANTAGES) * flop(tokens) - (len(ADVANTAGES) - 1) * flop(PREFIX * tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", default=[16_384, 65_536])
    parser.add_argument("--shrink", type=int, choices=(1, 4, 16), default=1)
    parser.add_argument("--repeats", type=int, default=1)
    arguments, gpu = parser.parse_args(), torch.cuda.is_available()
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), arguments.shrink)
        learner, stock = models(folder, rank=16)
    rate = _matrix_rate(learner, 8192 // arguments.shrink)
    print(f"{torch.cuda.get_device_name() if gpu else 'CPU'}: {rate / 1e12:.3g} TFLOP/s in dense products")
    frame = (896, 504) if arguments.shrink == 1 else (224, 128)
    groups = {tokens: retrieval_group(learner, tokens, frame) for tokens in arguments.tokens}
    steps = {
        "ours": (learner.network, partial(ours, learner)),
        "a pass for each decision": (stock, partial(per_decision, learner, stock)),
    }
    warming, first = retrieval_group(learner, 512, frame), {}
    for name, (model, step) in steps.items():
        model.to(learner.device)
        step(warming)
        for tokens, group in groups.items():
            if gpu:
                torch.cuda.empty_cache()
                torch.cuda.reset_peak_memory_stats()
            try:
                runs = sorted(_seconds(partial(step, group)) for _ in range(arguments.repeats))
            except torch.OutOfMemoryError:
                print(f"{tokens} tokens, {name}: out of memory")
                continue
            seconds = statistics.median(runs)
            peak = f"{torch.cuda.max_memory_allocated() / 2**30:.1f} GiB" if gpu else "not measured"
            print(
                f"{tokens} tokens, {name}: {seconds:.1f} s ({runs[0]:.1f} to {runs[-1]:.1f}),",
                f"{seconds / first.setdefault(tokens, seconds):.2f} times the first,",
                f"{len(group) * tokens / seconds:.0f} tokens/s,",
                f"peak {peak}, useful work at {_needed_flop(learner, tokens) / seconds / rate:.0%} of the matrix rate",
                flush=True,
            )
        model.to("cpu")


if __name__ == "__main__":
    main()
