"""The contract with a real vLLM server that serves a vision model from this machine's disk.

Set VLLM_TEST_URL to run it; the weights are changed and put back. The server needs float32, VLLM_SERVER_DEV_MODE=1,
VLLM_ALLOW_RUNTIME_LORA_UPDATING=1, --enable-lora, --enable-scale-out and --logprobs-mode processed_logprobs.
"""

import asyncio
import json
import math
import os
import random
from dataclasses import replace

import httpx2
import jsonschema
import pytest
import torch

from tests.engines.replay import ACTION, Replay
from tests.scripted.tiny_models import picture
from videoevolve.core.errors import ContextOverflow, ModelRejected
from videoevolve.core.generation import Constraint, Message, Part, Prompt, Weights
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.hub import model_folder

URL = os.environ.get("VLLM_TEST_URL", "")
pytestmark = pytest.mark.skipif(not URL, reason="VLLM_TEST_URL names no vLLM server")

SHOWN = (Message("user", (Part(jpeg=picture()), Part("Describe this <image>."))),)
COLOUR = (Message.of("user", "The door is red. What colour is the door?\nA. blue\nB. red\nAnswer with the letter."),)
PROMPT = Prompt(COLOUR, ACTION, max_tokens=60, temperature=0.7, seed=1, want_tokens=True)


@pytest.fixture(scope="module")
def name():
    return httpx2.get(f"{URL.removesuffix('/v1')}/v1/models", trust_env=False).json()["data"][0]["root"]


@pytest.fixture(scope="module")
def replay(name):
    return Replay(name)


@pytest.fixture
def engine(engine_for):
    return engine_for(url=URL, vllm=True, trainable=True)


def gap(replay, prompt, reply):
    expected = replay.logprobs(prompt.messages, reply.tokens)
    largest = max(abs(a - b) for a, b in zip(expected, reply.tokens.logprobs, strict=True))
    print(f"{len(expected)} tokens, largest gap {largest:.1e}: {reply.text}")
    return largest


async def test_an_episode_with_pictures_has_the_learners_log_probabilities(engine, replay):
    prompt = replace(PROMPT, messages=SHOWN)
    first = await engine.sample(prompt)
    jsonschema.validate(json.loads(first.text), json.loads(ACTION.schema))
    assert gap(replay, prompt, first) < 1e-3
    messages = (*SHOWN, Message.of("assistant", first.text), Message("user", (Part("And?"), Part(jpeg=picture(1)))))
    prompt = replace(prompt, messages=messages, previous=first.tokens, constraint=Constraint(choices=("yes", "é no")))
    second = await engine.sample(prompt)
    before = first.tokens.input_ids + first.tokens.output_ids
    assert second.tokens.input_ids[: len(before)] == before
    assert second.text in prompt.constraint.choices
    assert gap(replay, prompt, second) < 1e-3


@pytest.mark.parametrize("trainable", [False, True])
async def test_a_picture_that_is_only_named_reads_as_one_that_the_server_had_to_ask_for(engine_for, trainable):
    engine = engine_for(url=URL, vllm=True, trainable=trainable)
    never_seen = Message("user", (Part(jpeg=picture(random.getrandbits(32))), Part("Describe this.")))
    turn = Message.of("assistant", "Noise."), Message.of("user", "What colour is it?")
    prompt = Prompt((never_seen, *turn), max_tokens=6)
    after_a_miss = await engine.sample(prompt)
    assert await engine.sample(prompt) == after_a_miss
    assert after_a_miss.input_tokens > 64


async def test_seeds_repeat_and_differ(engine, replay):
    free = replace(PROMPT, constraint=Constraint(), messages=(Message.of("user", "Tell a story."),), max_tokens=12)
    replies = await asyncio.gather(*(engine.sample(replace(free, seed=seed)) for seed in (1, 2, 3, 1)))
    assert replies[0].text == replies[3].text
    assert len({reply.text for reply in replies}) > 1
    assert replies[0].cut_off
    assert gap(replay, free, replies[0]) < 1e-3


async def test_greedy_replies_are_those_of_the_transformers_engine(engine, engine_for, name, replay):
    prompt = replace(PROMPT, temperature=0)
    served, local = await engine.sample(prompt), await engine_for(name).sample(prompt)
    assert served.tokens.output_ids == local.tokens.output_ids
    assert gap(replay, prompt, served) < 1e-3


@pytest.mark.parametrize("vllm", [False, True])
async def test_chat_keeps_to_constraints_scores_and_refuses_long_prompts(engine_for, vllm):
    engine = engine_for(url=URL, vllm=vllm)
    reply = await engine.sample(Prompt(SHOWN, ACTION, max_tokens=80))
    jsonschema.validate(json.loads(reply.text), json.loads(ACTION.schema))
    assert (await engine.sample(Prompt(COLOUR, Constraint(choices=('{"a":1}', "STOP"))))).text in ('{"a":1}', "STOP")
    chances = list(map(math.exp, await engine.score(COLOUR, "Answer:", ("A", "B"))))
    assert 0.001 < chances[0] < chances[1]
    with pytest.raises(ContextOverflow):
        await engine.sample(Prompt((Message.of("user", "door " * ((await engine.describe()).context + 1)),)))
    with pytest.raises(ModelRejected, match="offers"):
        await engine_for("no/such-model", url=URL, vllm=vllm).sample(Prompt(COLOUR))


async def test_an_adapter_changes_replies_and_their_version(engine, name, replay, tmp_path):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(r=8, lora_alpha=1, target_modules=r"(?!.*vis).*\.(q|v)_proj", init_lora_weights=False)
    peft.get_peft_model(load_model(name, torch.float32), config).save_pretrained(tmp_path)
    await engine.sample(PROMPT)
    await engine.update_weights(Weights(str(tmp_path), "adapter-1", "lora"))
    reply = await engine.sample(PROMPT)
    assert reply.weight_version == "adapter-1"
    assert gap(Replay(str(tmp_path)), PROMPT, reply) < 1e-3 < gap(replay, PROMPT, reply)


async def test_whole_weights_change_replies_and_their_version(engine, name, replay, tmp_path):
    changed = Replay(name)
    changed.model.get_decoder().layers[0].self_attn.v_proj.weight.data *= 0.8
    changed.model.save_pretrained(tmp_path)
    await engine.sample(PROMPT)
    try:
        await engine.update_weights(Weights(str(tmp_path), "full-1"))
        reply = await engine.sample(PROMPT)
    finally:
        await engine.update_weights(Weights(str(model_folder(name)), "default"))
    assert reply.weight_version == "full-1"
    assert gap(changed, PROMPT, reply) < 1e-3 < gap(replay, PROMPT, reply)
