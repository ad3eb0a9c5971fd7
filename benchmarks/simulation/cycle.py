"""One cycle of the trainer in the working folder, as its `paper.toml` sets it, on eight scripted GPUs.

It runs against this tree and against release 0.1.0, and prints the simulated seconds of each phase as JSON. The
first argument is the layout, and the second a JSON object of changes to the config.
"""

import asyncio
import json
import sys
import tempfile
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.simulation.episodes import BLOCK, ScriptedEpisodes, serve
from benchmarks.simulation.gpu import CONTROLLER, EMBEDDER, RETRIEVAL, WRITER, ScriptedGpu, now, wait
from videoevolve.core.generation import ModelCard
from videoevolve.core.ports.rollouts import Task
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.videos import Published
from videoevolve.engines import open_engine
from videoevolve.engines.served.engine import OpenAIEngine
from videoevolve.services.rollouts import groups
from videoevolve.services.rollouts.service import RolloutService
from videoevolve.trainer import diagnosis, run, update
from videoevolve.trainer.config import load_config
from videoevolve.trainer.pools import Subject
from videoevolve.trainer.progress import Tracker

TRAIN_VIDEOS, PROBE_VIDEOS = 32, 8
SHARE_OF_PAPER = TRAIN_VIDEOS / 514


@dataclass(frozen=True)
class LearnerSpeeds:
    """Four GPUs' tokens a second, and the seconds to write the weights, reload them in vLLM and save the optimiser."""

    tokens_per_second: float
    export: float
    reload: float
    save: float


LEARNERS = {"controller": LearnerSpeeds(19_600, 10, 8, 50), "retrieval": LearnerSpeeds(18_200, 20, 15, 100)}
START_SECONDS = 120


class ScriptedLearner:
    """What does not happen at every step costs only this run's share of its time, as the run is that much shorter."""

    def __init__(self, speeds, steps_per_save):
        self._speeds, self._steps_per_save = speeds, steps_per_save

    async def step(self, rows, learning_rate):
        await wait(sum(len(row.ids) for row in rows) * BLOCK / self._speeds.tokens_per_second)
        await wait(self._speeds.save / self._steps_per_save)
        return {"sampler_gap": 0.0}

    async def export(self, folder, standalone):
        await wait(self._speeds.export * (SHARE_OF_PAPER if standalone else 1))

    async def save(self, folder):
        await wait(self._speeds.save * SHARE_OF_PAPER)

    async def restore(self, folder):
        await wait(START_SECONDS * SHARE_OF_PAPER)


@dataclass(frozen=True)
class ScriptedVideo:
    id: str
    published: Published | None
    namespace: str = ""
    progress: object = None


class ScriptedCluster:
    """The four GPUs that serve models, with the store and the policy service. The learner has the other four."""

    def __init__(self, layout):
        self.gpus = {"writer": ScriptedGpu(WRITER), "retrieval": ScriptedGpu(RETRIEVAL)}
        self.gpus["controller"] = ScriptedGpu(CONTROLLER)
        self.gpus |= (
            {"replica": ScriptedGpu(WRITER)} if layout == "two-writers" else {"embedder": ScriptedGpu(EMBEDDER)}
        )
        self.engines, self._versions, self._published = {}, {}, {}

    @asynccontextmanager
    async def wire(self, settings):
        for role in ("writer", "controller", "retrieval"):
            changes = {"url": f"http://{role}", "trainable": False, "image_tokens": BLOCK}
            changes |= {"replicas": "http://replica"} if role == "writer" and "replica" in self.gpus else {}
            self.engines[role] = open_engine(getattr(settings.models, role).model_copy(update=changes))
        episodes = ScriptedEpisodes(self.engines, self.gpus.get("embedder", self.gpus["controller"]), self._versions)
        services = SimpleNamespace(store=self, policy=self)
        with ExitStack() as patches:
            for name, stand_in in {
                "augment": episodes.augment,
                "index_memory": episodes.index_memory,
                "answer_question": episodes.answer,
                "answer_strictly": episodes.answer,
                "load_memory": self._load_memory,
                "Memory": lambda base, delta: SimpleNamespace(base=base, delta=delta),
            }.items():
                patches.enter_context(patch.object(groups, name, stand_in, create=True))
            patches.enter_context(patch.object(OpenAIEngine, "describe", _describe))
            patches.enter_context(patch.object(OpenAIEngine, "sample", lambda *given: self._sample(*given)))
            yield SimpleNamespace(settings=settings, services=services, rollouts=RolloutService(services))

    async def _sample(self, engine, prompt):
        await serve(self.gpus[engine._endpoint.name], prompt)

    async def update_weights(self, role, weights):
        """The server answers nothing meanwhile. Release 0.1.0 has no `_queue`, and never samples during a reload."""
        queue = getattr(self.engines[role], "_queue", None)
        async with queue.alone() if queue else nullcontext():
            await wait(LEARNERS[role].reload)
            self.gpus[role].clear_cache()
            self._versions[role] = weights.version

    async def get_video(self, namespace, video_id):
        return ScriptedVideo(video_id, self._published.get(video_id, Published(video_id)))

    async def add_video(self, video):
        return video

    async def publish(self, namespace, video_id, published, replaces):
        self._published[video_id] = published

    async def get_version(self, version_id):
        return version_id

    async def _load_memory(self, store, version_id):
        return SimpleNamespace(base=SimpleNamespace(id=version_id.partition("/")[0]), delta=None)


async def _describe(engine):
    return ModelCard("scripted", 65_536, 8192, True, BLOCK)


def subjects(pool, count):
    def subject(name):
        tasks = tuple(Task(f"{name}-{number}", Question(f"{number}?", ("a", "b")), ("A",)) for number in range(4))
        return Subject(name, name, name, tasks, ("any",) * 4)

    return tuple(subject(f"{pool}-{number}") for number in range(count))


async def simulate(layout, changes, folder):
    config = load_config(Path("configs/train/paper.toml"))
    # An address for the rollouts service keeps the trainer from starting Ray actors; nothing is contacted.
    settings = config.settings | {"home": folder / "home", "services": {"rollouts": "scripted"}}
    config = config.model_copy(update={"out": folder / "run", "settings": settings} | changes)
    cluster, board, seconds = ScriptedCluster(layout), SimpleNamespace(add_scalar=lambda *_: None), {}

    @asynccontextmanager
    async def open_learner(config, model, loss):
        role = "controller" if model == config.initial_model("controller") else "retrieval"
        yield ScriptedLearner(LEARNERS[role], config.save_every)

    opener = "open_crew" if hasattr(update, "open_crew") else "open_worker_group"  # the first is its name in 0.1.0
    with patch.object(run, "wire", cluster.wire), patch.object(update, opener, open_learner):
        async with run.open_run(config, Tracker()) as training:
            training.pools = {"train": subjects("train", TRAIN_VIDEOS), "probe": subjects("probe", PROBE_VIDEOS)}
            training.state.done.append("probe 0")  # as in a real cycle, measuring reuses the probe's memories
            for role, own in training.state.roles.items():
                own.snapshot, own.weights = "initial", {"any": 1.0}
                await training.serve(role, own.snapshot)
            for name, phase in {
                "Controller": update.Update(training, "controller", board).train,
                "rebuild": lambda: diagnosis.rebuild(training, "train"),
                "retrieval": update.Update(training, "retrieval", board).train,
                "probe": lambda: diagnosis.probe(training),
                "measure": lambda: diagnosis.measure(training),
            }.items():
                started = now()
                await phase()
                seconds[name] = now() - started
    return {
        "code": str(Path(update.__file__).resolve()),
        "hours": {name: value / SHARE_OF_PAPER / 3600 for name, value in seconds.items()},
        "steps": {role: own.steps for role, own in training.state.roles.items()},
        "busy": {name: gpu.busy_seconds / sum(seconds.values()) for name, gpu in cluster.gpus.items()},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps(asyncio.run(simulate(sys.argv[1], json.loads(sys.argv[2]), Path(temporary)))))
