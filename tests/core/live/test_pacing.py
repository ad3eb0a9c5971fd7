import pytest

from videoevolve.core.live.pacing import DescriptionBudget
from videoevolve.core.live.seeing import one_scene
from videoevolve.core.media import Frame, Window


@pytest.mark.parametrize("seconds", [5, 40])
def test_descriptions_take_no_more_than_their_share_of_the_time(seconds):
    now, spent = 0.0, 0.0
    budget = DescriptionBudget(0.2, lambda: now)
    assert budget.has_plenty()
    while now < 36000:
        now += budget.seconds_to_wait()
        with budget.spending():
            now, spent = now + seconds, spent + seconds
    assert spent / now == pytest.approx(0.2, abs=0.01) and not budget.has_plenty()


def test_one_scene_of_a_window_lasts_until_the_picture_changes():
    repeats = (False, True, False, True, False)
    window = Window(0, 10, tuple(Frame(f"f{n}", 2.0 * n, 1, 1, b"", repeat) for n, repeat in enumerate(repeats)))
    assert one_scene(window) == Window(4, 8, window.frames[2:4])
