from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core.media import Media, Sampling, Transcript
from videoevolve.core.memory.hierarchy import assemble, coverage, macro_spans, make_macro
from videoevolve.core.memory.records import Entity, Keyframe, Link, Notes, Recipe
from videoevolve.core.ports.writer import Group, Grouping


def base_of(duration, groupings=(), notes=lambda i: Notes(f"Part {i}", f"Summary {i}.")):
    macros = [make_macro(span, notes(i)) for i, span in enumerate(macro_spans(duration))]
    media = Media("video", duration, 16, 9, False, "video/mp4", 1)
    return assemble("key", media, Recipe(Sampling(), "writer"), Transcript(), macros, groupings)


def group(group_id, *macro_ids, description=""):
    return Group(group_id, group_id, description, (), macro_ids)


def test_the_last_macro_and_caption_unit_are_clipped():
    macros = base_of(67.0).macros
    assert [(macro.start, macro.end) for macro in macros] == [(0, 30), (30, 60), (60, 67)]
    assert [(unit.id, unit.start, unit.end) for unit in macros[2].caption_units] == [("c10", 60, 66), ("c11", 66, 67)]


def test_caption_units_hold_their_keyframes():
    keyframes = tuple(Keyframe(f"k{time}", time) for time in (30, 35.9, 36, 59))
    units = make_macro(macro_spans(60)[1], Notes(), keyframes).caption_units
    assert [unit.keyframe_ids for unit in units] == [("k30", "k35.9"), ("k36",), (), (), ("k59",)]


def test_invalid_and_repeated_members_go_and_omitted_macros_fall_back():
    proposed = Grouping((group("late", "m4", "m3", "m9"), group("early", "m0", "m0", "m3"), group("empty", "x")))
    supers = base_of(180, [proposed]).supers
    assert [(s.label, s.macro_ids, s.start, s.end) for s in supers] == [
        ("early", ("m0",), 0, 30),
        ("Part 1", ("m1", "m2"), 30, 90),
        ("late", ("m3", "m4"), 90, 150),
        ("Part 5", ("m5",), 150, 180),
    ]
    assert supers[1].description == "Part 1. Part 2."


def test_links_and_relations_name_the_final_supers():
    relations = (Link("a", "CAUSES", "b"), Link("a", "CAUSES", "nowhere"), Link("a", "CAUSES", "a"))
    runs = [Grouping((group("a", "m0", "m1"),)), Grouping((group("a", "m2"), group("b", "m3")), relations)]
    links = base_of(120, runs).links
    assert [link for link in links if link.inferred] == [Link("s1", "CAUSES", "s2", inferred=True)]
    before = {(link.source, link.target) for link in links if link.type == "BEFORE"}
    assert before == {("s0", "s1"), ("s1", "s2"), ("m0", "m1")}
    parents = {link.source: link.target for link in links if link.type == "SUBEVENT_OF"}
    assert parents == {"m0": "s0", "m1": "s0", "m2": "s1", "m3": "s2", "s0": "root", "s1": "root", "s2": "root"}


def test_the_root_has_500_characters_and_the_20_most_frequent_names():
    def notes(i):
        return Notes("x", entities=(Entity("n0", f"name {i}"), *([Entity("n1", "often")] if i > 25 else [])))

    proposed = Grouping((group("a", "m0", description="a" * 300), group("b", "m1", description="b" * 300)))
    root = base_of(900, [proposed], notes).root
    assert root.description == "a" * 300 + " " + "b" * 199
    assert root.entities == ("often", *(f"name {i}" for i in range(19)))


def test_coverage_counts_written_macros():
    assert coverage(base_of(100, notes=lambda i: Notes("x") if i in (0, 3) else Notes())) == 0.4


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0.1, 400), st.lists(st.lists(st.integers(-1, 15), max_size=6), max_size=6))
def test_whatever_is_proposed_each_macro_and_unit_has_one_owner(duration, proposed):
    groups = tuple(group("g", *(f"m{i}" for i in members)) for members in proposed)
    base = base_of(duration, [Grouping(groups)])
    assert sorted(i for each in base.supers for i in each.macro_ids) == sorted(macro.id for macro in base.macros)
    units = [(macro, unit) for macro in base.macros for unit in macro.caption_units]
    assert all(macro.start <= (unit.start + unit.end) / 2 <= macro.end for macro, unit in units)
    assert [unit.start for _, unit in units] + [duration] == [0] + [unit.end for _, unit in units]
