import pytest

from videoevolve.core.limits import MAX_DURATION
from videoevolve.core.media import Gap
from videoevolve.core.memory.records import Root, Super
from videoevolve.core.memory.versions import Embedders, Version
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.evidence import Overview
from videoevolve.core.retrieval.prompts import opening
from videoevolve.core.tokens import estimate_tokens


def overview_of(count, gaps=()):
    length = MAX_DURATION / count
    supers = [Super(f"s{n}", n * length, (n + 1) * length, "A label", "Words. " * 100, (), ()) for n in range(count)]
    version = Version("v", "video", "base", "key", None, Embedders("text"))
    return Overview(version, Root(MAX_DURATION, count, 5760, "", ()), tuple(supers), ("macro",), gaps)


@pytest.mark.parametrize("count", [1, 40, 5760])
@pytest.mark.parametrize("room", [100, 6000])
def test_the_outline_of_48_hours_fits_and_reaches_from_end_to_end(count, room):
    text = opening(overview_of(count), Question("Why?"), room)
    assert estimate_tokens(text) <= room + 80
    assert "\ns0 " in text and f"s{count - 1} " in text and "-172800s" in text


def test_gaps_are_named():
    assert "no record of 30-60s" in opening(overview_of(1, (Gap(30, 60, "damaged"),)), Question("Why?"), 100)
