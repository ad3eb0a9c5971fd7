"""How much a picture is like an alert's scene, from the vectors that the memory already has."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import numpy as np

from videoevolve.core.alerts.footage import SampledPicture
from videoevolve.core.answering.matching import picture_strength
from videoevolve.core.media import Vectors
from videoevolve.core.ports import Embedding

WORDINGS = ("{}", "a photo of {}.", "a still from a video in which {}.")
"""The mean of a phrase's vectors in these wordings tells scenes apart better than the phrase's own."""
RIVAL_WEIGHT, RIVAL_SOFTNESS = 0.7, 0.01
"""A picture's lead is its cosine with the scene, less this share of a soft maximum over the ordinary scenes."""
VIEW_PICTURES = 30
"""About how many of the latest distinct pictures say whether the camera keeps to one view."""
ONE_VIEW = 0.75
"""The mean cosine among those pictures from which it does. Edited footage has 0.5 to 0.7."""
LEAST_SAMPLES = 3
"""Fewer samples than this do not show that it does."""
SETTLED_SAMPLES, OTHER_VIEW = 12, 0.7
"""A camera that has kept to one view for this many samples has been turned if a picture has a lower cosine with that
view. It is then judged afresh, so that the two views together are not taken for edited footage."""


@dataclass(frozen=True, slots=True)
class SceneLikeness:
    strength: float
    """On the scale on which answers match scenes: 0 is borderline, and 2 is a clear match."""
    lead: float
    """How much better the scene fits the picture than any ordinary scene does, as a difference of cosines."""


@dataclass(slots=True)
class CameraView:
    """The running mean of the pictures' vectors. The more alike they are, the longer it is."""

    mean: list[float] = field(default_factory=list)
    pictures: int = 0
    samples: int = 0
    """How many samples there have been, repeats included, up to `SETTLED_SAMPLES`."""
    keyframe_id: str = ""

    @property
    def is_fixed(self) -> bool:
        """Without vectors there is no telling, and the view counts as fixed."""
        if not self.mean:
            return True
        # The mean's squared length also counts each picture's cosine with itself, which is taken out here.
        count, squared = self.pictures, float(np.dot(self.mean, self.mean))
        return self.samples >= LEAST_SAMPLES and (count == 1 or (count * squared - 1) / (count - 1) >= ONE_VIEW)

    def add(self, picture: SampledPicture) -> None:
        self.samples = min(self.samples + 1, SETTLED_SAMPLES)
        if picture.vector is None or picture.keyframe_id == self.keyframe_id:
            return
        if len(self.mean) != len(picture.vector) or self._has_turned(picture.vector):
            self.mean, self.pictures, self.samples = [0.0] * len(picture.vector), 0, min(self.samples, LEAST_SAMPLES)
        self.keyframe_id, self.pictures = picture.keyframe_id, min(self.pictures + 1, VIEW_PICTURES)
        mean = np.array(self.mean)
        self.mean = np.round(mean + (picture.vector - mean) / self.pictures, 5).tolist()

    def _has_turned(self, vector: Vectors) -> bool:
        return self.samples == SETTLED_SAMPLES and self.is_fixed and float(np.dot(self.mean, vector)) < OTHER_VIEW


@dataclass(frozen=True, slots=True, eq=False)
class SceneVectors:
    phrase: str
    wordings: Vectors
    """A row for each of `WORDINGS`."""
    rivals: Vectors
    """A row for each ordinary scene."""

    def likeness(self, vector: Vectors) -> SceneLikeness:
        mean = self.wordings.mean(axis=0)
        rival = RIVAL_SOFTNESS * np.logaddexp.reduce(self.rivals @ vector / RIVAL_SOFTNESS)
        lead = mean @ vector / np.linalg.norm(mean) - RIVAL_WEIGHT * rival
        return SceneLikeness(picture_strength(self.phrase, float(self.wordings[0] @ vector)), float(lead))


async def embed_wordings(models: Embedding, image_embedder: str, phrase: str) -> Vectors:
    return await models.embed_captions(image_embedder, tuple(each.format(phrase) for each in WORDINGS))


@cache
def ordinary_scenes() -> tuple[str, ...]:
    """Model-written descriptions of what videos commonly show."""
    return tuple(files(__package__).joinpath("ordinary_scenes.txt").read_text(encoding="utf-8").splitlines())
