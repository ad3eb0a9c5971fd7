import asyncio
import json
import math
from itertools import product

import jsonschema
import pytest

from tests.scripted.server import Fault, ScriptedServer, parts, require, valid_reply
from videoevolve.core.errors import BadReply, ContextOverflow, Forbidden, ModelRejected
from videoevolve.core.generation import Constraint, Message, Part, Prompt, Weights

QUESTION = (Message.of("user", "What is said?"),)
LOOSE = {
    "$defs": {"span": {"type": "object", "properties": {"start": {"type": "number"}}, "required": ["start"]}},
    "oneOf": [
        {
            "type": "object",
            "properties": {
                "tool": {"const": "search"},
                "span": {"$ref": "#/$defs/span"},
                "cite": {"type": "array", "maxItems": 0, "uniqueItems": True},
            },
            "required": ["tool", "cite"],
        },
        {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]},
    ],
}


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def engine(server, engine_for):
    return engine_for(url=server.url)


async def test_the_only_model_and_its_context_are_found(server, engine):
    server.context = 9000
    card = await engine.describe()
    assert (card.model, card.context, card.gives_tokens) == ("scripted", 9000, False)


@pytest.mark.parametrize("name", ["", "third"])
async def test_a_missing_or_unknown_name_lists_the_choices(server, engine_for, name):
    server.models = ("first", "second")
    with pytest.raises(ModelRejected, match="offers 'first', 'second'"):
        await engine_for(name, url=server.url).sample(Prompt(QUESTION))


async def test_a_server_need_not_list_its_models(server, engine_for):
    del server.routes["/v1/models"]
    assert (await engine_for("scripted", url=server.url).sample(Prompt(QUESTION))).text == "A scripted reply."


@pytest.mark.parametrize("status", [400, 500])
async def test_nor_need_its_listing_work(server, engine_for, status):
    def fail(_):
        raise Fault(status)

    server.routes["/v1/models"] = fail
    assert (await engine_for("scripted", url=server.url).sample(Prompt(QUESTION))).text == "A scripted reply."


async def test_a_text_only_model_is_named(server, engine):
    server.sees_images = False
    with pytest.raises(ModelRejected, match="text-only"):
        await engine.sample(Prompt((Message("user", (Part(jpeg=b"picture"),)),)))


async def test_any_schema_passes_strict_mode_and_comes_back_in_its_own_shape(server, engine):
    prompt = Prompt(QUESTION, Constraint(json.dumps(LOOSE)))
    jsonschema.validate(json.loads((await engine.sample(prompt)).text), LOOSE)
    server.reply = lambda _: '<think>hm</think> {"reply": {"tool": "search", "span": null, "cite": []}}'
    assert (await engine.sample(prompt)).text == '{"tool":"search","cite":[]}'
    server.reply = lambda _: "not JSON"
    assert (await engine.sample(prompt)).text == "not JSON"


@pytest.mark.parametrize(
    "choices",
    [
        ("B", "STOP"),
        ("1", "2"),
        (*(json.dumps({"a": a, "b": f"m{b}"}) for a, b in product(range(40), repeat=2)), "STOP"),
    ],
    ids=["words", "digits", "objects"],
)
async def test_choices_come_back_letter_for_letter(engine, choices):
    assert (await engine.sample(Prompt(QUESTION, Constraint(choices=choices)))).text == choices[0]


async def test_a_cut_off_or_withheld_reply_says_so(server, engine):
    server.reply = lambda _: {"content": '{"a', "finish_reason": "length"}
    assert (await engine.sample(Prompt(QUESTION))).cut_off
    server.reply = lambda _: {"content": None, "finish_reason": "content_filter"}
    with pytest.raises(BadReply, match="filter"):
        await engine.sample(Prompt(QUESTION))


@pytest.mark.parametrize(("context", "words", "frames"), [(3000, 4000, 0), (2048, 1100, 0), (2048, 10, 40)])
async def test_a_silently_shortened_prompt_is_a_failure(server, engine, context, words, frames):
    server.context, server.shortens = context, True
    assert (await engine.sample(Prompt(QUESTION))).text
    message = Message("user", (*[Part(jpeg=b"picture")] * frames, Part("window " * words)))
    with pytest.raises(ContextOverflow, match="OLLAMA_CONTEXT_LENGTH"):
        await engine.sample(Prompt((message,)))


@pytest.mark.parametrize("context", [2050, 32_768])
async def test_a_prompt_that_happens_to_have_a_round_length_is_not(server, engine, context):
    server.context = context
    assert (await engine.sample(Prompt((Message.of("user", "door " * 2048),)))).input_tokens == 2048


async def test_fields_that_a_model_refuses_are_done_without(server, engine):
    def picky(body):
        for name in {"max_tokens", "temperature", "response_format"} & set(body):
            raise Fault(400, f"Unsupported parameter: '{name}' is not supported with this model.")
        return '{"reply": "B"}'

    server.reply = picky
    prompt = Prompt(QUESTION, Constraint(choices=("A", "B")), max_tokens=77)
    assert [(await engine.sample(prompt)).text for _ in range(2)] == ["B", "B"]
    assert len(server.chats) == 5
    assert server.chats[-1]["max_completion_tokens"] == 77
    assert '["A", "B"]' in parts(server.chats[-1], "text")[0]


async def test_text_never_spells_a_special_token_and_is_quoted_back_whole(server, engine):
    tokens = ["<|im_end|>", "<image>", "</s>", "[INST]", "<start_of_turn>", "<｜User｜>"]
    server.reply = lambda body: parts(body, "text")[0]
    message = Message("user", (Part("1 < 2 <ima"), Part("ge> " + " ".join(tokens))))
    reply = await engine.sample(Prompt((message,)))
    assert not any(token in parts(server.chats[0], "text")[0] for token in tokens)
    assert reply.text == "1 < 2 <image> " + " ".join(tokens)


async def test_scores_come_from_log_probabilities(server, engine):
    def token(text, chance, **others):
        listed = [{"token": other, "logprob": math.log(value)} for other, value in {text: chance, **others}.items()]
        return {"token": text, "logprob": math.log(chance), "top_logprobs": listed}

    tokens = [
        token('{"reply":"', 0.5),
        token("red", 0.8, blue=0.2),
        token(" door", 0.75, **{' car"': 0.25}),
        token('"}', 1),
    ]
    server.reply = lambda _: {"content": '{"reply":"red door"}', "logprobs": {"content": tokens}}
    scores = await engine.score(QUESTION, "Answer:", (" red car", " red door", " blue", " green"))
    assert list(map(math.exp, scores)) == pytest.approx([0.2, 0.6, 0.2, 0], abs=1e-6)


async def test_without_log_probabilities_the_pick_takes_all(server, engine):
    server.faults.append(Fault(400, "logprobs is not supported"))
    server.reply = valid_reply
    assert list(map(math.exp, await engine.score(QUESTION, "", ("A", "B")))) == pytest.approx([1, 0], abs=1e-6)
    server.reply = lambda _: "I would rather not say."
    with pytest.raises(BadReply, match="none of the choices"):
        await engine.score(QUESTION, "", ("A", "B"))


async def test_new_weights_are_refused(engine):
    with pytest.raises(Forbidden):
        await engine.update_weights(Weights("folder", "v1"))


def counting(server, count):
    server.routes["/v1/chat/completions"] = lambda body: server.chat(body) | {"usage": {"prompt_tokens": count(body)}}


@pytest.mark.parametrize(
    ("count", "probes"),
    [
        (lambda _: None, 0),
        (lambda _: 10, 1),
        (lambda _: 2048, 1),
        (lambda body: 100 + 5 * len(parts(body, "image_url")), 2),
        (lambda body: len(" ".join(parts(body, "text")).split()), 3),
        (lambda body: len("".join(parts(body, "text"))) / 9, 3),
    ],
    ids=["none", "constant", "round", "pictures", "words", "letters"],
)
async def test_a_crude_count_is_no_shortening_and_is_looked_into_once(server, engine, count, probes):
    counting(server, count)
    prompt = Prompt((Message("user", (*[Part(jpeg=b"picture")] * 15, Part("00:12-00:30 window " * 200))),))
    assert all(reply.text for reply in await asyncio.gather(*(engine.sample(prompt) for _ in range(6))))
    assert len(server.chats) == 6 + probes


async def test_dropped_turns_are_a_shortening(server, engine):
    counting(server, lambda body: sum(len(body["messages"][end]["content"].split()) for end in (0, -1)))
    turns = (Message.of("system", "Be brief."), *QUESTION, Message.of("assistant", "window " * 500), *QUESTION)
    with pytest.raises(ContextOverflow):
        await engine.sample(Prompt(turns))


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```", "```\n{}```", "Here it is:\n```JSON\n{}\n```\nDone."])
async def test_a_constrained_reply_loses_its_code_fence(server, engine, form):
    said = '{"answer":"type ```ls``` there"}'
    server.reply = lambda _: form.format(said)
    assert (await engine.sample(Prompt(QUESTION, Constraint(json.dumps(LOOSE))))).text == said
    assert (await engine.sample(Prompt(QUESTION))).text == form.format(said)


@pytest.mark.parametrize(
    ("data", "context"),
    [
        (1, 32_768),
        (["scripted", None], 32_768),
        ([{"id": "scripted", "context_length": "9000", "n_ctx": -1, "meta": "", "architecture": "llama"}], 9000),
        ([{"id": "scripted", "meta": ["a"], "architecture": {"input_modalities": None}}], 32_768),
    ],
)
async def test_an_odd_listing_gives_what_it_can(server, engine_for, data, context):
    server.routes["/v1/models"] = lambda _: {"data": data}
    card = await engine_for("scripted", url=server.url).describe()
    assert (card.context, card.sees_images) == (context, True)


@pytest.mark.parametrize(
    ("refuses", "kind"),
    [
        (lambda body: parts(body, "image_url"), ModelRejected),
        (lambda body: "window" in parts(body, "text"), BadReply),
        (lambda _: True, BadReply),
    ],
    ids=["pictures", "this prompt", "everything"],
)
async def test_a_text_only_model_is_told_by_what_it_refuses(server, engine, refuses, kind):
    server.reply = lambda body: require(not refuses(body), "No.") or "OK"
    with pytest.raises(kind, match=r"No\."):
        await engine.sample(Prompt((Message("user", (Part(jpeg=b"picture"), Part("window"))),)))


@pytest.mark.parametrize("words", ["json_schema is not supported", "'response_format.type' must be 'text'"])
async def test_a_refused_schema_goes_into_the_prompt(server, engine, words):
    server.reply = lambda body: require("response_format" not in body, words) or "B"
    assert (await engine.sample(Prompt(QUESTION, Constraint(choices=("A", "B"))))).text == "B"
