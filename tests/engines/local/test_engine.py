import asyncio
import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import torch

from tests.engines.replay import ACTION, Replay
from tests.scripted.tiny_models import KINDS, picture
from videoevolve.core.errors import ContextOverflow, Forbidden, InputError, ModelRejected, Unavailable
from videoevolve.core.generation import Constraint, Message, Part, Prompt, Weights
from videoevolve.engines.checkpoints import load_model

SYSTEM = Message.of("system", "What is said at the start of the video? " * 4)


def ask(text="What is said?", *jpegs, **options):
    user = Message("user", (*(Part(jpeg=jpeg) for jpeg in jpegs), Part(text)))
    return Prompt((SYSTEM, user), **{"max_tokens": 12, "temperature": 0.8, "want_tokens": True} | options)


def assert_replayed(replay, prompt, reply):
    assert reply.tokens.logprobs == pytest.approx(replay.logprobs(prompt.messages, reply.tokens), abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
async def test_concurrent_episodes_have_the_log_probabilities_of_a_plain_forward_pass(kind, tiny, engine_for):
    engine, replay = engine_for(tiny(kind)), Replay(tiny(kind))

    async def episode(seed):
        shown = [] if kind == "qwen3" or seed == 0 else [picture(seed % 2), picture(seed, (64, 128))]
        prompt = ask("What is said?", *shown, constraint=ACTION, max_tokens=80, seed=seed)
        for turn in range(3):
            reply = await engine.sample(prompt)
            jsonschema.validate(json.loads(reply.text), json.loads(ACTION.schema))
            assert_replayed(replay, prompt, reply)
            if prompt.previous:
                before = prompt.previous.input_ids + prompt.previous.output_ids
                assert reply.tokens.input_ids[: len(before)] == before
            result = Message("user", (Part(f"Result {turn}"), *(Part(jpeg=jpeg) for jpeg in shown[:1])))
            messages = (*prompt.messages, Message.of("assistant", reply.text), result)
            prompt = replace(prompt, messages=messages, previous=reply.tokens)

    await asyncio.gather(*map(episode, range(4)))


@pytest.mark.parametrize("kind", KINDS)
async def test_a_prompt_longer_than_one_pass_is_read_in_pieces(kind, tiny, engine_for):
    shown = [] if kind == "qwen3" else [picture(seed, (128, 128)) for seed in range(3)]
    parts = (Part("door " * 980), *(Part(jpeg=jpeg) for jpeg in shown), Part("red " * 200))
    prompt = replace(ask(max_tokens=90), messages=(Message("user", parts),))
    reply = await engine_for(tiny(kind)).sample(prompt)
    assert reply.input_tokens > 1100
    assert_replayed(Replay(tiny(kind)), prompt, reply)


async def test_sliding_windows_are_kept(tiny, engine_for):
    name = tiny(use_sliding_window=True, sliding_window=8, max_window_layers=1)
    assert_replayed(Replay(name), ask(), await engine_for(name).sample(ask()))


async def test_a_seed_gives_the_same_reply_alone_and_in_a_crowd(tiny, engine_for):
    prompts = [ask("door " * (seed % 3), seed=seed, constraint=ACTION, max_tokens=80) for seed in range(12)]
    together = await asyncio.gather(*map(engine_for(tiny(), concurrency=5).sample, prompts))
    alone = [await engine_for(tiny()).sample(prompt) for prompt in prompts[::4]]
    assert [reply.tokens.output_ids for reply in alone] == [reply.tokens.output_ids for reply in together[::4]]
    assert len({reply.text for reply in together}) == 12


async def test_replies_are_drawn_as_often_as_their_log_probabilities_say(tiny, engine_for):
    engine = engine_for(tiny(), concurrency=64)
    choices = Constraint(choices=("red door", "STOP"))
    replies = await asyncio.gather(*(engine.sample(ask(constraint=choices, seed=seed)) for seed in range(600)))
    assert {reply.text for reply in replies} == set(choices.choices)
    chance = {reply.tokens.output_ids: math.exp(sum(reply.tokens.logprobs)) for reply in replies}
    for ids, count in Counter(reply.tokens.output_ids for reply in replies).most_common(4):
        assert count / 600 == pytest.approx(chance[ids], abs=0.06)


async def test_greedy_replies_are_those_of_generate(tiny, engine_for):
    reply = await engine_for(tiny()).sample(ask(temperature=0))
    ids = torch.tensor([reply.tokens.input_ids])
    expected = load_model(tiny(), torch.float32).generate(ids, max_new_tokens=12, do_sample=False)
    assert reply.tokens.output_ids == tuple(expected[0, ids.shape[1] :].tolist())
    assert reply.cut_off


@pytest.mark.parametrize("choices", [("A", "B", "C"), ("the red door", "yes", "no door at all")])
@pytest.mark.parametrize("kind", ["qwen3_5", "smolvlm"])
async def test_scores_are_the_normalised_likelihoods_of_whole_choices(kind, choices, tiny, engine_for):
    messages, replay = ask("Which?", picture()).messages, Replay(tiny(kind))

    def likelihood(choice):
        ids = replay.template.text_ids(f"Answer: {choice}")
        logits = replay.logits(messages, replay.template.encode(messages), ids)
        return logits.log_softmax(-1)[range(len(ids)), ids].sum()

    expected = torch.stack([likelihood(choice) for choice in choices]).log_softmax(0).tolist()
    assert await engine_for(tiny(kind)).score(messages, "Answer:", choices) == pytest.approx(expected, abs=1e-3)


async def test_a_bad_request_fails_alone(tiny, engine_for):
    engine = engine_for(tiny(), context=200)
    bad_schema = Constraint('{"enum": []}')
    prompts = ask("door " * 300), ask("?", picture()), ask(constraint=bad_schema), ask()
    *errors, reply = await asyncio.gather(*map(engine.sample, prompts), return_exceptions=True)
    assert [type(error) for error in errors] == [ContextOverflow, ModelRejected, InputError]
    assert "text-only" in str(errors[1])
    assert reply.output_tokens == 12


async def test_a_reply_is_cut_off_where_the_context_ends(tiny, engine_for):
    reply = await engine_for(tiny(), context=80).sample(ask(max_tokens=500, temperature=0))
    assert reply.cut_off
    assert reply.input_tokens + reply.output_tokens == 80


async def test_a_cancelled_request_gives_up_its_place(tiny, engine_for):
    engine = engine_for(tiny(), concurrency=1, context=10**6)
    await engine.sample(ask())
    task = asyncio.create_task(engine.sample(ask(temperature=0, max_tokens=10**6)))
    await asyncio.sleep(0.05)
    assert task.cancel()
    assert (await asyncio.wait_for(engine.sample(ask()), 20)).output_tokens == 12


async def test_closing_answers_those_who_wait(tiny, engine_for):
    engine = engine_for(tiny())
    await engine.describe()
    task = asyncio.create_task(engine.sample(ask(max_tokens=1000)))
    await asyncio.sleep(0)
    await engine.close()
    with pytest.raises(Unavailable):
        await task


async def test_new_weights_apply_from_the_next_request_on(tiny, engine_for):
    engine = engine_for(tiny(), trainable=True)
    await engine.describe()
    before, _, after = await asyncio.gather(
        engine.sample(ask()), engine.update_weights(Weights(tiny(seed=1), "v1")), engine.sample(ask())
    )
    assert (before.weight_version, after.weight_version) == ("", "v1")
    assert (await engine.describe()).weight_version == "v1"
    assert_replayed(Replay(tiny()), ask(), before)
    assert_replayed(Replay(tiny(seed=1)), ask(), after)


async def test_an_adapter_replaces_the_last_one_and_loads_by_name(tiny, engine_for, tmp_path):
    peft = pytest.importorskip("peft")
    engine = engine_for(tiny("qwen3_vl"), trainable=True)
    prompt = ask("?", picture())
    for version in ("v1", "v2"):
        config = peft.LoraConfig(target_modules=["q_proj", "down_proj", "qkv"], init_lora_weights=False)
        adapted = peft.get_peft_model(load_model(tiny("qwen3_vl"), torch.float32), config)
        adapted.save_pretrained(tmp_path / version)
        await engine.update_weights(Weights(str(tmp_path / version), version, "lora"))
        reply = await engine.sample(prompt)
        replay = Replay(tiny("qwen3_vl"))
        replay.model = adapted
        assert reply.weight_version == version
        assert_replayed(replay, prompt, reply)
    assert_replayed(replay, prompt, await engine_for(str(tmp_path / "v2")).sample(prompt))


async def test_weights_that_are_refused_leave_the_old_ones_serving(tiny, engine_for, tmp_path):
    with pytest.raises(Forbidden, match="trainable"):
        await engine_for(tiny()).update_weights(Weights(tiny(seed=1), "v1"))
    engine = engine_for(tiny(), trainable=True)
    before = await engine.sample(ask())
    (tmp_path / "config.json").write_bytes(Path(tiny(), "config.json").read_bytes())
    (tmp_path / "model.safetensors").write_bytes(Path(tiny(), "model.safetensors").read_bytes()[:5000])
    for weights in Weights(str(tmp_path), "cut"), Weights(str(tmp_path / "gone"), "gone"):
        with pytest.raises(ModelRejected, match=tmp_path.name):
            await engine.update_weights(weights)
    after = await engine.sample(ask())
    assert (after.text, after.weight_version) == (before.text, "")


@pytest.mark.parametrize("kind", KINDS)
async def test_the_card_bounds_what_a_frame_costs(kind, tiny, engine_for):
    engine = engine_for(tiny(kind))
    card = await engine.describe()
    assert (card.context, card.sees_images, card.gives_tokens) == (4096, kind != "qwen3", True)
    if card.sees_images:
        shown, plain = await engine.sample(ask("?", picture(size=(896, 896)))), await engine.sample(ask("?"))
        assert 0 < shown.input_tokens - plain.input_tokens <= card.image_tokens
