import math
import subprocess
import sys

import numpy as np
import pytest

from videoevolve.core.terms import terms
from videoevolve.services.tools.keywords import Postings, bm25

NONE = np.zeros(0, np.intp)
TEXTS = [
    "Die Brücke über die Straße ist gesperrt.",
    "Мы говорили о чёрных кошках вчера.",
    "ذَهَبَ الطالبُ إلى المدرسة صباحاً",
    "東京タワーで猫を見ました。",
    "Two chefs were slicing onions at the café.",
    "서울에서 만나요",
    "ＧＡＴＥ　Ｂ１２",
    "To be or not to be",
]


@pytest.mark.parametrize(
    ("query", "row"),
    [
        ("BRÜCKE", 0),
        ("brucke strasse", 0),
        ("кошка", 1),
        ("черный", 1),
        ("طالب", 2),
        ("مدرسة", 2),
        ("タワー", 3),
        ("猫", 3),
        ("what is the chef slicing?", 4),
        ("cafe", 4),
        ("서울", 5),
        ("b12", 6),
        ("to be", 7),
    ],
)
def test_a_word_is_found_in_its_other_forms(query, row):
    [scores] = bm25(query, [(Postings.of(TEXTS), NONE)])
    assert np.flatnonzero(scores).tolist() == [row]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Haus", "Die Häuser sind alt."),
        ("Kind", "Er spielt mit den Kindern."),
        ("Zeitungen", "Das stand in der Zeitung."),
        ("Mueller", "Das ist Frau Müller."),
        ("Wasserstoff", "Wasser\u00adstoff"),
        ("замок", "за\u0301мок"),
        ("كتاب", "والكتاب"),
        ("قطة", "القطة"),
        ("الفندق", "فندق"),
        ("وزير", "الْوَزِير"),
        ("2024", "٢٠٢٤"),
    ],
)
def test_endings_articles_and_marks_do_not_hide_a_word(query, text):
    [scores] = bm25(query, [(Postings.of([text, "Das ist etwas anderes."]), NONE)])
    assert np.flatnonzero(scores).tolist() == [0]


def test_german_endings_are_not_cut_from_english():
    [scores] = bm25("corner", [(Postings.of(["A field of corn."]), NONE)])
    assert not scores.any()


def test_scores_are_bm25():
    [scores] = bm25("dog", [(Postings.of(["dog dog cat", "cat", "", "bird bird"]), NONE)])
    rarity, length = math.log(1 + 2.5 / 1.5), 3 / 2
    assert scores.tolist() == pytest.approx([rarity * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * length)), 0, 0, 0])


def test_layers_score_as_the_one_index_that_they_stand_for():
    layers = [
        (Postings.of(["old dog", "dog and cat", "bird"]), np.array([0])),
        (Postings.of(["new dog, same dog"]), NONE),
    ]
    [whole] = bm25("dog cat", [(Postings.of(["", "dog and cat", "bird", "new dog, same dog"]), NONE)])
    assert np.concatenate(bm25("dog cat", layers)).tolist() == pytest.approx(whole.tolist())


@pytest.mark.parametrize("query", ["?!", "\0", "́", "dog"])
def test_nothing_matches_nothing(query):
    assert [scores.tolist() for scores in bm25(query, [(Postings.of([]), NONE), (Postings.of([""]), NONE)])] == [
        [],
        [0],
    ]


def test_terms_are_the_same_in_another_process():
    script = f"from videoevolve.core.terms import terms; print(terms({' '.join(TEXTS)!a}))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str(terms(" ".join(TEXTS)))
