"""Concurrent episodes on the `transformers` engine, against `generate` on the same prompts one at a time."""

import asyncio
import json
import random
import time

import torch
import xgrammar
from xgrammar.contrib.hf import LogitsProcessor

from benchmarks.harness import Row, inputs_folder
from tests.scripted.tiny_models import TEXT, tiny_model
from videoevolve.core.generation import Constraint, Message, Prompt, Tokens
from videoevolve.core.ports import Engine
from videoevolve.engines import open_engine
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.grammar import ebnf, vocabulary
from videoevolve.engines.template import Template
from videoevolve.settings import ModelSettings

EPISODES, TURNS, REPEATS, MAX_TOKENS = 32, 4, 3, 96
WORDS = [word for word in TEXT.split() if word.isalpha()]
FIELDS = {
    "tool": {"enum": ["search", "view", "answer"]},
    "query": {"type": "string", "minLength": 8, "maxLength": 24},
    "top_k": {"type": "integer", "minimum": 1, "maximum": 9},
}
ACTION = Constraint(json.dumps({"type": "object", "properties": FIELDS, "required": list(FIELDS)}))
SMALL = {"hidden_size": 256, "intermediate_size": 768, "num_hidden_layers": 6, "head_dim": 64, "vocab_size": 4096}


def words(seed: int, count: int) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=count))


async def episode(engine: Engine, seed: int) -> list[Tokens]:
    """A system prompt of 120 words that all share, a question of 20, and a tool result of 40 after each action."""
    messages = (Message.of("system", words(0, 120)), Message.of("user", words(seed, 20)))
    turns: list[Tokens] = []
    for turn in range(1, TURNS + 1):
        previous = turns[-1] if turns else None
        reply = await engine.sample(Prompt(messages, ACTION, MAX_TOKENS, want_tokens=True, previous=previous))
        assert reply.tokens
        turns.append(reply.tokens)
        messages += (Message.of("assistant", reply.text), Message.of("user", words(seed + turn * 10_000, 40)))
    return turns


async def compare(label: str, name: str, timed: int) -> Row:
    """Greedy and in float32 on both sides. `generate` is timed on the first `timed` episodes, and scaled by tokens."""
    engine = open_engine(ModelSettings(name=name, concurrency=EPISODES, dtype="float32", device="cpu"))
    model, template = load_model(name, torch.float32), Template(name)
    grammar = xgrammar.GrammarCompiler(vocabulary(template)).compile_grammar(ebnf(ACTION))

    def generate(tokens: Tokens) -> tuple[int, ...]:
        ids = torch.tensor([tokens.input_ids])
        options = {"max_new_tokens": MAX_TOKENS, "do_sample": False, "use_cache": True}
        output = model.generate(ids, logits_processor=[LogitsProcessor(grammar)], **options)
        return tuple(output[0, ids.shape[1] :].tolist())

    warm = await engine.sample(Prompt((Message.of("user", "door"),), ACTION, MAX_TOKENS, want_tokens=True))
    assert warm.tokens
    generate(warm.tokens)
    gains, rates, same = [], [], []
    for repeat in range(1, REPEATS + 1):
        started = time.perf_counter()
        episodes = await asyncio.gather(*(episode(engine, 100 * repeat + index) for index in range(EPISODES)))
        rates.append(
            sum(len(turn.output_ids) for turns in episodes for turn in turns) / (time.perf_counter() - started)
        )
        started = time.perf_counter()
        pairs = [(generate(turn), turn.output_ids) for turns in episodes[:timed] for turn in turns]
        gains.append(rates[-1] * (time.perf_counter() - started) / sum(len(theirs) for theirs, _ in pairs))
        same += [theirs == ours for theirs, ours in pairs]
    await engine.close()
    note = f"{sorted(rates)[REPEATS // 2]:.0f} output tokens a second; {sum(same)} of {len(same)} replies identical"
    return Row(f"Sampling {EPISODES} episodes, {label}", gains, note=note)


def measure() -> list[Row]:
    small = tiny_model(inputs_folder() / "sampling-qwen3", **SMALL)
    return [
        asyncio.run(compare("a random Qwen3 of 7M parameters", small, timed=8)),
        asyncio.run(compare("SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct", timed=1)),
    ]
