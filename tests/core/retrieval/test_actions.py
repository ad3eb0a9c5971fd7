import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from videoevolve.core.retrieval.actions import MAX_ENUMERATED, Final, InvalidAction, Menu
from videoevolve.core.retrieval.catalog import arguments_of, tool_call, tool_specs
from videoevolve.core.retrieval.evidence import ToolCall

SEEN = ("ev_1", "ev_2")
EXPLORING = Menu(tool_specs(), 4, SEEN)
FINAL = Menu({}, 4, SEEN)
MENUS = [
    Menu(tools, options, seen, terse)
    for tools in (tool_specs(), {})
    for options, seen in ((0, ()), (4, SEEN))
    for terse in (False, True)
]
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

times = st.floats(0, 172_800)
ids = st.lists(st.text(max_size=8), min_size=1, max_size=3).map(tuple)
calls = st.one_of(
    st.builds(ToolCall, st.just("get_macro_events"), super_id=st.none() | st.text()),
    st.builds(ToolCall, st.just("get_subgraph"), macro_id=st.text()),
    st.builds(
        ToolCall,
        st.just("search_nodes"),
        query=st.text(),
        node_types=st.sampled_from([(), ("ocr", "event")]),
        top_k=st.none() | st.integers(1, 50),
        weight_preset=st.sampled_from([None, "lexical", "visual"]),
    ),
    st.builds(ToolCall, st.just("search_by_time"), start_sec=times, end_sec=times),
    st.builds(ToolCall, st.just("get_keyframes"), doc_ids=ids, max_images=st.integers(1, 16)),
    st.builds(ToolCall, st.just("read_document"), doc_ids=ids, offset=st.integers(0, 9999)),
    st.builds(ToolCall, st.just("view_video"), start_sec=times, end_sec=times, frames=st.integers(1, 16)),
)
finals = st.builds(Final, st.text().map(str.strip), st.sampled_from("ABCD"), st.sampled_from([(), SEEN]))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def reply(**action):
    return json.dumps({"reason": "", "action": action})


def walk(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")]:
        if inner:
            yield from walk(inner)


@seeded
@given(calls | finals)
def test_a_rendered_action_fits_the_schema_and_parses_to_itself(action):
    text = EXPLORING.render(action, "because")
    Draft202012Validator(json.loads(EXPLORING.schema)).validate(json.loads(text))
    assert EXPLORING.parse(text) == action


@seeded
@given(calls | finals, st.data())
def test_any_value_in_any_field_is_refused_or_fits_the_schema(action, data):
    value = json.loads(EXPLORING.render(action))
    value["action"][data.draw(st.sampled_from([*value["action"], "extra"]))] = data.draw(values)
    try:
        EXPLORING.parse(json.dumps(value))
    except InvalidAction as error:
        assert 0 < len(str(error)) < 300
    else:
        Draft202012Validator(json.loads(EXPLORING.schema)).validate(value)


def test_mangled_replies_give_an_action_or_feedback():
    draw = random.Random(0)
    actions = [
        ToolCall("search_nodes", query="a dog", top_k=3, node_types=("ocr",)),
        ToolCall("view_video", start_sec=1.5, end_sec=3.0, frames=2),
        ToolCall("read_document", doc_ids=("ev_1",), offset=10),
        Final("yes", "B", SEEN),
        Final("the date", abstained=True),
    ]
    splinters = [*'{}[]",:\\-.0e', "null", "NaN", "1e999", "9" * 400, "\\ud800", "\ud800", "\0", "[" * 5000, "true"]
    outcomes = set()
    for _ in range(3000):
        menu = draw.choice(MENUS)
        text = menu.render(draw.choice(actions))
        for _ in range(draw.randint(1, 2)):
            at = draw.randrange(len(text))
            text = text[:at] + draw.choice(splinters) + text[at + draw.randint(0, 2) :]
        try:
            outcomes.add(type(menu.parse(text)))
        except InvalidAction as error:
            outcomes.add(InvalidAction)
            assert str(error).encode()
    assert outcomes == {ToolCall, Final, InvalidAction}


@pytest.mark.parametrize("menu", [menu for menu in MENUS if not menu.terse])
def test_the_schema_keeps_to_what_strict_servers_take(menu):
    root = json.loads(menu.schema)
    assert root["type"] == "object"
    for schema in walk(root):
        assert not {"$ref", "allOf", "oneOf", "const", "uniqueItems", "maxLength", "pattern"} & set(schema)
        assert schema.get("enum") != []
        if "properties" in schema:
            assert schema["required"] == list(schema["properties"])
            assert schema["additionalProperties"] is False


def test_xgrammar_compiles_every_schema_and_takes_a_rendered_action():
    import xgrammar

    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]))
    for menu in MENUS:
        action = ToolCall("view_video", start_sec=1.5, end_sec=30.0, frames=2)
        action = action if menu.tools else Final("yes", "B", menu.evidence)
        grammar = compiler.compile_json_schema(menu.schema, any_whitespace=False, separators=(",", ":"))
        assert xgrammar.GrammarMatcher(grammar).accept_string(menu.render(action, 'a "quoted" word'))


@pytest.mark.parametrize(
    ("menu", "text", "feedback"),
    [
        (EXPLORING, "I think it is B", "not one JSON object"),
        (EXPLORING, "[]", '"action"'),
        (EXPLORING, reply(name="abstain", missing="x", citations=[]), "'abstain' is not open"),
        (FINAL, reply(name="get_subgraph", macro_id="m0"), "choose from answer, abstain"),
        (EXPLORING, reply(name="answer", answer="x", option="E", citations=[]), "answer.option"),
        (EXPLORING, reply(name="answer", answer="x", option="A", citations=["ev_3"]), "ev_3"),
        (EXPLORING, reply(name="view_video", start_sec=0, end_sec=5, frames=17), "maximum of 16"),
        (EXPLORING, reply(name="search_nodes"), "'query' is a required"),
        (Menu({}, 0, ()), reply(name="answer", answer=" ", citations=[]), "empty"),
    ],
)
def test_feedback_names_the_fault(menu, text, feedback):
    with pytest.raises(InvalidAction, match=feedback):
        menu.parse(text)


def test_citations_are_checked_where_there_are_too_many_to_enumerate():
    menu = Menu({}, 0, tuple(f"ev_{n}" for n in range(1, MAX_ENUMERATED + 2)))
    assert "ev_1" not in menu.schema
    assert menu.parse(reply(name="answer", answer="x", citations=["ev_7", "ev_7"])).citations == ("ev_7",)
    with pytest.raises(InvalidAction, match="ev_999"):
        menu.parse(reply(name="answer", answer="x", citations=["ev_999"]))


def test_a_server_that_ignores_the_schema_may_leave_out_what_is_optional():
    text = '{"action": {"query": "dog", "name": "search_nodes"}}'
    assert EXPLORING.parse(text) == ToolCall("search_nodes", query="dog")


def test_terse_actions_hold_only_what_is_required():
    menu = Menu(tool_specs(), 4, SEEN, terse=True)
    assert menu.render(ToolCall("search_nodes", query="dog", top_k=9)) == '{"name":"search_nodes","query":"dog"}'
    assert menu.render(Final("A dog", "B", ("ev_2",))) == '{"name":"answer","option":"B","citations":["ev_2"]}'


@seeded
@given(calls)
def test_the_schemas_for_outside_callers_take_every_call(call):
    arguments = json.loads(json.dumps(arguments_of(call)))
    Draft202012Validator(tool_specs()[call.tool].schema).validate(arguments)
    assert tool_call(call.tool, arguments) == call
