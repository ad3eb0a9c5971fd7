from collections import Counter
from random import Random

from videoevolve.trainer.world.scenes import COLOURS, MARKS, TOPICS, draw_rules, draw_scene, shuffle_marks

RANDOM = Random(0)
RULES = draw_rules(RANDOM)
TRAIN = [draw_scene(RULES, RANDOM) for _ in range(400)]
TEST = [draw_scene(RULES, RANDOM, test=True) for _ in range(100)]


def shown(scene, step=0.5):
    return {scene.text_at(frame * step) for frame in range(int(120 / step))}


def combinations(scene):
    """The cues by Macro, and every pair of a subject and a colour that any sign has."""
    cues = {(fact.macro, fact.mark) for fact in scene.facts if fact.mark}
    return cues, {tuple(text.split()[:2]) for fact in scene.facts for _, text in fact.signs}


def in_the_marks_third(scenes):
    flashed = [fact for scene in scenes for fact in scene.facts if fact.mark]
    return sum(time % 30 // 10 == RULES.thirds[fact.mark] for fact in flashed for time, _ in fact.signs[:1])


def test_the_right_option_is_the_only_one_shown_or_the_reliable_witnesses():
    for scene in TRAIN[:50] + TEST[:50]:
        signs = shown(scene)
        for fact in scene.facts:
            asked, witness = fact.question, RULES.reliable.get(fact.subject, "")
            right = [colour for colour in asked["options"] if f"{fact.subject} {colour} {witness}".strip() in signs]
            assert right == [asked["options"]["ABCDEF".index(asked["answer"])]]


def test_the_base_samples_show_three_cues_and_the_colours_of_one_subject():
    for scene in TRAIN[:50] + TEST[:50]:
        sampled = [text.split() for text in shown(scene, step=2) if text]
        assert sum(words[-1] in MARKS for words in sampled) == 3
        assert len({words[0] for words in sampled if words[1] in COLOURS}) == 1


def test_every_test_video_has_a_cue_and_a_right_answer_that_training_never_had():
    cues, colours = (set().union(*kind) for kind in zip(*map(combinations, TRAIN), strict=True))
    for scene in TEST:
        assert combinations(scene)[0] - cues
        assert {(fact.subject, fact.colour) for fact in scene.facts} - colours


def test_neither_a_letter_nor_a_signs_place_gives_the_answer_away():
    facts = [fact for scene in TRAIN for fact in scene.facts]
    assert len({(fact.colour, fact.question["answer"]) for fact in facts}) == 36
    assert max(Counter(fact.question["answer"] for fact in facts).values()) < 0.2 * len(facts)
    disputed = [fact for fact in facts if TOPICS[fact.subject].witnesses]
    places = Counter([text.split()[1] for _, text in fact.signs].index(fact.colour) for fact in disputed)
    assert max(places.values()) < 0.4 * len(disputed)


def test_flashes_come_anywhere_and_marks_predict_them_until_shuffled():
    assert len({time for scene in TEST + TRAIN for fact in scene.facts if fact.mark for time, _ in fact.signs}) == 60
    assert in_the_marks_third(TEST) == 300
    random = Random(1)
    assert in_the_marks_third([shuffle_marks(scene, random) for scene in TEST]) < 130  # chance is 100


def test_seeds_differ_in_their_rules():
    assert len({repr(draw_rules(Random(seed))) for seed in range(20)}) == 20
