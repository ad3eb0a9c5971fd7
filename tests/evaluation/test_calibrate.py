import json
import random

import pytest

from videoevolve.core.answering.calibration import Calibration
from videoevolve.core.codec import dumps
from videoevolve.core.retrieval.answers import Check
from videoevolve.evaluation.calibrate import main
from videoevolve.evaluation.run import Prediction
from videoevolve.settings import load_settings

MODELS = {"text": "my-text", "image": "my-image"}


def results(folder, min_confidence=0):
    """Answers that are right 30% of the time with a margin of 0, and 90% with a margin of 3."""
    draws, lines = random.Random(0), []
    for number in range(600):
        margin = 3.0 * (number % 2)
        right, check = draws.random() < (0.9 if margin else 0.3), Check("scene", {"margin": margin})
        grade = "right" if right else "wrong"
        lines.append(
            dumps(Prediction(str(number), "memory", 0, "A", ("A",), right, False, None, grade, "", 0.5, check, True))
        )
    (folder / "predictions.jsonl").write_bytes(b"\n".join(lines))
    answering = {"models": MODELS, "options": {"min_confidence": min_confidence}}
    (folder / "settings.json").write_text(json.dumps({"answering": answering}))
    return [str(folder), "--out", str(folder / "fits.json")]


def test_a_users_fit_gives_the_rates_that_their_answers_had(tmp_path, capsys):
    main(results(tmp_path))
    fits = load_settings(answering={"calibration": tmp_path / "fits.json"}).answering.options.fits
    calibration = Calibration.for_models(MODELS, fits)
    found = [calibration.confidence(Check("scene", {"margin": margin})) for margin in (0.0, 3.0)]
    assert found == pytest.approx([0.3, 0.9], abs=0.05)
    assert "50.0% abstained" in capsys.readouterr().out


def test_results_with_withheld_answers_are_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(results(tmp_path, min_confidence=0.5))
    assert "MIN_CONFIDENCE=0" in capsys.readouterr().err
