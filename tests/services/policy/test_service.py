from dataclasses import replace

import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.remote import WIRINGS, reached
from videoevolve.core.errors import ContextOverflow, InputError
from videoevolve.core.generation import Constraint, Message, Part, Prompt, Reply, Tokens, Weights
from videoevolve.services.policy.service import PolicyService

TOKENS = Tokens((1, 2), (3,), (-0.1234567890123,), 'root ::= "a"', 0.7)
MESSAGES = (Message("user", (Part(jpeg=b"\xff\xd8"), Part("Tür?"))),)
PROMPT = Prompt(MESSAGES, Constraint('{"b":1,"a":2}'), 9, 0.7, 2**62, want_tokens=True, previous=TOKENS)


@pytest.fixture
def engines():
    return {
        "retrieval": ScriptedEngine(lambda _: Reply("a", True, 2, 1, "v0", TOKENS), model="reader"),
        "controller": ScriptedEngine(scores=lambda *_: [0.0, 1.0], model="looker"),
    }


@pytest.fixture(params=WIRINGS)
async def policy(request, engines):
    async with reached("policy", PolicyService(engines), request.param) as port:
        yield port


async def test_each_call_reaches_its_roles_engine_unchanged(policy, engines):
    assert await policy.describe("controller") == engines["controller"].card
    assert await policy.sample("retrieval", PROMPT) == Reply("a", True, 2, 1, "v0", TOKENS)
    assert (engines["retrieval"].prompts, engines["controller"].prompts) == ([PROMPT], [])
    assert await policy.score("controller", MESSAGES, "Answer:", ("A", "B")) == pytest.approx(
        (-1.313262, -0.313262), 1e-5
    )
    await policy.update_weights("controller", Weights("folder", "v1", "lora"))
    assert (engines["controller"].updates, engines["retrieval"].updates) == ([Weights("folder", "v1", "lora")], [])


@pytest.mark.parametrize("change", [{"messages": ()}, {"max_tokens": 0}, {"temperature": float("nan")}])
async def test_a_senseless_prompt_is_refused(policy, change):
    with pytest.raises(InputError):
        await policy.sample("retrieval", replace(PROMPT, **change))


async def test_an_engines_error_keeps_its_kind(policy, engines):
    def overflow(_):
        raise ContextOverflow("too long")

    engines["retrieval"].reply = overflow
    with pytest.raises(ContextOverflow, match="too long"):
        await policy.sample("retrieval", PROMPT)
