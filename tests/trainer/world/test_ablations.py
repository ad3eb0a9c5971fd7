from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from videoevolve.trainer.config import load_config
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.world.__main__ import main
from videoevolve.trainer.world.ablations import ablation_tables, planned_runs, run_all
from videoevolve.trainer.world.config import METHODS, SIZES, with_method, world_config

SMOKE = SIZES["smoke"]


def switches(config):
    return config.schedule, config.feedback.bef, config.feedback.cef, config.feedback.frontier


@pytest.mark.parametrize("method", METHODS)
def test_each_method_sets_what_the_papers_config_of_that_name_does(method, tmp_path):
    shipped = Path(__file__).parents[3] / f"configs/train/{'paper' if method == 'full' else method}.toml"
    assert switches(with_method(world_config(SMOKE, 0, tmp_path, tmp_path), method)) == switches(load_config(shipped))


def test_all_seeds_start_from_the_same_policies_and_have_their_own_videos(tmp_path):
    configs = planned_runs(SMOKE, [4, 5, 6], tmp_path, tmp_path).values()
    assert len({config.out for config in configs}) == 9
    assert len({(config.initial_model("controller"), config.initial_model("retrieval")) for config in configs}) == 1
    assert len({config.data.questions for config in configs}) == 3


async def test_the_methods_start_alike_and_train_on_equal_budgets(tmp_path, world_cache):
    reports = await run_all(SMOKE, planned_runs(SMOKE, [0], tmp_path, world_cache), Tracker())
    roles = ("controller", "retrieval")
    groups = {method: [one.updates[role]["groups"] for role in roles] for (_, method), one in reports.items()}
    assert (groups["no-feedback"], groups["memory-only"], groups["retrieval-only"]) == ([8, 32], [8, 0], [0, 32])
    assert groups["sequential"] == groups["full"] != groups["no-feedback"]
    assert groups["full"][0] / 4 + groups["full"][1] / 16 == pytest.approx(4, abs=0.2)  # two passes in each cycle
    assert len({report.pairs["initial"] for report in reports.values()}) == 1
    table = ablation_tables(reports)
    for (_, method), report in reports.items():
        [row] = [line.split(" | ") for line in table.splitlines() if f"| {method} |" in line]
        assert row[5].startswith(f"{100 * report.pairs['final']:.1f} (")


def test_the_command_refuses_a_method_beside_the_whole_table(tmp_path):
    app = typer.Typer()
    app.command()(main)
    result = CliRunner().invoke(app, ["--out", str(tmp_path), "--ablations", "--method", "sequential"])
    assert result.exit_code == 2 and not list(tmp_path.iterdir())
