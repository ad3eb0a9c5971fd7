from pathlib import Path
from random import Random

import pytest

from videoevolve.core.errors import InputError
from videoevolve.trainer.budgets import even_passes, fixed_shares
from videoevolve.trainer.config import Feedback, load_config
from videoevolve.trainer.feedback.bottleneck import group_count
from videoevolve.trainer.state import Cycle, RunState, write_json


def sequential(shares):
    config = load_config(Path(__file__).parents[2] / "configs/train/sequential.toml")
    return config.model_copy(update={"feedback": Feedback(bef=False, shares=shares)})


def write_run(folder, shares, schedule="alternating"):
    cycles = [Cycle(number, 0, 0, share, {}, {}, {}, {}, {}) for number, share in enumerate(shares)]
    write_json(folder / "state.json", RunState("run", {"schedule": schedule}, shares[-1], {}, cycles=cycles))
    return str(folder)


def test_a_full_pass_has_every_instance_once():
    names = [str(number) for number in range(50)]
    drawn = even_passes(names, 65, Random(0))
    assert (sorted(drawn[:50], key=int), len(set(drawn[50:]))) == (names, 15)
    assert drawn[:50] != names


def test_table_4s_shares_give_the_papers_budgets(tmp_path):
    shares = fixed_shares(sequential(write_run(tmp_path, [0.5, 0.35, 0.45, 0.6, 0.45])))
    assert shares == fixed_shares(sequential([0.35, 0.45, 0.6]))
    assert sum(group_count(share, "controller", 514) for share in shares) == 1954
    assert sum(group_count(share, "retrieval", 2056) for share in shares) == 8636


def test_a_run_that_cannot_be_matched_is_refused(tmp_path):
    with pytest.raises(InputError, match="train that one first"):
        fixed_shares(sequential(str(tmp_path)))
    with pytest.raises(InputError, match=r"4 cycles need 3.*reached 1"):
        fixed_shares(sequential(write_run(tmp_path, [0.5, 0.35])))
    with pytest.raises(InputError, match="alternating"):
        fixed_shares(sequential(write_run(tmp_path, [0.5] * 5, "sequential")))
