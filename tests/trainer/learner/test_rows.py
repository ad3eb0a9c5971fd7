from dataclasses import replace

from tests.trainer.groups import scored
from videoevolve.core.generation import Tokens
from videoevolve.core.ports.rollouts import Turn
from videoevolve.trainer.learner.rows import Row, micro_batches, trajectory_rows


def turn(prompt, output, images=()):
    return Turn("", Tokens(prompt, output, (0.0,) * len(output), "", 0.7), "", images)


def test_turns_merge_on_an_exact_prefix_and_share_one_mean():
    turns = (turn((1, 2), (3,)), turn((1, 2, 3, 4), (5, 6)), turn((1, 9), (7,)))
    merged, apart = trajectory_rows(replace(scored(), turns=turns), advantage=2.0, trajectories=5)
    assert (merged.ids, [target.start for target in merged.targets]) == ((1, 2, 3, 4, 5, 6), [2, 4])
    assert (apart.ids, apart.advantage, apart.weight, merged.weight) == ((1, 9, 7), 2.0, 1 / 20, 1 / 20)


def test_equal_ids_with_another_picture_do_not_merge():
    turns = (turn((1,), (2,), (0,)), turn((1, 2), (3,), (1,)))
    rows = trajectory_rows(replace(scored(), turns=turns, images=(b"a", b"b")), 1.0, 1)
    assert [row.images for row in rows] == [(b"a",), (b"b",)]


def test_workers_get_every_row_once_in_equally_many_batches():
    rows = [Row((0,) * length, (), ()) for length in (30, 5, 4, 3)] + [Row((0, 0), (b"picture",), ())]
    shares = micro_batches(rows, tokens=10, workers=3)
    weighted = [[[len(row.ids) for row in batch if row.weight] for batch in share] for share in shares]
    assert weighted == [[[30], [2]], [[5, 4], []], [[3], []]]
