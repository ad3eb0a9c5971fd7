from dataclasses import dataclass, field, make_dataclass, replace

from videoevolve.core.codec import content_id
from videoevolve.core.media import Cue, Transcript, Word


def test_an_id_survives_a_new_field_and_a_new_order_of_fields():
    @dataclass
    class LaterCue:
        text: str
        end: float
        start: float
        mood: str = "calm"
        tags: list = field(default_factory=list)

    earlier = Transcript((Cue(1.0, 2.0, "Hello"),), "speech")
    assert content_id(earlier) == content_id(replace(earlier, cues=(LaterCue("Hello", 2.0, 1.0),)))
    assert content_id(earlier) != content_id(replace(earlier, cues=(LaterCue("Hello", 2.0, 1.0, "cross"),)))


def test_an_id_changes_with_every_field():
    cue = Cue(1.0, 2.0, "Hello")
    changes = [{}, {"start": 0.0}, {"text": ""}, {"speaker": "speech"}, {"source": "speech"}]
    changes.append({"words": (Word(1.0, 2.0, "Hello"),)})
    assert len({content_id(replace(cue, **change)) for change in changes}) == len(changes)


def test_an_empty_value_counts_where_it_is_not_the_default():
    options = make_dataclass("Options", [("limit", int | None, 3)])
    assert len({content_id(options(limit)) for limit in (3, 0, None)}) == 3


def test_ids_of_plain_values_are_those_of_format_1():
    """Stored vectors, keyframes and their collections are named by them."""
    assert content_id("video", 1.5, 640, b"path", None, ("a",)) == "841e032a93a0b503b7e4b5b014fe0b37"
