import pytest

from tests.scripted.embedding import bags_of_words
from videoevolve.core.alerts.footage import SampledPicture
from videoevolve.core.alerts.likeness import CameraView

EMPTY, ONE, TWO, DOG = "room", "one", "two", "dog"


@pytest.fixture
def room(watch):
    watch.models.objects = {ONE: ["person"], TWO: ["person", "person"], DOG: ["dog"]}
    watch.shown = {ONE: ["person"], TWO: ["person"], DOG: ["dog"]}
    return watch


@pytest.mark.parametrize("step", [2, 6, 100])
async def test_each_arrival_fires_once_wherever_the_segments_end(room, step):
    room.alert("a person comes in", subject="a person")
    room.shown["missed"] = ["person"]
    pictures = [EMPTY, ONE, ONE, "missed", ONE, ONE, EMPTY, EMPTY, ONE, ONE]
    first, second = await room.events(pictures, step=step)
    assert (first.start, first.keyframe_id, first.medium, second.start) == (2, "one@1", "seen", 16)
    assert first.confidence > 0.9


async def test_one_empty_picture_parts_two_visits(room):
    room.alert("a person comes in", subject="a person")
    room.alert("a person goes away", subject="a person")
    events = await room.events([ONE, ONE, EMPTY, ONE, ONE])
    assert [(each.alert, each.start) for each in events] == [
        ("a person comes in", 0),
        ("a person goes away", 4),
        ("a person comes in", 6),
    ]


async def test_a_second_arrival_counts_and_being_hidden_for_a_moment_does_not(room):
    room.alert("a person comes in", subject="a person")
    assert await room.starts([ONE, ONE, TWO, TWO, ONE, ONE, TWO, TWO]) == [0, 4]


async def test_leaving_absence_and_numbers_are_read_from_the_sentence(room):
    room.alert("a person goes away", subject="a person")
    room.alert("the place is empty", absence=1.0)
    room.alert("two people", subject="two people")
    events = await room.events([ONE, ONE, TWO, TWO, EMPTY, EMPTY, EMPTY])
    assert [(each.alert, each.start) for each in events] == [
        ("two people", 4),
        ("a person goes away", 8),
        ("the place is empty", 8),
    ]


async def test_the_words_that_ask_for_an_alert_are_no_part_of_it(room):
    room.alert("Tell me when a person comes in", subject="a person")
    room.alert("firemen lift a person", subject="a person")
    events = await room.events([EMPTY, ONE, ONE])
    assert [(each.alert, each.start) for each in events] == [("Tell me when a person comes in", 2)]


async def test_a_box_that_the_vision_model_denies_must_last(room):
    room.alert("a dog", subject="a dog")
    room.shown = {}
    assert await room.starts([EMPTY, DOG, EMPTY, EMPTY]) == []
    assert await room.starts([EMPTY, DOG, DOG, EMPTY]) == [2]


async def test_a_misnamed_thing_counts_only_if_its_vector_and_the_vision_model_agree(watch):
    watch.alert("a dog", subject="a dog")
    watch.models.objects = {name: ["person"] for name in ("dog above", "dog costume", "shadow")}
    watch.shown = {"dog above": ["dog"], "shadow": ["dog"]}
    assert await watch.starts(["shadow", EMPTY, "dog costume", EMPTY, "dog above", "dog above"]) == [8]


async def test_all_alerts_share_one_detection_of_each_changed_picture(room):
    room.alert("a person comes in", subject="a person")
    room.alert("a dog", subject="a dog")
    assert await room.starts([EMPTY] * 10 + [ONE] * 10 + [DOG] * 10, still=True) == [20, 40]
    assert room.models.detected == 3


def view(*extra):
    """Pictures of one fixed view have most of their words in common."""
    return " ".join([*(f"yard{number}" for number in range(20)), *extra])


async def test_a_scene_on_a_fixed_camera_needs_its_likeness_and_the_vision_model(watch):
    watch.alert("red car", subject="red car")
    red, white = view("red", "car"), view("white", "car")
    watch.shown = {red: ["red car"]}
    quiet = [view()] * 6
    assert await watch.starts([*quiet, white, *quiet, red, red, red, *quiet, red]) == [26, 44]
    assert len(watch.engine.scored) == 3


async def test_the_vision_model_is_not_asked_more_often_for_more_alerts(watch):
    for number in range(20):
        watch.alert(f"yard{number} burns")
    assert await watch.starts([view()] * 100) == []
    assert len(watch.engine.scored) <= 8 + 200 / 10


async def test_a_scene_in_edited_footage_outlasts_a_cutaway(watch):
    watch.alert("volcano erupts")
    watch.shown = {"volcano erupts": ["volcano"]}
    others = [f"shot{number}" for number in range(10)]
    pictures = [*others, "volcano erupts", "studio", "studio", "volcano erupts", *others, "volcano erupts"]
    assert await watch.starts(pictures) == [20, 48]


async def test_the_absence_of_a_scene_fires_when_it_ends(watch):
    watch.alert("there is no flag", subject="flag", absence=1.0)
    watch.shown = {view("flag"): ["flag"]}
    assert await watch.starts([view("flag")] * 5 + [view()] * 5) == [10]


def test_a_camera_that_is_turned_stays_fixed_and_edited_footage_never_is():
    def is_fixed_after(names):
        camera = CameraView()
        for place, name in enumerate(names):
            camera.add(SampledPicture(2.0 * place, str(place), bags_of_words([name])[0]))
        return camera.is_fixed

    assert is_fixed_after([view()] * 20 + ["street"] * 4)
    assert not is_fixed_after([view()] * 20 + [name for name in ("street", "studio", "pitch") for _ in range(5)])
