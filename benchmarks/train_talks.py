"""Trains a pretrained SmolLM2-135M with LoRA on real questions, and reports its reward on unseen recordings.

    python -m benchmarks.train_talks OUT

TALKS names a folder of sound files with subtitles and a `questions.jsonl`; its multiple-choice questions are used.
The recordings have no picture, so only the retrieval policy is trained. Run it again with the same OUT to resume.
"""

import argparse
import asyncio
import json
import subprocess
from pathlib import Path
from random import Random
from statistics import fmean

from scipy.stats import ttest_1samp

from benchmarks.chapters import TALKS
from benchmarks.harness import PROGRAM
from videoevolve.core.ports.rollouts import Rollout, Trajectory
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.config import TrainConfig, load_config
from videoevolve.trainer.pools import read_videos
from videoevolve.trainer.progress import Tracker
from videoevolve.wiring import wire

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
UNSEEN_RECORDINGS, SEEDS, CYCLES = 5, (17, 29, 43, 71), 1
CONFIG = """
out = {out}
cycles = {cycles}
schedule = "retrieval_only"
compare = []
save_every = 1
data = {{ questions = {questions}, train_videos = {train}, probe_videos = 1, questions_per_video = 0 }}
retrieval = {{ learning_rate = 1e-4, groups_per_step = 6 }}
learner = {{ lora_rank = 8, device = "cpu", dtype = "float32", checkpointing = false, micro_batch_tokens = 1024 }}
feedback = {{ bef = false, cef = false }}
ray = {{ enabled = false }}

[settings]
home = {home}
profile = "local"
models.retrieval = {{ name = "{model}", device = "cpu", dtype = "float32", concurrency = 32 }}
models.controller = {{ name = "{model}", device = "cpu", dtype = "float32" }}
writer = {{ style = "text", ocr = false, speech_model = "", tokenizer = "{model}" }}
embedding = {{ image_model = "" }}
augment = {{ terse = true }}
retrieval = {{ policy = "agent", terse = true, terse_hits = 2, slots = 1, tools = ["search_nodes"] }}
"""


def write_inputs(out: Path) -> Path:
    """Splits the recordings into seen and unseen ones, and returns the run's config."""
    rows = [json.loads(line) for line in (TALKS / "questions.jsonl").read_text().splitlines()]
    rows = [row for row in rows if row.get("options")]
    recordings = sorted({row["video"] for row in rows})
    unseen = Random(0).sample(recordings, UNSEEN_RECORDINGS)
    out.mkdir(parents=True, exist_ok=True)
    with (out / "seen.jsonl").open("w") as seen_file, (out / "unseen.jsonl").open("w") as unseen_file:
        for row in rows:
            recording = TALKS.absolute() / row["video"]
            located = row | {"video": str(recording), "subtitles": str(recording.with_suffix(".vtt"))}
            print(json.dumps(located), file=unseen_file if row["video"] in unseen else seen_file)
    paths = {"out": out / "run", "questions": out / "seen.jsonl", "home": out / "home"}
    quoted = {name: json.dumps(str(path)) for name, path in paths.items()}
    train = len(recordings) - UNSEEN_RECORDINGS - 1
    (out / "run.toml").write_text(CONFIG.format(model=MODEL, cycles=CYCLES, train=train, **quoted))
    return out / "run.toml"


async def play_unseen(config: TrainConfig, model: str) -> dict[str, list[Trajectory]]:
    """Each unseen question's episodes, sampled as in training."""
    settings = config.base_settings()
    retrieval = settings.models.retrieval.model_copy(update={"name": model})
    settings = settings.model_copy(update={"models": settings.models.model_copy(update={"retrieval": retrieval})})
    source = config.data.model_copy(update={"questions": config.data.questions.with_name("unseen.jsonl")})
    episodes: dict[str, list[Trajectory]] = {}
    async with wire(settings) as wiring:
        for video in await build_bases(wiring, read_videos(source), True, Tracker()):
            rollout = Rollout(
                video.video_id,
                "retrieval",
                video.base_version,
                video.tasks,
                SEEDS,
                config.objective.temperature,
                retrieval=settings.retrieval,
            )
            await wiring.rollouts.submit(rollout)
            async for episode in wiring.rollouts.results(rollout.id, 0):
                episodes.setdefault(episode.task_id, []).append(episode)
    return episodes


def with_interval(values: list[float]) -> str:
    """The mean and its 95% t interval. Each value is one question's, so its episodes do not count as independent."""
    low, high = ttest_1samp(values, 0).confidence_interval()
    return f"{fmean(values):.3f} ({low:.3f} to {high:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    path = write_inputs(parser.parse_args().out.absolute())
    subprocess.run([PROGRAM, "train", path], check=True)
    config = load_config(path)
    trained = config.out / "checkpoints" / f"retrieval-{CYCLES}" / "adapter"
    rewards = []
    for name, model in (("before", MODEL), ("after", str(trained))):
        questions = asyncio.run(play_unseen(config, model))
        episodes = [episode for group in questions.values() for episode in group]
        rewards.append([fmean(episode.reward for episode in questions[task]) for task in sorted(questions)])
        print(
            f"{name}: reward {with_interval(rewards[-1])} over {len(episodes)} episodes of {len(questions)} questions; "
            f"{fmean(episode.accuracy for episode in episodes):.0%} were right, "
            f"{fmean(episode.valid for episode in episodes):.0%} ended validly, "
            f"{fmean(len(episode.turns) > 1 for episode in episodes):.0%} took a second turn",
            flush=True,
        )
    changes = [after - before for before, after in zip(*rewards, strict=True)]
    print(f"change: {with_interval(changes)}")


if __name__ == "__main__":
    main()
