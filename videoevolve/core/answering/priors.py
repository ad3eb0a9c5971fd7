"""Each method of answering: the models that it rests on, and the weights that its scores have before any fit.

These weights were set by judgement. A fit starts from them, and leaves them as far as its examples warrant.
"""

from dataclasses import dataclass
from typing import Literal

ModelRole = Literal["text", "image", "reranker", "reader", "entailment", "detector", "retrieval"]


@dataclass(frozen=True, slots=True)
class Prior:
    """The roles of the models that a method uses, and the weight of each of its scores."""

    roles: tuple[ModelRole, ...]
    weights: dict[str, float]


RANKED: tuple[ModelRole, ...] = ("text", "reranker")
QUOTED = {"relevance": 0.15, "sentence": 0.05, "lead": 0.15, "coverage": 1.5, "unknown": -2.5, "other_speaker": -4.0}
"""The scores that every quotation has. `text_qa.text_scores` makes them."""
ASKED = QUOTED | {"conversation": 0.0, "timed": 1.0}
OPTION = {"bias": 0.0, "reader": 0.6, "relevance": 0.0, "held": 0.3, "baseless": -3.0, "screen_only": -5.0}
SCENE = {"bias": 0.3, "margin": 0.8, "strength": 0.2}
SEEN = {
    "bias": 0.0,
    "detector": 0.5,
    "vision": 0.5,
    "present": 0.0,
    "disputed": -1.0,
    "unexamined": -1.0,
    "not_visible": -3.0,
}

PRIORS = {
    # What is said and written.
    "short_answer": Prior((*RANKED, "reader"), ASKED | {"bias": -1.0, "answerable": 0.3, "reader": 0.2, "held": 0.5}),
    "passage": Prior((*RANKED, "reader"), ASKED | {"bias": -0.5, "answerable": 0.2}),
    "follow_up": Prior(
        (*RANKED, "reader"),
        {
            "bias": -1.5,
            "answerable": 0.3,
            "reader": 0.3,
            "held": 0.5,
            "relevance": 0.1,
            "coverage": 0.5,
            "unknown": -1.5,
        }
        | {"linked": 2.0, "distance": -1.0},
    ),
    "screen_text": Prior(
        RANKED, {"bias": -1.0, "relevance": 0.15, "lead": 0.1, "coverage": 3.0, "pointed_at": 3.0, "written": 1.0}
    ),
    "unread_passage": Prior(RANKED, ASKED | {"bias": 0.0, "relevance": 0.4}),
    "yes_or_no": Prior(
        (*RANKED, "reader", "entailment"), ASKED | {"bias": -2.0, "reader": 0.5, "entailment": 0.2, "says_yes": 0.5}
    ),
    "unread_yes_or_no": Prior((*RANKED, "entailment"), ASKED | {"bias": -2.0, "entailment": 0.5, "says_yes": 0.0}),
    "speaker": Prior(RANKED, QUOTED | {"bias": 0.0}),
    "topic_time": Prior(RANKED, QUOTED | {"bias": 0.0}),
    "option": Prior((*RANKED, "reader"), OPTION),
    "unread_option": Prior((*RANKED, "entailment"), OPTION | {"bias": -0.5, "held": 1.0}),
    "exact_words": Prior(
        (),
        {
            "bias": 2.0,
            "found": 1.0,
            "unexamined": -6.0,
            "topic": -2.0,
            "no_words": -2.5,
            "in_other_words": -0.7,
            "denied": -1.5,
        },
    ),
    "quotation": Prior((), {"bias": 2.5}),
    "echo": Prior((), {"bias": 1.0}),
    "summary": Prior((), {"bias": 1.5, "described": -1.0}),
    # One picture.
    "description": Prior(("image", "retrieval"), {"bias": 0.0, "likeness": 0.3, "doubt": -0.5}),
    "picture_answer": Prior(
        ("image", "retrieval"), {"bias": 1.7, "surprise": -1.0, "unconfirmed": -1.5, "doubt": -0.4, "not_visible": -4.0}
    ),
    "picture_option": Prior(("image", "retrieval"), {"bias": 0.0, "margin": 0.6, "doubt": -0.3, "not_visible": -4.0}),
    "object_then": Prior(("detector", "retrieval"), SEEN),
    "object_ever": Prior(("image", "detector", "retrieval"), SEEN),
    "seen_then": Prior(("detector", "retrieval"), SEEN | {"bias": -0.3, "vision": 0.7}),
    "seen_ever": Prior(("image", "detector", "retrieval"), SEEN | {"bias": -0.5, "likeness": 0.5}),
    "object_count": Prior(
        ("detector", "retrieval"),
        {"bias": 1.7, "detector": 1.0, "vision": 0.6, "doubt": -0.5, "crowd": -0.3, "one_of_many": -1.0},
    ),
    "seen_count": Prior(
        ("retrieval",), {"bias": 1.0, "vision": 1.5, "doubt": -0.5, "crowd": -0.5, "one_of_many": -1.0}
    ),
    # Many pictures.
    "presence_times": Prior(("detector",), {"bias": 2.0, "unsure": -5.0}),
    "track_count": Prior(("detector",), {"bias": 2.2, "unsure": -4.0, "fleeting": -4.0}),
    "scene_time": Prior(
        ("text", "image"),
        {"bias": 0.0, "strength": 0.6, "doubtful": -0.3, "cut": -1.0, "only_named": -3.0, "told": -2.0},
    ),
    "scene_count": Prior(
        ("text", "image"), {"bias": -1.0, "strength": 0.5, "doubtful": -0.7, "cut": -4.0, "only_named": -3.0}
    ),
    "scene": Prior(("text", "image"), SCENE),
    "scene_at_time": Prior(("text", "image"), SCENE),
    "absent_scene": Prior(("text", "image"), SCENE | {"strength": 0.0}),
    "scene_order": Prior(("text", "image"), SCENE),
    "adjacent_scene": Prior(("text", "image"), SCENE),
    # An answer that a generative model wrote.
    "cited_words": Prior(
        ("retrieval", "reranker", "reader", "entailment"),
        {"bias": -1.2, "entailed": 1.5, "contradicted": -1.5, "held": 3.0, "relevance": 0.15, "unanswered": -0.8},
    ),
    "cited_pictures": Prior(("retrieval",), {"bias": 0.5, "vision": 0.25}),
    "cited_range": Prior(("retrieval",), {"bias": 0.3}),
    "uncited": Prior(("retrieval",), {"bias": -1.0}),
}
