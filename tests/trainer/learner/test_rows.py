from dataclasses import replace

from tests.trainer.groups import scored
from videoevolve.core.generation import Tokens
from videoevolve.core.ports.rollouts import Turn
from videoevolve.trainer.learner.rows import TrainingRow, micro_batches, trajectory_rows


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
    rows = [TrainingRow((0,) * length, (), ()) for length in (30, 5, 4, 3)] + [TrainingRow((0, 0), (b"picture",), ())]
    shares = micro_batches(rows, tokens=10, workers=3)
    weighted = [[[len(row.ids) for row in batch if row.weight] for batch in share] for share in shares]
    assert weighted == [[[30], [2]], [[5, 4], []], [[3], []]]


def test_a_lone_worker_shares_only_prefixes_that_save_enough():
    def group(token, prefix, count):
        return [TrainingRow((token,) * prefix + (row, 0), (), (), prefix_length=prefix) for row in range(count)]

    rows = group(1, 8, 4) + group(2, 8, 2) + group(3, 1, 4) + group(4, 5, 3)
    [batches] = micro_batches(rows, tokens=20)
    assert [[row.ids[0] for row in batch] for batch in batches if batch[0].shared] == [[1, 1], [1, 1], [4, 4], [4]]
    assert sorted(row.ids for batch in batches for row in batch) == sorted(row.ids for row in rows)
    assert not any(row.shared for share in micro_batches(rows, 20, workers=2) for batch in share for row in batch)


def test_a_prefix_stops_short_of_the_first_output_and_holds_no_picture():
    turns = (turn((1, 2, 3), (4,)), turn((1, 2, 3, 4, 5), (6,), (0,)), turn((1, 9), (7,), (0,)))
    rows = trajectory_rows(replace(scored(), turns=turns, images=(b"a",)), 1.0, 1)
    assert [row.prefix_ids for row in rows] == [(1, 2), ()]
