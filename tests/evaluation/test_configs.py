from pathlib import Path

from videoevolve.settings import load_settings
from videoevolve.trainer.config import load_config

ROOT = Path(__file__).parents[2]
TRAINED = "retrieval-3"
ROWS = {
    "training-free": ("Qwen/Qwen3.8-27B", "none", False),
    "untrained": ("Qwen/Qwen3-VL-8B-Instruct", "none", False),
    "trained": (TRAINED, "learned", False),
    "no-revisiting": (TRAINED, "learned", True),
    "augment-uniform": (TRAINED, "uniform", False),
    "augment-random": (TRAINED, "random", False),
    "base-only": (TRAINED, "none", False),
}


def test_every_config_is_a_documented_row_of_the_paper(tmp_path):
    found = {}
    for path in (ROOT / "configs/eval").glob("*.toml"):
        settings = load_settings(path, home=tmp_path)
        found[path.stem] = (settings.models.retrieval.name, settings.augment.strategy, settings.evaluation.memory_only)
        assert settings.evaluation.seeds == (17, 29, 43, 71) and settings.retrieval.policy == "agent"
        assert settings.models.writer.name == "Qwen/Qwen3.8-27B" and not settings.writer.searchable_transcript
        assert f"configs/eval/{path.name}" in (ROOT / "docs/evaluation.md").read_text()
    assert found == ROWS


def test_every_training_ablation_is_evaluated_on_the_checkpoints_that_the_paper_names(tmp_path):
    """The third round's, but the first of a policy that is not trained, and the last of the sequential run (A.9)."""
    cycles = {"alternating": (3, 3), "memory_only": (3, 0), "retrieval_only": (0, 3), "sequential": (4, 4)}
    ablations = [path for path in (ROOT / "configs/train").glob("*.toml") if path.read_text().startswith("# Table")]
    assert {path.name for path in ablations} == {path.name for path in (ROOT / "configs/eval/ablations").iterdir()}
    for path in ablations:
        run, settings = load_config(path), load_settings(ROOT / "configs/eval/ablations" / path.name, home=tmp_path)
        for role, cycle in zip(("controller", "retrieval"), cycles[run.schedule], strict=True):
            assert getattr(settings.models, role).name == f"{run.out}/checkpoints/{role}-{min(cycle, run.cycles)}"
        assert settings.augment.strategy == "learned" and not settings.evaluation.memory_only
