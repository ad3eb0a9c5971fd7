"""What the vLLM engine sends, and how it meets a server that is set up wrongly."""

import asyncio
import threading
from dataclasses import replace

import pytest

from tests.scripted.server import Fault, ScriptedServer
from tests.scripted.tiny_models import picture
from videoevolve.core.errors import Forbidden, ModelRejected, Unavailable
from videoevolve.core.generation import Constraint, Message, Part, Prompt, Weights
from videoevolve.core.sent_pictures import picture_digest
from videoevolve.engines.template import Template

PROMPT = Prompt(
    (Message("user", (Part(jpeg=picture()), Part("Open?"))),), Constraint(choices=("yes", "no")), 9, 0.7, 5, True
)
RELOAD = ["/pause?mode=wait", "/update_weight_version", "/collective_rpc", "/reset_prefix_cache"]


class ScriptedVLLM(ScriptedServer):
    def __init__(self, name):
        super().__init__(models=[name])
        self.template, self.version, self.processed = Template(name), "default", True
        self.pictures = set()
        self.expansion = self.template.layout(picture()).ids
        self.routes |= dict.fromkeys([*RELOAD, "/resume"], lambda _: {"success": True}) | {
            "/inference/v1/generate": self.generate,
            "/update_weight_version": lambda body: setattr(self, "version", body["new_version"]),
            "/v1/load_lora_adapter": lambda body: self.models.append(body["lora_name"]),
            "/v1/unload_lora_adapter": lambda body: self.models.remove(body["lora_name"]),
        }

    def generate(self, body):
        for index, part in enumerate(body.get("content_parts", ())):
            if "url" not in part and part["uuid"] not in self.pictures:
                raise Fault(400, f"Cache miss for image at index {index} but data is not provided.")
            self.pictures.add(part["uuid"])
        ids = self.template.reply_ids("yes")
        logprob = -body["sampling_params"]["temperature"] if self.processed else -1.0
        token = {"logprob": logprob}
        if listed := body["sampling_params"]["logprobs"]:  # an unlikely token is drawn, and vLLM lists it first
            token = {"logprob": -9.0, "top_logprobs": [{"logprob": -9.0}, token][:listed]}
        drawn = {"token_ids": ids, "finish_reason": "stop", "logprobs": {"content": [token] * len(ids)}}
        read = [self.expansion if token == self.template.image_id else [token] for token in body["token_ids"]]
        return {
            "choices": [drawn | {"weight_versions": [{"version": self.version}]}],
            "prompt_token_ids": [token for tokens in read for token in tokens],
        }


@pytest.fixture
def server(tiny):
    with ScriptedVLLM(tiny("smolvlm")) as server:
        yield server


@pytest.fixture
def engine(server, engine_for):
    return engine_for(url=server.url, vllm=True, trainable=True)


async def test_tokens_go_out_with_one_placeholder_a_picture_and_nothing_left_to_defaults(server, engine):
    reply = await engine.sample(PROMPT)
    body = server.requests[-1].body
    assert body["token_ids"].count(server.template.image_id) == len(body["content_parts"]) == 1
    expected = {"top_p": 1.0, "top_k": 0, "seed": 5, "structured_outputs": {"grammar": reply.tokens.grammar}}
    assert {name: body["sampling_params"][name] for name in expected} == expected
    assert (reply.text, reply.weight_version) == ("yes", "")
    assert list(reply.tokens.input_ids) == server.template.encode(PROMPT.messages)


async def test_under_a_grammar_no_special_token_may_be_drawn_but_the_one_that_stops(server, engine):
    await engine.sample(PROMPT)
    bias = server.requests[-1].body["sampling_params"]["logit_bias"]
    banned = server.template.tokenizer.convert_ids_to_tokens([int(token) for token in bias if bias[token] == -100])
    assert {"<|im_start|>", "<image>", "<global-img>"} <= set(banned) and "<|im_end|>" not in banned


@pytest.mark.parametrize(
    ("fault", "flag"),
    [({"processed": False}, "--logprobs-mode"), ({"expansion": [7] * 99}, "--mm-processor-kwargs")],
)
async def test_a_server_that_would_spoil_training_is_named(server, engine, fault, flag):
    vars(server).update(fault)
    with pytest.raises(ModelRejected, match=flag):
        await engine.sample(PROMPT)


async def test_an_update_waits_for_replies_under_way_and_retires_the_last_adapter(server, engine):
    await engine.update_weights(Weights("one", "v1", "lora"))
    arrived, may_reply = threading.Event(), threading.Event()

    def held(body):
        arrived.set()
        assert may_reply.wait(30)
        return server.generate(body)

    server.routes["/inference/v1/generate"] = held
    under_way = asyncio.create_task(engine.sample(PROMPT))
    await asyncio.to_thread(arrived.wait)
    later = asyncio.gather(engine.update_weights(Weights("two", "v2", "lora")), engine.sample(PROMPT))
    await asyncio.sleep(0.05)
    assert len(server.models) == 2
    may_reply.set()
    before, (_, after) = await under_way, await later
    assert (before.weight_version, after.weight_version) == ("v1", "v2")
    assert server.models[1:] == [server.requests[-1].body["model"]]


async def test_replies_carry_the_version_that_the_server_holds(server, engine):
    await engine.update_weights(Weights("folder", "v1"))
    assert [request.path for request in server.requests[1:]] == [*RELOAD, "/update_weight_version", "/resume"]
    assert (await engine.sample(PROMPT)).weight_version == "v1"
    server.version = "default"
    assert (await engine.sample(PROMPT)).weight_version == ""


@pytest.mark.parametrize("route", ["/collective_rpc", "/reset_prefix_cache"])
async def test_a_failed_update_resumes_the_server_and_passes_for_no_version(server, engine, route):
    def fail(_):
        if route == "/collective_rpc":
            raise Fault(500)
        return {"success": False}

    server.routes[route] = fail
    with pytest.raises(Unavailable):
        await engine.update_weights(Weights("folder", "v1"))
    assert server.requests[-1].path == "/resume"
    assert (await engine.sample(PROMPT)).weight_version not in ("", "v1")
    assert (await engine.describe()).weight_version not in ("", "v1")


async def test_new_weights_need_the_trainable_setting(server, engine_for):
    with pytest.raises(Forbidden):
        await engine_for(url=server.url, vllm=True).update_weights(Weights("folder", "v1"))
    assert not server.requests


@pytest.mark.parametrize(("dropped", "sent"), [(False, [[False, True]]), (True, [[False, True], [True, True]])])
async def test_an_earlier_turns_picture_goes_by_uuid_unless_the_server_has_dropped_it(server, engine, dropped, sent):
    first = await engine.sample(PROMPT)
    server.requests.clear()
    if dropped:
        server.pictures.clear()
    turn = Message.of("assistant", first.text), Message("user", (Part(jpeg=picture(1)),))
    second = await engine.sample(replace(PROMPT, messages=PROMPT.messages + turn, previous=first.tokens))
    assert [["url" in part for part in request.body["content_parts"]] for request in server.requests] == sent
    assert (second.text, len(server.pictures)) == ("yes", 2)


@pytest.mark.parametrize(("cache_tokens", "order"), [(None, [0, 1, 2, 3]), (10, [0, 3, 1, 2])])
async def test_with_a_full_cache_an_episode_under_way_goes_before_new_ones(server, engine_for, cache_tokens, order):
    server.latency = 0.3
    engine = engine_for(url=server.url, vllm=True, trainable=True, cache_tokens=cache_tokens)
    opening = (Message.of("user", "Open?"),)
    history = (*opening, Message.of("assistant", "no"), *opening)
    await engine.sample(Prompt(opening))
    await asyncio.gather(*(engine.sample(Prompt(history if n == 3 else opening, seed=n)) for n in range(4)))
    seeds = [request.body["sampling_params"]["seed"] for request in server.requests[-4:]]
    assert (seeds if cache_tokens else sorted(seeds)) == order
    assert (server.busiest == 1) == bool(cache_tokens)


async def test_in_chat_too_an_earlier_picture_is_named_and_sent_again_after_a_miss(server, engine_for):
    sent = []

    def chat(body):
        [part, _] = body["messages"][0]["content"]
        sent.append((part["image_url"] is not None, part["uuid"]))
        if part["image_url"] is None:
            raise Fault(400, "Cache miss for image at index 0 but data is not provided.")
        return {"choices": [{"message": {"content": "yes"}}], "usage": {"prompt_tokens": 500}}

    server.routes["/v1/chat/completions"] = chat
    messages = (*PROMPT.messages, Message.of("assistant", "no"), Message.of("user", "Sure?"))
    assert (await engine_for(url=server.url, vllm=True).sample(Prompt(messages))).text == "yes"
    assert sent == [(False, picture_digest(picture())), (True, picture_digest(picture()))]
