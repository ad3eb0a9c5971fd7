from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tests.scripted.memories import base_of, delta_of, video_of
from videoevolve.core.media import Cue
from videoevolve.core.memory.digests import digest, digested_supers
from videoevolve.core.memory.documents import documents, keyframe_documents
from videoevolve.core.memory.records import Entity, Event, Keyframe, Notes, OCRText, StateChange
from videoevolve.core.memory.versions import Memory

VIDEO = video_of(duration=60)


def by_id(base, delta=None):
    return {document.id: document for document in documents(Memory(base, delta))}


def test_search_text_is_apart_from_the_payload():
    event = Event("x", "A teacher discusses education.", 1, 2, "talk", "teacher", "discusses", "cat")
    notes = Notes(
        "A lesson",
        "A lesson in a barn.",
        events=(event,),
        entities=(Entity("x", "barn", attributes=("red",)),),
        state_changes=(StateChange("door", "shut", "open", 7),),
    )
    base = base_of(VIDEO)
    found = by_id(replace(base, macros=(replace(base.macros[0], notes=notes),)))

    assert {name: (each.text, each.start, each.end) for name, each in found.items() if each.text} == {
        "m0": ("A lesson in a barn.", 0, 30),
        "m0::x": ("A teacher discusses education. cat", 1, 2),
        "m0::x'": ("barn; red", 0, 30),
        "m0::change0": ("door changes from shut to open", 7, 7),
    }
    assert (found["m0::x"].payload, found["m0::x"].super_id) == (event, "s0")
    assert all(document.text for document in found.values())


def test_text_on_screen_is_kept_as_it_was_written():
    texts = (
        OCRText("t0", "-5°", 1, 2, description="A display with a 5"),
        OCRText("t1", "GO", 1, 2, description="GO sign"),
    )
    base = base_of(VIDEO)
    found = by_id(replace(base, macros=(replace(base.macros[0], notes=Notes(texts=texts)),)))

    assert (found["m0::t0"].text, found["m0::t1"].text) == ("-5°; A display with a 5", "GO sign")


def test_cues_join_into_passages_that_end_at_pauses():
    cues = [Cue(0, 2, "One\ntwo"), Cue(2, 4, "three."), Cue(28, 31, "Later"), Cue(31, 35, "still"), Cue(35, 41, "more")]
    passages = [each for each in by_id(base_of(VIDEO, cues=cues)).values() if each.type == "transcript"]

    assert [(each.text, each.start, each.end, each.macro_id) for each in passages] == [
        ("One two three.", 0, 4, "m0"),
        ("Later still more", 28, 41, "m1"),
    ]
    assert "Later" not in repr(by_id(base_of(VIDEO, cues=cues, searchable=False)))


def test_a_delta_adds_events_and_digests_but_no_conflicts():
    base = base_of(VIDEO, events=[(31, 35, "A dog runs.")])
    accepted, conflict = delta_of(base, (29, 33, "A gate opens."), (1, 2, "It is a wolf.")).records
    delta = replace(delta_of(base), records=(accepted,), conflicts=(conflict,))
    found = by_id(base, delta)

    assert (found["m1::d0"].type, found["m1::d0"].layer) == ("event", "delta")
    assert found["m1"].text == "A dog runs. Also seen: [m1::d0 29-33 s] A gate opens."
    assert found["m1"].payload.summary == "A dog runs."
    assert "wolf" not in repr((found, digested_supers(Memory(base, delta))))


@given(st.lists(st.text(min_size=1, max_size=300), min_size=1, max_size=30), st.integers(30, 400))
def test_a_digest_is_bounded_and_accounts_for_every_record(texts, limit):
    records = delta_of(base_of(VIDEO), *((place, place + 1, text) for place, text in enumerate(texts))).records
    made = digest(records, limit)
    left_out = sum(f"[m0::{record.id} " not in made for record in records)

    assert len(made) <= limit
    assert not left_out or made.endswith(f"+{left_out} more")


def test_a_keyframe_lasts_while_it_is_repeated():
    keyframes = [Keyframe("a", 0), Keyframe("b", 2, True), Keyframe("c", 4, True), Keyframe("d", 6)]
    found = keyframe_documents(base_of(VIDEO, keyframes=keyframes))
    assert [(each.id, each.start, each.end) for each in found] == [("a", 0, 4), ("d", 6, 6)]
