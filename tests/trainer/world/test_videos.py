from random import Random

from videoevolve.trainer.world.videos import FACTS, MARKS, draw_scene, question, shuffle_cues

SCENES = [draw_scene(Random(seed)) for seed in range(300)]


def predicted(scene):
    return [scene.signs[time // 30] == f"WATCH {MARKS[time % 30 // 10]}" for time, _ in scene.flashes]


def test_half_the_answers_show_only_between_base_samples():
    for scene in SCENES:
        sampled = {scene.text_at(time) for time in range(0, 150, 2)}
        shown = {scene.text_at(frame / 2) for frame in range(300)}
        assert (len(scene.subjects), len(shown - sampled)) == (4, 2)
        for subject in FACTS.keys() & scene.subjects:
            asked = question(scene, subject)
            right = [option for option in asked["options"] if f"{subject} {option.upper()}" in shown]
            assert right == [asked["options"]["ABCDEF".index(asked["answer"])]]


def test_flashes_come_anywhere_and_cues_predict_them_until_shuffled():
    assert len({time for scene in SCENES for time, _ in scene.flashes}) > 70
    assert all(all(predicted(scene)) for scene in SCENES)
    random = Random(0)
    assert sum(sum(predicted(shuffle_cues(scene, random))) for scene in SCENES) < 60  # chance is 40 of 600
