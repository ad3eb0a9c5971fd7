"""A caller's schema, through the real engine and a strict server."""

import json

import pytest

from tests.scripted.server import Fault, ScriptedServer, schema_of
from videoevolve.core.answering.answer_schema import plain_schema
from videoevolve.core.answering.structured import with_data
from videoevolve.core.errors import InputError
from videoevolve.core.retrieval.answers import Answer, Citation, Question, Usage, schema_text
from videoevolve.engines import open_engine
from videoevolve.services.policy.service import PolicyService
from videoevolve.settings import ModelSettings

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


@pytest.fixture(scope="module")
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
async def filled(server):
    engine = open_engine(ModelSettings(name="scripted", url=server.url))

    async def fill(schema, reply, said="The ferry costs nine euros."):
        server.reply = reply if callable(reply) else lambda _: json.dumps(reply)
        cited = Citation("ev_1", "transcript::0", "transcript", "speech", 65.4, 71.0, said)
        answer = Answer("It is said.", None, False, "agent", (cited,), (), Usage(), "video", "version")
        question = Question("What does it cost?", schema=schema_text(schema))
        return await with_data(PolicyService({"retrieval": engine}), question, answer)

    yield fill
    await engine.close()


@pytest.mark.parametrize(
    "schema",
    [
        record(thing={"$ref": "#/$defs/a%20name"}) | {"$defs": {"a name": TEXT}},
        record(thing={"allOf": [{"$ref": "#/definitions/name"}], "description": "A"}) | {"definitions": {"name": TEXT}},
        record(thing={"$ref": "#name"}) | {"$defs": {"x": TEXT | {"$anchor": "name"}}, "$id": "urn:example:order"},
    ],
    ids=["escaped", "wrapped", "anchor"],
)
async def test_references_are_written_out_for_the_server(filled, server, schema):
    assert (await filled(schema, {"thing": "ferry"})).data == {"thing": "ferry"}
    assert schema_of(server.chats[-1])["properties"]["thing"]["type"] == "string"


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (record(parts={"type": "array", "items": {"$ref": "#"}}), "holds itself"),
        (record(a={"$ref": "#/$defs/absent"}), "does not have"),
        (record(a={"$ref": "#/required/x"}), "does not have"),
        (record(a={"$ref": "#/type"}), "does not have"),
        (record(a=True), r"\$\.a: give it a `type`"),
        ({}, "give it a `type`"),
        ({"type": "object"}, "name its `properties`"),
        (record(a=TEXT) | {"required": ["b"]}, "'b' is `required`"),
        (record(a={"type": "array", "items": {"type": "object", "additionalProperties": TEXT}}), r"\$\.a\[\]"),
        (record(a={"enum": [[1]]}), "only texts"),
        ({"type": "array", "prefixItems": [TEXT, NUMBER]}, "prefixItems"),
    ],
)
def test_a_schema_that_cannot_be_filled_is_refused(schema, cause):
    with pytest.raises(InputError, match=cause):
        plain_schema(json.dumps(schema))


def test_references_cannot_multiply_a_schema_without_end():
    levels = {str(n): record(a={"$ref": f"#/$defs/{n + 1}"}, b={"$ref": f"#/$defs/{n + 1}"}) for n in range(30)}
    with pytest.raises(InputError, match="more than 5000 parts"):
        plain_schema(json.dumps({"$ref": "#/$defs/0", "$defs": levels | {"30": TEXT}}))


def test_a_reference_to_elsewhere_fetches_nothing(server):
    before = len(server.requests)
    for keyword in ("$ref", "$dynamicRef"):
        with pytest.raises(InputError, match="its own parts"):
            plain_schema(json.dumps(record(a=TEXT | {"not": {keyword: f"{server.url}/models"}})))
    with pytest.raises(InputError, match="does not have"):
        plain_schema(json.dumps(record(a={"$ref": "#/$defs/a"}) | {"$id": server.url, "$schema": server.url}))
    assert len(server.requests) == before
    assert plain_schema(json.dumps(named := record(**{"$ref": TEXT, "enum": TEXT}))) == named


@pytest.mark.parametrize(
    ("said", "number", "is_held"),
    [
        ("It costs nine euros.", 9, True),
        ("It costs nine euros.", 12, False),
        ("It costs nine euros.", 0, False),
        ("It costs nine euros.", 65.4, True),
        ("It costs nine euros.", 10**400, False),
        ("Es kostet einundzwanzig Euro.", 21.0, True),
        ("It costs 4,50 euros.", 4.5, True),
        ("It costs 4,50 euros.", 4.6, False),
        ("It costs 1.5 million.", 1_500_000, True),
        ("Стоит 12 500 рублей.", 12_500, True),
    ],
    ids=lambda value: str(value)[:12],
)
async def test_a_number_must_be_in_the_evidence(filled, said, number, is_held):
    answer = await filled(record(price=NUMBER), {"price": number}, said)
    assert (answer.data, answer.abstained) == (({"price": number}, False) if is_held else (None, True))


async def test_a_choice_that_the_schema_offers_may_be_in_any_script(filled):
    assert (await filled(record(kind={"enum": ["паром", "поезд"]}), {"kind": "паром"})).data == {"kind": "паром"}


async def test_an_abstention_names_its_cause(filled):
    def refuse(_):
        raise Fault(400, "that pattern is not supported")

    for reply, cause in (
        (refuse, "that pattern is not supported"),
        (lambda _: {"content": '{"thing": "fer', "finish_reason": "length"}, "ran over"),
        ({"thing": "submarine"}, "“submarine”, which the evidence lacks"),
        ({"thing": 1}, "does not fit"),
    ):
        answer = await filled(record(thing=TEXT), reply)
        assert answer.abstained and cause in answer.notices[0]


@pytest.mark.parametrize("schema", ['{"type": "string"}', {"enum": {1, 2}}, {"description": "\ud800"}])
def test_a_schema_must_be_a_json_object(schema):
    with pytest.raises(InputError, match="JSON object"):
        schema_text(schema)
