import pytest

from videoevolve.services.writer.phrases import named_things, tidy_caption


@pytest.mark.parametrize(
    ("text", "cut_off", "tidy"),
    [
        ("In this image we can see a dog. It barks", True, "A dog."),
        ("A dog runs on a beach, chasing a", True, "A dog runs on a beach."),
        ('A sign that says "Stop."', False, 'A sign that says "Stop."'),
        ("A dog that is", True, ""),
        ("A shadow on a floor, possibly from a lamp.", False, "A shadow on a floor."),
        ("A large, ornate, ornate, ornate, ornate", True, ""),
        ("", False, ""),
    ],
)
def test_tidy_caption(text, cut_off, tidy):
    assert tidy_caption(text, cut_off) == tidy


@pytest.mark.parametrize(
    ("caption", "things"),
    [
        ("A man in a blue shirt stands by a tall building in the background.", "man, blue shirt, tall building"),
        ("Two cars drive past a woman holding an umbrella.", "cars, woman, umbrella"),
        ("A large, dark tower behind a black and white dog.", "large dark tower, black white dog"),
        ('A sign that says "the end" on a wall.', "sign, wall"),
    ],
)
def test_named_things(caption, things):
    assert ", ".join(" ".join([*attributes, name]) for name, attributes in named_things(caption)) == things
