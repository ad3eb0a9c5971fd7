from pathlib import Path

import pytest

from videoevolve.core.errors import InputError
from videoevolve.trainer.config import load_config
from videoevolve.trainer.cycle import rounds

FOLDER = Path(__file__).parents[2] / "configs/train"
NO_FEEDBACK = {"feedback.bef": False, "feedback.cef": False}
ABLATIONS = {
    "no-evolution": {"cycles": 0},
    "memory-only": {"schedule": "memory_only", **NO_FEEDBACK},
    "retrieval-only": {"schedule": "retrieval_only", **NO_FEEDBACK},
    "sequential": {"schedule": "sequential", "feedback.bef": False, "feedback.shares": Path("runs/paper")},
    "no-feedback": NO_FEEDBACK,
    "no-cef": {"feedback.cef": False},
    "no-bef": {"feedback.bef": False},
    "no-frontier": {"feedback.frontier": False},
    "no-regression-penalty": {"objective.regression_penalty": 0},
    "quality-only": {"objective.beta": 0},
    "quality-minus-cost": {"objective.variant": "quality_minus_cost"},
    "accuracy-only": {"objective.variant": "accuracy_only"},
    "no-coldstart": {"coldstart.stages": ()},
    "no-stage-1": {"coldstart.skip": ("longvt",)},
    "no-stage-2": {"coldstart.skip": ("llava",)},
}


def shipped(name):
    return load_config(FOLDER / f"{name}.toml")


def flat(config):
    return {
        f"{name}.{key}".rstrip("."): value
        for name, section in config.model_dump().items()
        for key, value in (section.items() if isinstance(section, dict) else [("", section)])
    }


@pytest.mark.parametrize("name", [path.stem for path in sorted(FOLDER.glob("*.toml")) if path.stem != "paper"])
def test_each_ablation_differs_from_the_paper_in_just_its_own_settings(name):
    paper = flat(shipped("paper"))
    changed = {key: value for key, value in flat(shipped(name)).items() if value != paper[key]}
    assert changed == {"out": Path("runs", name), **ABLATIONS[name]}


def test_the_papers_values():
    config = shipped("paper")
    assert (config.controller.learning_rate, config.controller.group_size) == (2e-6, 8)
    assert (config.retrieval.learning_rate, config.retrieval.group_size) == (1e-6, 4)
    assert [(stage.batch_size, stage.context) for stage in config.coldstart.stages] == [(24, 65_536), (32, 32_768)]
    assert config.objective.model_dump() == {
        "variant": "quality_first",
        "regression_penalty": 1,
        "invalid_penalty": 0.2,
        "beta": 0.05,
        "clip": 0.2,
        "kl_coefficient": 0.02,
        "temperature": 0.7,
        "scorer_temperature": 0.7,
    }
    assert config.feedback.model_dump() == {
        "bef": True,
        "cef": True,
        "frontier": True,
        "seeds": (17, 29, 43, 71),
        "initial_share": 0.5,
        "min_share": 0.25,
        "max_share": 0.75,
        "share_step": 0.15,
        "shares": (),
        "alpha": 0.5,
        "rho": 0.3,
        "support": 10,
        "weight_fall": 0.5,
        "weight_rise": 2,
        "mixture": (0.6, 0.2, 0.2),
        "video_cap": 2,
    }
    assert config.initial_model("controller") == "Qwen/Qwen3.5-4B"


def test_the_papers_cold_start_ends_by_showing_deltas_and_memory_only_prompts():
    last = shipped("paper").coldstart.stages[-1]
    assert (last.strategies, last.memory_only) == (("none", "uniform"), True)


def test_cold_start_ablations_begin_from_their_own_checkpoints():
    starts = [
        shipped(name).initial_model("retrieval") for name in ("paper", "no-stage-1", "no-stage-2", "no-coldstart")
    ]
    assert [Path(start).name for start in starts] == ["longvt+llava", "llava", "longvt", "Qwen3-VL-8B-Instruct"]


def test_schedules():
    assert rounds(shipped("paper")) == [("controller", "retrieval")] * 4
    assert rounds(shipped("sequential")) == [("controller",)] * 4 + [("retrieval",)] * 4
    assert rounds(shipped("retrieval-only")) == [("retrieval",)] * 4


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    (tmp_path / "paper.toml").write_text((FOLDER / "paper.toml").read_text(), "utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "paper.toml") == shipped("paper")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[objective]\nbetta = 1", r"mine.toml.*3.*objective.betta"),
        ("[controller]\ngroup_size = 1", "controller.group_size"),
        ('[coldstart]\nskip = ["third"]', "'third', which is not a stage"),
        ("[feedback]\nmin_share = 0.9", "min_share"),
        ("[feedback]\nshares = [0.3]", "bef = false"),
    ],
)
def test_an_error_names_the_file_and_the_field(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(f"extends = '{FOLDER / 'paper.toml'}'\n{text}")
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "mine.toml")


def test_a_config_that_extends_itself(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "mine.toml"')
    with pytest.raises(InputError, match="extends itself"):
        load_config(tmp_path / "mine.toml")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "base.toml").write_text('data = { questions = "~/q.jsonl", videos = "~/videos" }')
    (tmp_path / "run.toml").write_text('extends = "~/base.toml"\nout = "~/run"\ncoldstart.out = "~/cold"')
    config = load_config(tmp_path / "run.toml")
    paths = (config.data.questions, config.data.videos, config.out, config.coldstart_folder)
    assert paths == tuple(tmp_path / name for name in ("q.jsonl", "videos", "run", "cold"))
