import asyncio
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from math import inf, nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted.construction import construction_services, made_up_base, saying
from tests.scripted.engine import ScriptedEngine
from videoevolve.core.codec import dumps
from videoevolve.core.construction.actions import LEVELS, frame_targets
from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.generation import Decoding
from videoevolve.core.media import Cue, Span
from videoevolve.core.memory.delta import Claim
from videoevolve.core.ports.writer import Observed

UNIFORM = AugmentOptions("uniform")
CUES = (Cue(8, 12, "runs over the edge"), Cue(1, 2, "early"), Cue(50, 51, "elsewhere"))
GOOD = Claim("A dog barks", 3, 4, ("f3.4",))


async def look_once(*claims, reply="head 2 general", **options):
    """At the head of the first Macro, whose two frames are at 3.4 and 8.4 s."""
    services = construction_services(saying("m0", reply), lambda seen: Observed(claims, len(seen.frames)))
    return await augment(services, made_up_base(60, cues=CUES), AugmentOptions("learned", terse=True, **options))


def test_frame_budget():
    durations = (0.5, 300, 300.1, 900, 900.1, 1800, 1800.1, 86_400)
    assert [UNIFORM.frames_for(duration) for duration in durations] == [32, 32, 64, 64, 96, 96, 128, 128]


def test_levels_are_nested_and_evenly_spaced():
    targets = [frame_targets(Span(10, 26), level) for level in LEVELS]
    assert all(set(fewer) < set(more) for fewer, more in pairwise(targets))
    for level, times in zip(LEVELS, targets, strict=True):
        assert {b - a for a, b in pairwise(times)} == {16 / level} and 10 < times[0] < times[-1] < 26


@pytest.mark.parametrize(
    "change",
    [
        {"description": " \n"},
        {"frame_ids": ()},
        {"frame_ids": ("f3.4", "f99")},
        {"cue_ids": ("cue2",)},
        {"cue_ids": ("cue1",)},
        {"start": nan},
        {"end": inf},
        {"start": 4, "end": 3},
        {"start": -1},
        {"end": 11},
        {"frame_ids": ("f3.4", "f8.4")},
        {"description": "word " * 257},
        {"description": "a GREY  room."},
    ],
    ids=str,
)
async def test_a_faulty_claim_is_refused_and_its_visit_is_spent(change):
    built = await look_once(replace(GOOD, **change))
    assert (built.delta.records, built.frames, built.delta.visits[0].accepted) == ((), 2, 0)


async def test_rounded_times_and_a_cue_over_the_edge_are_accepted():
    built = await look_once(GOOD, Claim("A cat", 8.44, 8.44, ("f8.4",)), Claim("Someone talks", 8, 12, (), ("cue0",)))
    assert [(r.claim.start, r.claim.end, r.tokens) for r in built.delta.records] == [
        (3, 4, 3),
        (8.4, 8.44, 2),
        (8, 12, 2),
    ]
    assert built.tokens == 7


async def test_duplicates_are_dropped_and_conflicts_kept_apart():
    conflict = replace(GOOD, description="The room is blue", conflict=True)
    built = await look_once(
        GOOD, replace(GOOD, description=" a DOG\tbarks"), conflict, replace(conflict, conflict=False)
    )
    assert [record.claim for record in built.delta.records] == [GOOD]
    assert [record.claim for record in built.delta.conflicts] == [conflict]
    assert built.tokens == 3


async def test_a_claim_that_does_not_fit_leaves_room_for_a_shorter_one():
    claims = [replace(GOOD, description=words) for words in ("a b c", "d e f", "g h")]
    assert [r.claim.description for r in (await look_once(*claims, step_tokens=5)).delta.records] == ["a b c", "g h"]


async def test_boundary_evidence_belongs_to_the_macro_of_its_midpoint():
    claims = Claim("Before", 26, 33, ("f26.84",)), Claim("After", 26, 37, ("f26.84", "f36.84"))
    built = await look_once(*claims, reply="boundary 2 general")
    assert [record.macro_id for record in built.delta.records] == ["m0", "m1"]


async def test_frames_count_as_delivered_and_a_repair_needs_room():
    repairing = construction_services(observe=lambda seen: Observed((), len(seen.frames) * (1 + seen.may_repair)))
    built = await augment(repairing, made_up_base(120), replace(UNIFORM, frame_budget=24))
    assert [visit.frames for visit in built.delta.visits] == [16, 8]

    slow = await augment(construction_services(fps=0.2), made_up_base(120), UNIFORM)
    assert [(visit.level, visit.frames) for visit in slow.delta.visits] == [(8, 2)] * 4


async def test_uniform_spends_the_budget_at_even_places():
    built = await augment(construction_services(), made_up_base(3600), UNIFORM)
    assert built.frames == 128 and built.decisions == ()
    for index, visit in enumerate(built.delta.visits):
        assert (visit.level, visit.focus) == (8, ("general",)) and visit.start <= 225 * index + 112.5 <= visit.end


@pytest.mark.parametrize("duration", [5, 30, 31, 45])
async def test_uniform_spends_the_budget_on_a_short_video_too(duration):
    assert (await augment(construction_services(), made_up_base(duration), UNIFORM)).frames == 32


async def test_random_draws_only_the_level_or_stop():
    base = made_up_base(3600)
    places = [visit.start for visit in (await augment(construction_services(), base, UNIFORM)).delta.visits]
    first = Counter()
    for seed in range(200):
        visits = (
            await augment(construction_services(), base, AugmentOptions("random"), Decoding(seed=seed))
        ).delta.visits
        assert [visit.start for visit in visits] == places[: len(visits)]
        first[visits[0].level if visits else "stop"] += 1
    assert first.keys() == {"stop", *LEVELS} and all(22 <= count <= 58 for count in first.values())


async def test_a_delta_is_named_by_its_content():
    ids = [(await augment(construction_services(), made_up_base(n), UNIFORM)).delta.id for n in (60, 60, 61)]
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.parametrize("strategy", ["none", "uniform", "random", "learned"])
async def test_sound_only_has_nothing_to_look_at(strategy):
    services = construction_services()
    built = await augment(services, made_up_base(60, pictures=False), AugmentOptions(strategy))
    assert built.valid and not built.decisions and not services.writer.calls
    assert (built.delta is None) == (strategy == "none")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.floats(0.1, 2000),
    st.builds(
        AugmentOptions,
        st.sampled_from(["uniform", "random", "learned", "learned"]),
        st.none() | st.integers(0, 40),
        st.integers(0, 300),
        st.integers(1, 40),
        st.booleans(),
    ),
    st.sampled_from([0, 0.1, 25]),
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_whatever_controller_and_writer_say_no_budget_is_passed(duration, options, fps, corrections, random):
    def control(prompt):
        return random.choice(prompt.constraint.choices if random.random() < 0.95 else ["", "m0", '{"frames":99}', "["])

    def claim(seen):
        frame = random.choice(seen.frames)
        start, end = (random.choice([frame.time] * 6 + [nan, -5, inf, seen.start, seen.end + 1]) for _ in range(2))
        words = " ".join(random.choices("ab", k=random.randrange(30)))
        return Claim(words, start, end, (random.choice([frame.id] * 5 + ["f"]),), conflict=random.random() < 0.2)

    def observe(seen):
        return Observed(tuple(claim(seen) for _ in range(random.randrange(12))), random.randint(-5, 100))

    base, services = made_up_base(duration), construction_services(ScriptedEngine(control), observe, fps)
    before = dumps(base)
    built = asyncio.run(augment(services, base, options, corrections=corrections))

    assert dumps(base) == before and built.delta.base_id == base.id
    left = options.frames_for(duration)
    visits, records = built.delta.visits, list(built.delta.records)
    for visit, (_, seen) in zip([v for v in visits if v.frames], services.writer.called("observe"), strict=True):
        assert len(seen.frames) <= visit.frames <= len(seen.frames) * (1 + seen.may_repair) <= left
        left -= visit.frames
        step = [records.pop(0).claim for _ in range(visit.accepted)]
        assert sum(len(each.description.split()) for each in step) <= options.step_tokens
        assert all(0 <= visit.start <= each.start <= each.end <= visit.end <= duration for each in step)
    assert sum(len(r.claim.description.split()) for r in built.delta.records) == built.tokens <= options.token_budget
    assert len({(v.macro_id, v.region, v.level, v.focus) for v in visits}) == len(visits)
    assert all(count <= 2 for count in Counter((visit.macro_id, visit.region) for visit in visits).values())
