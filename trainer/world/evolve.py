"""A whole run in the synthetic world. What RL does not change is cached apart from the run."""

from pathlib import Path
from random import Random

from filelock import AsyncFileLock

from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.cycle import train
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.report import Report
from videoevolve.trainer.world.config import Size
from videoevolve.trainer.world.models import write_embedder
from videoevolve.trainer.world.pretraining import initial_policies
from videoevolve.trainer.world.scenes import draw_rules, draw_scene, shuffle_marks
from videoevolve.trainer.world.videos import write_set


async def evolve(size: Size, config: TrainConfig, tracker: Tracker) -> Report:
    config.coldstart_folder.mkdir(parents=True, exist_ok=True)
    # All seeds share the initial policies, so runs that start together wait for the first to make them.
    async with AsyncFileLock(config.coldstart_folder / ".world.lock"):
        write_world(size, config)
        await initial_policies(size, config, tracker)
    return await train(config, tracker)


def write_world(size: Size, config: TrainConfig) -> None:
    """Writes the embedder and the videos. Each lesson video has rules of its own, and the others have the seed's."""
    if not (embedder := Path(config.base_settings().embedding.model)).is_dir():
        write_embedder(embedder)
    random = Random("lessons")
    lessons = [draw_scene(draw_rules(random), random) for _ in range(size.lessons)]
    write_set(config.coldstart.stages[0].questions, lessons)

    folder, random = config.data.questions.parent, Random(f"world {config.seed}")
    rules = draw_rules(random)
    write_set(config.data.questions, [draw_scene(rules, random) for _ in range(size.train + size.probe)])
    test = [draw_scene(rules, random, test=True) for _ in range(size.test)]
    write_set(folder / "test.jsonl", test)
    write_set(folder / "shuffled.jsonl", [shuffle_marks(scene, random) for scene in test])
