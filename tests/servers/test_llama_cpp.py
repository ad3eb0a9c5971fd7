"""Real llama.cpp, with its default of four slots that share one cache."""

import asyncio

import pytest

from tests.servers.relay import Relay
from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Message, Prompt


async def test_the_server_says_what_its_model_can_do(llama_cpp, small_llama_cpp, engine_for):
    cards = [await engine_for("any name", url=url).describe() for url in (llama_cpp, small_llama_cpp)]
    assert [(card.context, card.sees_images) for card in cards] == [(8192, True), (512, False)]


async def test_prompts_that_fit_alone_are_all_answered_when_they_overflow_the_cache_together(
    small_llama_cpp, engine_for
):
    prompts = [Prompt((Message.of("user", f"{word} " * 250),), max_tokens=40) for word in ("red", "blue", "up", "on")]
    with Relay(small_llama_cpp) as relay:
        engine = engine_for(url=relay.url, extra_fields={"ignore_eos": True})
        replies = await asyncio.gather(*map(engine.sample, prompts))
    assert all(reply.input_tokens > 250 and reply.output_tokens == 40 for reply in replies)
    assert any("Context size has been exceeded" in str(exchange.reply) for exchange in relay.exchanges)


async def test_a_prompt_that_does_not_fit_alone_names_the_flag_to_change(small_llama_cpp, engine_for):
    with pytest.raises(ContextOverflow, match="--ctx-size"):
        await engine_for(url=small_llama_cpp).sample(Prompt((Message.of("user", "door " * 600),)))
