from pathlib import Path

from videoevolve.settings import load_settings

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
