"""The ways of hosted APIs, played by a scripted server with the replies that their users have reported."""

import json

import pytest
from pydantic import SecretStr

from tests.scripted.server import Fault, ScriptedServer, parts, schema_of, valid_reply
from videoevolve.core.errors import BadReply, ContextOverflow, ModelRejected
from videoevolve.core.generation import Constraint, Message, Part, Prompt
from videoevolve.core.metering import TokenMeter, metered
from videoevolve.services.embedding.served import ServedModel
from videoevolve.settings import EmbeddingSettings

KEY = SecretStr("sk-only-for-this-test")
QUESTION = (Message.of("user", "What is said?"),)
NAMES = {"type": "array", "items": {"type": "string", "maxLength": 9}, "maxItems": 40}
LISTING = Prompt(QUESTION, Constraint(json.dumps({"type": "object", "properties": {"pattern": NAMES}})))
GEMINI_QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def engine(server, engine_for):
    return engine_for("scripted", url=server.url, api_key=KEY)


def refuse(server, applies, fault):
    """Has the server raise `fault` for each chat request that `applies` is true of."""

    def reply(body):
        if applies(body):
            raise fault
        return valid_reply(body)

    server.reply = reply


def gemini_error(code, message, *details):
    return Fault(code, headers={}, body=[{"error": {"code": code, "message": message, "details": details}}])


def openrouter_error(code, message, **metadata):
    return Fault(code, body={"error": {"code": code, "message": message, "metadata": metadata}})


@pytest.fixture
def listing_refuses_keys(server):
    def refuse_key(_):
        raise Fault(401, "Invalid bearer token")

    server.routes["/v1/models"] = refuse_key


async def test_a_key_that_only_anthropics_listing_refuses_works(server, engine, listing_refuses_keys):
    server.key = KEY.get_secret_value()
    assert (await engine.sample(Prompt(QUESTION))).text == "A scripted reply."


async def test_a_key_that_chat_refuses_too_stops_the_work_before_it_starts(server, engine, listing_refuses_keys):
    server.key = "another"
    with pytest.raises(ModelRejected, match="refused the API key"):
        await engine.describe()


async def test_a_deprecated_temperature_is_left_out(server, engine):
    refuse(server, lambda body: "temperature" in body, Fault(400, "`temperature` is deprecated for this model."))
    assert [(await engine.sample(Prompt(QUESTION))).text for _ in range(2)] == ["A scripted reply."] * 2
    assert len(server.chats) == 3


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "For 'array' type, property 'maxItems' is not supported"),
        Fault(400, "response_format: For 'array' type, property 'maxItems' is not supported"),
        gemini_error(400, "Request contains an invalid argument."),
    ],
    ids=["claude", "gateway", "gemini"],
)
async def test_a_schema_whose_bounds_are_refused_is_sent_without_them(server, engine, fault):
    refuse(server, lambda body: "maxItems" in json.dumps(schema_of(body)), fault)
    assert all([json.loads((await engine.sample(LISTING)).text) is not None for _ in range(2)])
    assert len(server.chats) == 3
    loose = schema_of(server.chats[-1])["properties"]["pattern"]["anyOf"][0]
    assert loose == {"type": "array", "items": {"type": "string"}}


async def test_bounds_stay_after_a_refusal_that_was_not_about_them(server, engine):
    server.faults.extend([Fault(400, "blocked")] * 2)
    with pytest.raises(BadReply, match="blocked"):
        await engine.sample(LISTING)
    await engine.sample(LISTING)
    assert "maxItems" in json.dumps(schema_of(server.chats[-1]))


async def test_the_cause_that_openrouter_passes_on_is_read(server, engine):
    def from_provider(message):
        return openrouter_error(400, "Provider returned error", raw=json.dumps({"error": {"message": message}}))

    refuse(server, lambda body: "seed" in body, from_provider("Unknown parameter: 'seed'."))
    assert (await engine.sample(Prompt(QUESTION))).text
    server.faults.append(from_provider("The picture is damaged."))
    with pytest.raises(BadReply, match=r"\(HTTP 400: The picture is damaged\.\)"):
        await engine.sample(Prompt(QUESTION))


async def test_flagged_content_fails_alone_and_a_forbidden_key_stops_everything(server, engine):
    flagged = openrouter_error(403, "Your input was flagged", reasons=["violence"], flagged_input="invalid api key")
    refuse(server, lambda body: "What is said?" in parts(body, "text"), flagged)
    with pytest.raises(BadReply, match="this content was refused"):
        await engine.sample(Prompt(QUESTION))
    assert (await engine.sample(Prompt((Message.of("user", "Another scene"),)))).text
    refuse(server, lambda _: True, openrouter_error(403, "Key limit exceeded"))
    with pytest.raises(ModelRejected, match="Key limit exceeded"):
        await engine.sample(Prompt(QUESTION))


@pytest.mark.parametrize(
    "details", [(), ({"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {"retryDelay": "0s"})]
)
async def test_geminis_spent_quota_is_named_at_once(server, engine, details):
    refuse(server, lambda _: True, gemini_error(429, GEMINI_QUOTA, *details))
    with pytest.raises(ModelRejected, match=r"is spent \(HTTP 429: You exceeded your current quota"):
        await engine.sample(Prompt(QUESTION))
    assert len(server.chats) == 1


async def test_log_probabilities_that_are_forbidden_are_done_without(server, engine):
    forbidden = Fault(403, "You are not allowed to request logprobs from this model")
    refuse(server, lambda body: "logprobs" in body, forbidden)
    for _ in range(2):
        assert max(await engine.score(QUESTION, "", ("Yes", "No"))) == pytest.approx(0, abs=1e-6)
    assert ["logprobs" in body for body in server.chats] == [True, False, False]


async def test_geminis_limit_for_a_minute_is_waited_out(server, engine):
    violation = {"violations": [{"quotaId": "GenerateRequestsPerMinutePerProject"}]}
    server.faults.append(gemini_error(429, GEMINI_QUOTA, violation, {"retryDelay": "0s"}))
    assert (await engine.sample(Prompt(QUESTION))).text


async def test_a_vector_without_its_index_keeps_its_place(server):
    server.routes["/v1/embeddings"] = lambda _: {"data": [{"embedding": [1, 0]}, {"index": 1, "embedding": [0, 1]}]}
    model = ServedModel(EmbeddingSettings(model="scripted", url=server.url))
    assert [vector.tolist() for vector in await model.encode(["first", "second"])] == [[1, 0], [0, 1]]
    await model.close()


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("Exceeded maximum number of images (50) allowed in the request.", 50),
        ("At most 4 image(s) may be provided in one prompt.", 4),
        ("Too many images provided. This model supports up to 5 images", 5),
        ("Too many images.", 30),
    ],
)
async def test_a_limit_on_pictures_is_learned(server, engine, words, limit):
    server.faults.append(Fault(400, words))
    with pytest.raises(ContextOverflow, match="max_images"):
        await engine.sample(Prompt((Message("user", (Part(jpeg=b"picture"),) * 60),)))
    assert (await engine.describe()).max_images == limit


def thinking(server, tokens, usage):
    """Has the model think for `tokens` before it answers. `usage(thought)` is how the server counts that."""

    def chat(body):
        thought = min(tokens, body["max_tokens"])
        choice = {"message": {"content": "An answer."}, "finish_reason": "stop"}
        if thought == body["max_tokens"]:
            choice = {"message": {"content": "An" if tokens < 10_000 else ""}, "finish_reason": "length"}
        return {"choices": [choice], "usage": {"prompt_tokens": 10} | usage(thought)}

    server.routes["/v1/chat/completions"] = chat


def like_openai(thought):
    return {"completion_tokens": thought + 2, "completion_tokens_details": {"reasoning_tokens": thought}}


def like_gemini(thought):
    return {"completion_tokens": 2, "total_tokens": 10 + thought + 2}


@pytest.mark.parametrize("usage", [like_openai, like_gemini])
async def test_a_model_that_is_found_to_think_gets_room_and_every_token_is_counted(server, engine, usage):
    thinking(server, 3000, usage)
    with metered() as meter:
        replies = [await engine.sample(Prompt(QUESTION, max_tokens=100)) for _ in range(2)]
    assert {(reply.text, reply.cut_off, reply.output_tokens) for reply in replies} == {("An answer.", False, 3002)}
    assert [body["max_tokens"] for body in server.chats] == [100, 8292, 8292]
    assert meter == TokenMeter(30, 102 + 2 * 3002)


@pytest.mark.parametrize(("context", "limit"), [(32_768, "`reasoning_tokens`"), (4096, "context")])
async def test_a_model_that_only_thinks_is_named_with_what_to_change(server, engine, context, limit):
    server.context = context
    thinking(server, 50_000, like_openai)
    with pytest.raises(BadReply, match=rf"only thought.*reasoning_effort`, raise its {limit}"):
        await engine.sample(Prompt(QUESTION))


async def test_room_to_think_stays_within_a_stated_context(server, engine_for):
    server.context = 2000
    await engine_for(url=server.url, reasoning_effort="high").sample(Prompt(QUESTION, max_tokens=100))
    assert 1900 < server.chats[0]["max_tokens"] < 2000


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_a_reply_that_is_filed_as_thinking_is_used_if_it_is_json(server, engine, field):
    message = {"content": "", field: '{"pattern": ["a"]}'}
    server.routes["/v1/chat/completions"] = lambda _: {"choices": [{"message": message, "finish_reason": "stop"}]}
    assert (await engine.sample(LISTING)).text == '{"pattern":["a"]}'
    message[field] = "Let me see."
    with pytest.raises(BadReply, match="only thought"):
        await engine.sample(LISTING)


async def test_the_users_fields_are_sent_and_never_dropped(server, engine_for):
    engine = engine_for(url=server.url, reasoning_effort="low", extra_fields={"top_p": 0.5, "temperature": 1})
    await engine.sample(Prompt(QUESTION))
    assert server.chats[0].items() >= {"reasoning_effort": "low", "top_p": 0.5, "temperature": 1}.items()
    server.faults.append(Fault(400, "Unsupported parameter: 'reasoning_effort'"))
    with pytest.raises(BadReply, match="reasoning_effort"):
        await engine.sample(Prompt(QUESTION))


@pytest.mark.parametrize("fields", ["{", "[1]", {"stream": True}])
async def test_unusable_extra_fields_are_refused(engine_for, fields):
    with pytest.raises(ValueError, match="extra_fields"):
        engine_for(extra_fields=fields)
