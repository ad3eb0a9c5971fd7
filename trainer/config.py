"""A training run's TOML file. The defaults are the paper's (A.3 to A.6)."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from videoevolve.core.errors import InputError
from videoevolve.core.generation import Role
from videoevolve.core.memory.delta import Strategy
from videoevolve.settings import ModelSettings, Section, Settings, explain, load_settings, merge, read_toml
from videoevolve.trainer.objective.advantages import Variant

Share = Annotated[float, Field(ge=0, le=1)]
Temperature = Annotated[float, Field(ge=0, le=2)]
UserPath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)))]
"""A path in which a leading `~` is the home folder, as it is in a shell."""


class QuestionSource(Section):
    """A question file in any format that `eval` reads."""

    questions: UserPath
    benchmark: str | None = None
    videos: UserPath | None = None


class Data(QuestionSource):
    train_videos: PositiveInt = 514
    probe_videos: PositiveInt = 128
    questions_per_video: NonNegativeInt = 4
    """The number of questions that a video must have, or it is dropped. 0 keeps every video."""
    drop_capabilities: tuple[str, ...] = ("Frames & Audio",)
    subtitles: bool = True
    test: QuestionSource | None = None
    """The set that is measured after each cycle. Without it, the report measures on the probe."""
    controls: dict[str, QuestionSource] = Field(default_factory=dict)
    """More sets on which the final report compares augmentation strategies."""


class Learning(Section):
    """How one network is trained. With more than one worker, or with Ray on, each worker is a Ray actor."""

    lora_rank: NonNegativeInt = 0
    workers: PositiveInt = 1
    device: Literal["auto", "cpu", "cuda"] = "auto"
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpointing: bool = True
    micro_batch_tokens: PositiveInt = 8192
    max_grad_norm: PositiveFloat = 1.0


class Evolver(Section):
    model: str = ""
    """The learner's copy of the model, where the served name is not one that transformers loads."""
    learning_rate: PositiveFloat
    group_size: Annotated[int, Field(ge=2)]
    groups_per_step: PositiveInt
    inflight_updates: bool = False
    """With `overlap`, new weights reach episodes that are under way, so that a batch need not wait for the last."""


class Lessons(Section):
    """Supervised training. `batch_size` counts decisions."""

    batch_size: PositiveInt = 32
    context: PositiveInt = 32_768
    epochs: PositiveInt = 1
    learning_rate: PositiveFloat = 1e-5
    warmup: Share = 0.05
    save_every: PositiveInt = 200


class Stage(QuestionSource, Lessons):
    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    strategies: Annotated[tuple[Literal["none", "uniform", "random"], ...], Field(min_length=1)] = ("none",)
    """The teacher answers each question on a memory of each of these kinds."""
    frame_budget: PositiveInt | None = None
    """The frame budget for those memories, in place of the run's."""
    memory_only: bool = False
    """Also demonstrate each question without `view_video`."""
    draw_one: bool = False
    """Draw one of `strategies` for each video and one mode for each question, so that variety costs no more."""


class ColdStart(Section):
    out: UserPath | None = None
    teacher: ModelSettings | None = None
    """The model that demonstrates. Without one, the guided policy teaches, on the student's weights."""
    stages: tuple[Stage, ...] = ()
    skip: tuple[str, ...] = ()
    """Names of stages to leave out."""
    held_out: tuple[QuestionSource, ...] = ()
    """Evaluation sets, besides the probe and the test, whose videos the stages must not hold."""
    jaccard: Share = 0.8

    @model_validator(mode="after")
    def _skips_exist(self) -> Self:
        if unknown := set(self.skip) - {stage.name for stage in self.stages}:
            raise ValueError(f"skip names {min(unknown)!r}, which is not a stage")
        return self

    @property
    def active(self) -> list[Stage]:
        return [stage for stage in self.stages if stage.name not in self.skip]


class Objective(Section):
    variant: Variant = "quality_first"
    regression_penalty: NonNegativeFloat = 1.0
    invalid_penalty: NonNegativeFloat = 0.2
    beta: NonNegativeFloat = 0.05
    clip: PositiveFloat = 0.2
    kl_coefficient: NonNegativeFloat = 0.02
    temperature: Annotated[Temperature, Field(gt=0)] = 0.7
    scorer_temperature: Temperature = 0.7


class Feedback(Section):
    bef: bool = True
    cef: bool = True
    frontier: bool = True
    seeds: Annotated[tuple[int, ...], Field(min_length=1)] = (17, 29, 43, 71)
    initial_share: Share = 0.5
    min_share: Share = 0.25
    max_share: Share = 0.75
    share_step: Share = 0.15
    shares: tuple[Share, ...] | UserPath = ()
    """In place of BEF, the Controller's share in each round after the first, or the folder of a run to copy."""
    alpha: Share = 0.5
    rho: Share = 0.3
    support: PositiveInt = 10
    weight_fall: Annotated[Share, Field(gt=0)] = 0.5
    weight_rise: Annotated[float, Field(ge=1)] = 2.0
    mixture: tuple[Share, Share, Share] = (0.6, 0.2, 0.2)
    video_cap: PositiveInt = 2

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_share > self.max_share or not any(self.mixture):
            raise ValueError("min_share cannot be above max_share, nor mixture all zeros")
        if self.shares and self.bef:
            raise ValueError("shares take the place of BEF, so they need bef = false")
        return self


class Ray(Section):
    enabled: bool = True
    """Whether to use Ray. Without it, rollouts and a one-worker learner run in the trainer's process."""
    address: str = ""
    """A cluster to join, or with `http://` its Jobs server. Empty starts Ray on this machine."""
    rollout_actors: PositiveInt = 2


class TrainConfig(Section):
    out: UserPath
    seed: NonNegativeInt = 0
    cycles: NonNegativeInt = 4
    schedule: Literal["alternating", "sequential", "memory_only", "retrieval_only"] = "alternating"
    save_every: PositiveInt = 20
    concurrency: PositiveInt = 16
    """The most videos or groups that are worked on at once."""
    episodes: PositiveInt = 512
    """The most episodes in the groups that are being played. A larger group is played alone."""
    overlap: bool = False
    """Whether the next batch is sampled while the learner works, and so by weights that are one step old."""
    compare: tuple[Strategy | Literal["initial"], ...] = ("none", "uniform", "random", "initial", "learned")
    data: Data
    coldstart: ColdStart = ColdStart()
    controller: Evolver
    retrieval: Evolver
    learner: Learning = Learning()
    objective: Objective = Objective()
    feedback: Feedback = Feedback()
    ray: Ray = Ray()
    settings: dict[str, Any] = Field(default_factory=dict)
    """The product's settings for this run. They win over variables, as flags do."""

    def evolver(self, role: Role) -> Evolver:
        return self.controller if role == "controller" else self.retrieval

    @property
    def coldstart_folder(self) -> Path:
        return self.coldstart.out or self.out / "coldstart"

    def base_settings(self) -> Settings:
        return load_settings(**self.settings)

    def untrained_model(self, role: Role) -> str:
        return self.evolver(role).model or str(getattr(self.base_settings().models, role).name)

    def stage_folder(self, index: int) -> Path:
        """A stage's folder. It is named after every stage so far, so runs that skip one can share the rest."""
        return self.coldstart_folder.absolute() / "+".join(stage.name for stage in self.coldstart.active[: index + 1])

    def initial_model(self, role: Role) -> str:
        """The model that this role's policy starts from when RL begins."""
        if role == "retrieval" and self.coldstart.active:
            return str(self.stage_folder(len(self.coldstart.active) - 1))
        return self.untrained_model(role)


EVOLVERS = {
    "controller": {"learning_rate": 2e-6, "group_size": 8, "groups_per_step": 4},
    "retrieval": {"learning_rate": 1e-6, "group_size": 4, "groups_per_step": 16},
}


def load_config(path: Path) -> TrainConfig:
    """Reads a run's file. `extends` names one beside it to override; other paths start at the working folder."""
    try:
        return TrainConfig.model_validate(merge(EVOLVERS, _read(path, ())))
    except ValidationError as error:
        raise explain(error, path) from None


def _read(path: Path, below: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in below:
        raise InputError(f"{path}: extends itself")
    tree = read_toml(path)
    if parent := tree.pop("extends", None):
        return merge(_read(path.parent / os.path.expanduser(str(parent)), (*below, path.resolve())), tree)
    return tree
