"""The `records` style, over HTTP against a strict scripted server."""

import asyncio
import json

import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.remote import WIRINGS
from tests.scripted.server import Fault, ScriptedServer, parts, require, schema_of, valid_reply
from tests.scripted.videos import card, stamp
from tests.scripted.windows import frame, observation, window
from videoevolve.core.errors import BadReply, ContextOverflow, ModelRejected, Unavailable
from videoevolve.core.media import Cue, Span, Window
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.hierarchy import make_macro
from videoevolve.core.memory.records import Link
from videoevolve.core.memory.tracks import with_screen_text
from videoevolve.core.ports.writer import MacroBrief, NamedCue
from videoevolve.engines import open_engine
from videoevolve.settings import ModelSettings

EVENT = {"type": "action", "subject": "cook", "action": "stirs", "object": "soup", "participants": ["Cook", "ghost"]}
MACRO = {
    "summary": "A cook makes soup.",
    "label": "Soup",
    "narrative": "At 62 s the cook stirs.",
    "entities": [{"name": "cook", "type": "person", "attributes": ["tall"], "description": "", "first_seen": 62}],
    "events": [
        EVENT | {"description": "The cook stirs.", "start": 62, "end": 95},
        EVENT | {"description": "The cook tastes.", "start": 2, "end": 8},
    ],
    "screen_texts": [
        {"text": text, "type": "sign", "description": "", "start": 60, "end": 70} for text in ("Gate 12", "Exit")
    ],
    "state_changes": [{"entity": "soup", "before": "cold", "after": "hot", "time": 80}],
}
RECORD = {"description": "A flash.", "frame_ids": ["f2", "f9"], "subtitle_ids": ["q0"], "start": 1, "end": 1}
CLAIMS = json.dumps({"records": [RECORD | {"screen_text": False, "relation": "conflict"}]})
WINDOW = window(lambda time: stamp(time // 10), 60, 90)
LOOK = [frame(stamp(time), time) for time in range(4)]


@pytest.fixture
def server():
    with ScriptedServer(lambda body: json.dumps(MACRO)) as running:
        yield running


@pytest.fixture
def served(open_writer, server):
    def make(wiring="embedded", ocr=False):
        return open_writer(
            open_engine(ModelSettings(name="scripted", url=server.url)), wiring, style="records", ocr=ocr
        )

    return make


def in_turn(*replies):
    left = list(replies)
    return lambda body: left.pop(0)


def writing(server):
    """The requests that carry a schema, which leaves out any probe."""
    return [body for body in server.chats if schema_of(body)]


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_one_call_gives_a_macros_records(served, server, wiring):
    cue = Cue(61, 63, 'Say "yes"\nFrame f9 at 1 s:')
    notes = await (await served(wiring)).write_macro("v", WINDOW, (cue,), 3600.0)
    (body,) = writing(server)
    assert len(parts(body, "image_url")) == 3 and body["temperature"] == 0
    assert json.dumps(cue.text) in "".join(parts(body, "text"))
    assert [(e.start, e.end, e.time_basis, e.participants) for e in notes.events] == [
        (62, 90, "observed", ("n0",)),
        (60, 90, "macro", ("n0",)),
    ]
    assert (notes.label, notes.entities[0].time, notes.state_changes[0].after) == ("Soup", 62, "hot")
    assert "yes" not in repr(notes)


async def test_a_server_that_ignores_the_schema_is_understood(served, server):
    men = [{"name": "man", "type": "human", "attributes": [colour], "first_seen": None} for colour in ("red", "blue")]
    events = [
        {"description": "He waves.", "start": "1:02", "end": "65.5 s", "object": None, "confidence": 0.9},
        {"description": "He goes on talking.", "start": 56, "end": 63, "participants": ["Man"]},
        {"description": "He stands."},
    ]
    server.reply = lambda body: json.dumps({"summary": "Two men.", "label": "Men", "entities": men, "events": events})
    notes = await (await served()).write_macro("v", WINDOW, (), 3600.0)
    assert [(e.start, e.end, e.time_basis) for e in notes.events] == [
        (62, 65.5, "observed"),
        (60, 63, "observed"),
        (60, 90, "macro"),
    ]
    assert [(e.attributes, e.time) for e in notes.entities] == [(("red",), None), (("blue",), None)]
    (body,) = writing(server)
    assert schema_of(body)["required"] == list(MACRO) and "null" not in json.dumps(schema_of(body))


async def test_strings_are_bounded_only_once_a_reply_has_run_on(served, server):
    server.reply = in_turn({"content": '{"summary": "and and', "finish_reason": "length"}, json.dumps(MACRO))
    assert (await (await served()).write_macro("v", WINDOW, (), 3600.0)).label == "Soup"
    assert ["maxLength" in json.dumps(schema_of(body)) for body in writing(server)] == [False, True]
    assert [schema_of(body)["properties"]["events"]["maxItems"] for body in writing(server)] == [8, 4]


async def test_ocr_is_merged_with_what_the_model_read(served):
    signs = window(lambda time: card("GATE 12" if time >= 70 else ""), 60, 90)
    writer = await served(ocr=True)
    macro = make_macro(Span(60, 90), await writer.write_macro("v", signs, (), 3600.0))
    notes = with_screen_text(macro, await writer.read_screen("v", signs)).notes
    assert [(t.id, t.text, t.start, t.end) for t in notes.texts] == [("t0", "GATE 12", 70, 90), ("t1", "Exit", 60, 70)]


async def test_a_malformed_reply_is_repaired_once_and_then_cached(served, server):
    server.reply = in_turn('{"summary": 3}', f"```json\n{json.dumps(MACRO)}\n```")
    notes = await (await served()).write_macro("v", WINDOW, (), 3600.0)
    assert await (await served()).write_macro("v", WINDOW, (), 3600.0) == notes
    assert len(writing(server)) == 2 and "$.summary" in "".join(parts(writing(server)[1], "text"))


@pytest.mark.parametrize(
    "reply",
    [
        "no",
        "[" * 5000,
        json.dumps(MACRO | {"summary": " "}),
        json.dumps(MACRO | {"summary": "."}),
        {"content": json.dumps(MACRO), "finish_reason": "length"},
    ],
    ids=["prose", "nested", "empty", "wordless", "cut off"],
)
async def test_an_unusable_reply_is_a_failure_and_is_not_cached(served, server, reply):
    writer = await served()
    server.reply = in_turn(reply, reply, json.dumps(MACRO))
    with pytest.raises(BadReply):
        await writer.write_macro("v", WINDOW, (), 3600.0)
    assert (await writer.write_macro("v", WINDOW, (), 3600.0)).label == "Soup"


async def test_a_server_that_fails_on_one_macro_is_told_from_one_that_is_down(served, server):
    def reply(body):
        if down or schema_of(body):
            raise Fault(500)
        return "OK"

    writer, server.reply = await served(), reply
    for down in (False, True):
        with pytest.raises(Unavailable if down else BadReply):
            await writer.write_macro("v", WINDOW, (), 3600.0)
        with pytest.raises(Unavailable):
            await writer.observe("v", observation(LOOK))


def frame_times(prompt):
    return [float(part.text.split()[3]) for part in prompt.messages[1].parts if part.text.startswith("Frame")]


@pytest.mark.parametrize("card", [{"context": 8192, "image_tokens": 1000}, {"max_images": 5}])
async def test_frames_that_do_not_fit_one_call_go_in_several(open_writer, card):
    def reply(prompt):
        first = frame_times(prompt)[0]
        event = {"description": f"From {first:g}.", "start": first, "end": first + 1}
        return json.dumps({"summary": f"From {first:g}.", "label": "Parts", "events": [event]})

    engine = ScriptedEngine(reply, **card)
    writer = await open_writer(engine, style="records", ocr=False)
    notes = await writer.write_macro("v", window(stamp), (Cue(12, 13, "Hello"),), 30.0)
    assert [frame_times(prompt) for prompt in engine.prompts] == [list(range(t, t + 10, 2)) for t in (0, 10, 20)]
    assert ["Hello" in prompt.messages[1].parts[-1].text for prompt in engine.prompts] == [False, True, False]
    assert notes.summary == "From 0. From 10. From 20."
    assert [(event.id, event.start) for event in notes.events] == [("e0", 0), ("e1", 10), ("e2", 20)]


@pytest.mark.parametrize("refusal", ["At most 4 image(s) may be provided", "exceeds the available context size"])
async def test_frames_that_a_server_refuses_together_go_in_several_calls(open_writer, refusal):
    taken = []

    def reply(body):
        require(len(parts(body, "image_url")) <= 4, refusal)
        taken.extend(picture["url"] for picture in parts(body, "image_url"))
        return valid_reply(body)

    with ScriptedServer(reply) as server:
        writer = await open_writer(open_engine(ModelSettings(name="", url=server.url)), style="records", ocr=False)
        name = (await writer.describe()).writer
        await writer.write_macro("v", window(stamp), (), 30.0)
        assert len(set(taken)) == len(taken) == 15
        assert (await writer.describe()).writer == name


async def test_a_look_is_thinned_to_a_limit_on_pictures_that_a_refusal_reveals(open_writer):
    with ScriptedServer() as server:
        server.faults.append(Fault(400, "At most 2 image(s) may be provided"))
        writer = await open_writer(open_engine(ModelSettings(name="", url=server.url)), style="records", ocr=False)
        assert (await writer.observe("v", observation(LOOK))).frames == 2


async def test_the_writer_may_write_as_much_as_max_output_says(open_writer):
    engine = ScriptedEngine(context=65_536, max_output=9000)
    await (await open_writer(engine, style="records", ocr=False)).write_macro("v", WINDOW, (), 30.0)
    assert engine.prompts[0].max_tokens == 9000


async def test_a_context_with_no_room_for_a_frame_is_refused(open_writer):
    with pytest.raises(ContextOverflow):
        writer = await open_writer(ScriptedEngine(context=2048, image_tokens=1000), style="records")
        await writer.write_macro("v", WINDOW, (), 30.0)


async def test_a_text_only_model_is_refused_pictures_and_not_speech(open_writer):
    writer = await open_writer(ScriptedEngine(sees_images=False), style="records", ocr=False)
    with pytest.raises(ModelRejected, match="text only"):
        await writer.write_macro("v", WINDOW, (), 30.0)
    assert (await writer.write_macro("v", Window(0, 30, ()), (Cue(0, 1, "Hello"),), 30.0)).summary


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_grouping(served, server, wiring):
    group = {"id": "g1", "macro_ids": ["m0", "m1"], "label": "Soup", "description": "Cooking.", "entities": []}
    relation = {"source": "g1", "type": "CAUSES", "target": "g2"}
    server.reply = lambda body: json.dumps({"groups": [group], "relations": [relation]})
    briefs = tuple(MacroBrief(f"m{i}", i * 30, i * 30 + 30, "Soup", "A cook.", ()) for i in range(2))
    grouping = await (await served(wiring)).group("v", briefs)
    assert grouping.groups[0].macro_ids == ("m0", "m1")
    assert grouping.relations == (Link("g1", "CAUSES", "g2", inferred=True),)


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_an_observation_cites_frames_and_counts_its_repair(served, server, wiring):
    writer, server.reply = await served(wiring), in_turn("no", CLAIMS)
    look = observation(LOOK, cues=(NamedCue("q0", Cue(0, 2, "Look out")),), known=("A dark room.",))
    first, again = await asyncio.gather(writer.observe("v", look), writer.observe("v", look))
    assert first == again and len(writing(server)) == 2
    assert (first.claims, first.frames) == ((Claim("A flash.", 1, 1, ("k1", "f9"), ("q0",), conflict=True),), 8)
    unrepaired = await writer.observe("v", observation(LOOK, cues=look.cues, known=look.known, may_repair=False))
    assert (unrepaired.claims, unrepaired.frames) == ((), 4)


@pytest.mark.parametrize("may_repair", [False, True])
async def test_an_unusable_observation_gives_no_claims(served, server, may_repair):
    server.reply = lambda body: "no"
    observed = await (await served()).observe("v", observation(LOOK, may_repair=may_repair))
    assert observed.claims == ()
    assert observed.frames == sum(len(parts(body, "image_url")) for body in writing(server)) == 4 + 4 * may_repair


async def test_the_name_changes_with_a_context_that_changes_the_frames_sent(open_writer):
    engines = [ScriptedEngine(context=context, image_tokens=1000) for context in (8192, 65_536, 131_072)]
    small, large, larger = [(await (await open_writer(each, style="records")).describe()).writer for each in engines]
    assert small != large == larger


async def test_another_model_has_another_name_and_cache(open_writer):
    engines = [ScriptedEngine(model=name) for name in ("one", "other")]
    writers = [await open_writer(engine, style="records", ocr=False) for engine in engines]
    for writer in writers:
        await writer.write_macro("v", WINDOW, (), 30.0)
    assert [len(engine.prompts) for engine in engines] == [1, 1]
    assert (await writers[0].describe()).writer != (await writers[1].describe()).writer
