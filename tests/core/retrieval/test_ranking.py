import numpy as np
import pytest

from videoevolve.core.retrieval.ranking import Pool, best_first, distinct_moments, fuse, plain_votes, sharp_votes

NO = np.nan


def pool_of(*rows):
    """Each row is `(kind, video, start, end, BM25, text cosine, picture cosine)`."""
    kinds, videos, starts, ends, *scores = map(np.array, zip(*rows, strict=True))
    seen = np.isin(kinds, ("event", "overview"))
    return Pool(videos, starts, ends, kinds == "picture", kinds == "overview", np.stack(scores, axis=1), seen)


def test_a_record_and_a_picture_back_each_other_only_in_the_same_moment():
    pool = pool_of(
        ("event", 0, 0, 10, 2.0, 0.5, NO),
        ("picture", 0, 4, 4, NO, NO, 0.1),
        ("picture", 0, 10, 10, NO, NO, 0.3),
        ("picture", 1, 4, 4, NO, NO, 0.2),
        ("overview", 0, 0, 30, 3.0, 0.5, NO),
    )
    together = 1 / 62 + 1 / 61 + 1 / 63
    assert fuse(pool, plain_votes(pool, "balanced")).scores == pytest.approx(
        [together, together, 1 / 61, 1 / 62, 2 / 61]
    )


def test_a_clear_match_in_speech_is_not_outvoted_by_pictures_that_match_nothing():
    noise = [("picture", 0, 10 * n, 10 * n, NO, NO, 0.1 - n / 1000) for n in range(30)]
    chatter = [("speech", 0, 10 * n, 10 * n + 9, NO, 0.3 - n / 200, NO) for n in range(30)]
    pool = pool_of(("speech", 0, 500, 509, NO, 0.8, NO), *noise, *chatter)

    assert best_first(pool, fuse(pool, plain_votes(pool, "balanced")))[0] != 0
    assert best_first(pool, fuse(pool, sharp_votes(pool, "balanced")))[0] == 0


def test_moments_are_apart_and_an_overview_stands_in_only_for_lack_of_a_record():
    pool = pool_of(
        ("overview", 0, 0, 30, NO, 0.9, NO),
        ("event", 0, 0, 4, NO, 0.8, NO),
        ("event", 0, 6, 8, NO, 0.7, NO),
        ("event", 1, 6, 8, NO, 0.6, NO),
        ("overview", 0, 60, 90, NO, 0.5, NO),
    )
    assert distinct_moments(pool, fuse(pool, sharp_votes(pool, "balanced")), 9, margin=5) == [1, 3, 4]
