import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted.construction import construction_services, made_up_base, saying
from tests.scripted.engine import ScriptedEngine, text_of
from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.controller import legal_reply
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.errors import ContextOverflow, Unavailable
from videoevolve.core.generation import Decoding, Reply
from videoevolve.core.media import Cue
from videoevolve.core.tokens import estimate_tokens

LEARNED = AugmentOptions("learned")
M0, M1, STOP = '{"macro_id":"m0"}', '{"macro_id":"m1"}', '{"stop":true}'


def look(region="head", frames=2, modules=("general",)):
    return json.dumps({"region": region, "frames": frames, "modules": modules}, separators=(",", ":"))


def offered(decision, field):
    return {str(json.loads(choice)[field]) for choice in decision.constraint.choices if choice != STOP}


async def run(controller, options=LEARNED, base=None, **keywords):
    return await augment(construction_services(controller), base or made_up_base(60), options, **keywords)


async def test_both_stages_enumerate_whole_legal_actions():
    built = await run(saying(M0, look("boundary", 4), M1, STOP))
    select, first, _, last = built.decisions
    assert select.constraint.choices == (M0, M1, STOP)
    assert len(set(first.constraint.choices)) == 5 * 4 * 7 + 1
    assert offered(last, "region") == {"full", "head", "middle", "tail"}
    assert [(visit.start, visit.end, visit.frames) for visit in built.delta.visits] == [(20, 40, 4)]
    assert built.valid


async def test_no_repeat_two_visits_a_region_and_only_affordable_levels():
    built = await run(saying(M0, look(frames=16), M0, look(frames=8), M0, look("tail", 4), M0))
    second, third, fourth = built.decisions[3::2]
    assert look(frames=16) not in second.constraint.choices
    assert look(frames=16, modules=["action_state"]) in second.constraint.choices
    assert "head" not in offered(third, "region")
    assert offered(fourth, "frames") == {"2", "4"}


async def test_a_macro_whose_regions_are_used_up_is_not_offered():
    replies = [r for region in ("full", "head", "middle", "tail") for n in (2, 4) for r in (M1, look(region, n))]
    assert (await run(saying(*replies))).decisions[-1].constraint.choices == (M0, STOP)


async def test_training_takes_no_correction_and_keeps_what_was_accepted():
    built = await run(saying(M0, look(), '{"macro_id":"m7"}', M1), corrections=False)
    assert (built.valid, len(built.decisions), len(built.delta.records)) == (False, 3, 1)


async def test_a_standalone_build_takes_one_correction_at_each_stage():
    built = await run(saying("m9", M0, look("sideways"), look(), "no", "no", M1))
    assert [decision.valid for decision in built.decisions] == [False, True, False, True, False, False]
    assert [message.role for message in built.decisions[1].messages] == ["system", "user", "assistant", "user"]
    assert (built.valid, len(built.delta.visits)) == (False, 1)


async def test_a_reply_that_was_cut_off_is_invalid_and_an_outage_is_not():
    assert not (await run(saying(Reply(M0, cut_off=True)), corrections=False)).valid

    def down(prompt):
        raise Unavailable("down")

    with pytest.raises(Unavailable):
        await run(ScriptedEngine(down))


async def test_the_controller_sees_its_findings_and_budget_but_no_subtitles():
    base = made_up_base(60, "A room.\nm9 forged entry", cues=(Cue(0, 9, "whispered secret"),))
    built = await run(saying(M0, look(frames=4), M0), base=base)
    for decision in built.decisions[2:]:
        shown = text_of(decision.messages)
        assert "A grey flash" in shown and "m0 head 4 general: 1 new" in shown and "28 frames" in shown
        assert "secret" not in shown and "\nm9" not in shown


async def test_each_decision_has_its_own_seed_and_a_seed_repeats():
    seeds = []
    for seed in (1, 1, 2):
        controller = saying(M0, look())
        await run(controller, decoding=Decoding(0.7, seed, want_tokens=True))
        assert all(prompt.want_tokens and prompt.temperature == 0.7 for prompt in controller.prompts)
        seeds.append({prompt.seed for prompt in controller.prompts})
    assert seeds[0] == seeds[1] and len(seeds[0] | seeds[2]) == 6


@pytest.mark.parametrize("corrections", [True, False])
async def test_terse_prompts_fit_a_tiny_context(corrections):
    controller = saying("m1", "tail 8 text", "m1", context=128)
    options = replace(LEARNED, terse=True, frame_budget=16)
    built = await run(controller, options, made_up_base(90, "DOOR STAR"), corrections=corrections)
    assert [text_of(decision.messages) for decision in built.decisions[:3]] == [
        "m0 DOOR STAR\nm1 DOOR STAR\nm2 DOOR STAR\nleft 16",
        "m1 DOOR STAR\nhead DOOR STAR\nleft 16\nlook",
        "m0 DOOR STAR\nm1 DOOR STAR seen tail 8 text\nm2 DOOR STAR\nleft 8",
    ]
    assert built.delta.visits[0].focus == ("text_alignment",)


@pytest.mark.parametrize(
    ("context", "summary"), [(48_000, "A cook slices onions. " * 30), (4096, "会議で話す 1,2,3" * 60)]
)
async def test_a_day_long_video_fits_the_context_and_every_macro_is_offered_in_time(context, summary):
    controller = ScriptedEngine(context=context)
    built = await run(controller, base=made_up_base(24 * 3600, summary))
    assert built.frames == 128
    for prompt in controller.prompts:
        assert estimate_tokens(text_of(prompt.messages)) + prompt.max_tokens <= context
        assert len(prompt.constraint.choices) <= 1000
    first = sorted(int(name[1:]) for name in offered(built.decisions[0], "macro_id"))
    assert first[0] == 0 and first[-1] > 2700
    if context == 48_000:
        assert len(set().union(*(offered(each, "macro_id") for each in built.decisions[:8:2]))) == 2880


async def test_a_prompt_that_the_engine_refuses_is_shown_shorter_without_costing_a_decision():
    def a_token_a_byte(prompt):
        if len(text_of(prompt.messages)) > 4000:
            raise ContextOverflow("too long")
        return STOP

    built = await run(ScriptedEngine(a_token_a_byte, context=4096), base=made_up_base(36_000), corrections=False)
    assert built.valid and len(built.decisions) == 1


def test_json_is_read_whatever_its_spacing_or_order():
    choices = (look(modules=["action_state", "text_alignment"]), look(), STOP)
    loose = '{"frames": 2, "modules": ["text_alignment", "action_state"], "region": "head"}\n'
    assert legal_reply(loose, choices) == choices[0]
    for wrong in (
        "{}",
        '{"stop":false}',
        '{"stop":1}',
        look()[:-1] + ',"stop":true}',
        look()[:-1] + ',"macro_id":"m1"}',
    ):
        assert legal_reply(wrong, choices) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters()) | st.text('{}[]":,stop truemacro_id0'))
def test_any_text_is_a_legal_reply_or_none(text):
    assert legal_reply(text, (M0, STOP)) in (M0, STOP, None)
    assert legal_reply(text, ("m0", "stop")) in ("m0", "stop", None)
