"""Turns the scores behind an answer into the chance that it is right, by a logistic function for each method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

from videoevolve.core.answering.candidates import sigmoid
from videoevolve.core.answering.options import AnsweringOptions, Fit
from videoevolve.core.answering.priors import PRIORS, ModelRole
from videoevolve.core.codec import loads
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Check
from videoevolve.core.retrieval.episode_state import EpisodeState

ENOUGH_EXAMPLES = 15
"""A fit on fewer answers than this is used, but its confidence is not called calibrated."""


@dataclass(frozen=True, slots=True)
class Calibration:
    """The fits that hold for the models in use, by method. Any other method has the weights of `PRIORS`."""

    fits: Mapping[str, Fit]

    @classmethod
    async def of(cls, services: Services, state: EpisodeState, options: AnsweringOptions) -> Self:
        embedders = state.overview.version.embedders
        models = await model_names(services, embedders.text, embedders.image)
        return cls.for_models(models, (*shipped_fits(), *options.fits))

    @classmethod
    def for_models(cls, models: Mapping[ModelRole, str], fits: Sequence[Fit]) -> Self:
        known = (fit for fit in fits if fit.method in PRIORS)
        return cls({fit.method: fit for fit in known if fit.models == models_of(fit.method, models)})

    def confidence(self, check: Check) -> float:
        weights = self.fits[check.method].weights if check.method in self.fits else PRIORS[check.method].weights
        odds = weights.get("bias", 0.0) + sum(weights.get(name, 0.0) * score for name, score in check.scores.items())
        return check.trust * sigmoid(odds)

    def is_fitted(self, check: Check) -> bool:
        return check.method in self.fits and self.fits[check.method].examples >= ENOUGH_EXAMPLES


async def model_names(services: Services, text_embedder: str, image_embedder: str) -> dict[ModelRole, str]:
    readers = await services.embedding.describe_readers()
    return {
        "text": text_embedder,
        "image": image_embedder,
        "reranker": readers.reranker,
        "reader": readers.reader,
        "entailment": readers.entailment,
        "detector": readers.detector,
        "retrieval": (await services.policy.describe("retrieval")).model,
    }


def models_of(method: str, models: Mapping[ModelRole, str]) -> tuple[str, ...]:
    """The names of the models that a method's scores come from."""
    return tuple(models[role] for role in PRIORS[method].roles)


@cache
def shipped_fits() -> tuple[Fit, ...]:
    """The fits for the default models, which come with the package."""
    return loads(files(__package__).joinpath("calibration.json").read_bytes(), tuple[Fit, ...])
