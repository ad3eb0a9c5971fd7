"""Fitting confidence to the graded answers of `videoevolve eval`.

python -m videoevolve.evaluation.calibrate RESULTS... --out calibration.json
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from videoevolve.core.answering.calibration import Calibration, models_of
from videoevolve.core.answering.options import AnsweringOptions, Fit
from videoevolve.core.answering.priors import PRIORS, ModelRole
from videoevolve.core.codec import dumps, loads
from videoevolve.core.errors import InputError
from videoevolve.evaluation.conditions import Conditions
from videoevolve.evaluation.journal import PREDICTIONS, SETTINGS
from videoevolve.evaluation.run import Prediction

FOLDS = 5
PRIOR_STRENGTH = 2.0
"""The cost, in units of log-likelihood, of moving an answer's log-odds by 1 from what the prior gives, squared."""
CONFIDENT = 0.8


@dataclass(frozen=True, slots=True)
class Results:
    """One run's predictions, and the models that gave them."""

    name: str
    models: dict[ModelRole, str]
    predictions: Sequence[Prediction]


def read_results(folder: Path) -> Results:
    try:
        answering = loads((folder / SETTINGS).read_bytes(), Conditions)["answering"]
        rows = [loads(line, Prediction) for line in (folder / PREDICTIONS).read_bytes().splitlines()]
        models, threshold = answering["models"], answering["options"]["min_confidence"]
    except (OSError, KeyError, msgspec.DecodeError):
        raise InputError(f"{folder} does not hold the results of a finished `videoevolve eval`") from None
    if threshold:
        raise InputError(f"{folder} has withheld answers; run `eval` with VIDEOEVOLVE_ANSWERING__MIN_CONFIDENCE=0")
    return Results(folder.name, models, [row for row in rows if row.system == "memory" and row.error is None])


def fit_all(models: Mapping[ModelRole, str], predictions: Sequence[Prediction]) -> list[Fit]:
    by_method: defaultdict[str, list[Prediction]] = defaultdict(list)
    for row in predictions:
        if row.check:
            by_method[row.check.method].append(row)
    return [
        Fit(method, models_of(method, models), _fit(PRIORS[method].weights, rows), len(rows))
        for method, rows in sorted(by_method.items())
    ]


def _fit(prior: Mapping[str, float], rows: Sequence[Prediction]) -> dict[str, float]:
    """Logistic regression, drawn towards the prior's weights so that a few examples move them only a little."""
    checks = [row.check for row in rows if row.check]
    scores = np.array([[(check.scores | {"bias": 1.0}).get(name, 0.0) for name in prior] for check in checks])
    trusts = np.array([check.trust for check in checks])
    right = np.array([row.correct for row in rows])
    start = np.array(list(prior.values()))
    sizes = np.maximum(np.sqrt((scores**2).mean(axis=0)), 0.5)

    def loss(weights: np.ndarray) -> float:
        chances = np.clip(trusts * expit(scores @ weights), 1e-6, 1 - 1e-6)
        surprise = -np.log(np.where(right, chances, 1 - chances)).sum()
        return float(surprise + PRIOR_STRENGTH / 2 * (((weights - start) * sizes) ** 2).sum())

    return {name: round(float(weight), 3) for name, weight in zip(prior, minimize(loss, start).x, strict=True)}


def cross_validated(models: Mapping[ModelRole, str], predictions: Sequence[Prediction]) -> list[float]:
    """Each answer's confidence under a fit that saw no answer of its fold. Folds take every fifth question."""
    confidences = [0.0] * len(predictions)
    for fold in range(FOLDS):
        others = [row for at, row in enumerate(predictions) if at % FOLDS != fold]
        calibration = Calibration.for_models(models, fit_all(models, others))
        for at in range(fold, len(predictions), FOLDS):
            if check := predictions[at].check:
                confidences[at] = calibration.confidence(check)
    return confidences


def report(name: str, rows: Sequence[Prediction], confidences: Sequence[float], threshold: float) -> str:
    grades: Counter[str] = Counter()
    for row, confidence in zip(rows, confidences, strict=True):
        if row.abstained or confidence < threshold:
            grades["abstained" if row.answerable else "right"] += 1
        else:
            grades[row.grade] += 1
    sure = [row.correct for row, confidence in zip(rows, confidences, strict=True) if confidence >= CONFIDENT]
    shares = ", ".join(f"{grades[grade] / len(rows):.1%} {grade}" for grade in ("right", "wrong", "abstained"))
    confident = f"{len(sure) / len(rows):.1%} reach {CONFIDENT}, and {sum(sure)} of those {len(sure)} are right"
    return f"{name}: {len(rows)} questions; {shares}; {confident}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Fit confidence to graded answers, and print cross-validated figures.")
    parser.add_argument("results", nargs="+", type=Path, help="folders that `videoevolve eval --out` wrote")
    parser.add_argument("--out", type=Path, required=True, help="the file for the setting `answering.calibration`")
    parser.add_argument("--min-confidence", type=float, default=AnsweringOptions().min_confidence)
    given = parser.parse_args(arguments)
    try:
        runs = [read_results(folder) for folder in given.results]
    except InputError as error:
        parser.error(str(error))
    if any(run.models != runs[0].models for run in runs):
        parser.error("these results come from different models; fit each set of models by itself")
    rows = [row for run in runs for row in run.predictions]
    confidences = iter(cross_validated(runs[0].models, rows))
    for run in filter(lambda run: run.predictions, runs):
        print(report(run.name, run.predictions, [next(confidences) for _ in run.predictions], given.min_confidence))
    given.out.write_bytes(msgspec.json.format(dumps(fit_all(runs[0].models, rows))) + b"\n")
    print(f"wrote {given.out}", file=sys.stderr)


if __name__ == "__main__":
    main()
