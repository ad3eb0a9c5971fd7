"""Trajectories that a real engine sampled, turn by turn as the retrieval agent does."""

import json

from tests.scripted.tiny_models import picture
from videoevolve.core.generation import Constraint, Message, Part, Prompt
from videoevolve.core.ports.rollouts import Trajectory, Turn
from videoevolve.engines import open_engine
from videoevolve.settings import ModelSettings
from videoevolve.trainer.learner.rows import trajectory_rows

FIELDS = {"tool": {"enum": ["search", "answer"]}, "query": {"type": "string", "maxLength": 4}}
SCHEMA = Constraint(json.dumps({"type": "object", "properties": FIELDS, "required": list(FIELDS)}))
CHOICES = Constraint(choices=("The red door", "STOP", "A B"))


def engine_of(model, **settings):
    return open_engine(ModelSettings(name=str(model), trainable=True, dtype="float32", device="cpu", **settings))


async def converse(engine, seed, pictures=False, turns=3, shown_at=(0, 1)):
    messages, taken, images = (), [], []
    for index in range(turns):
        shown = [picture(seed + index)] if pictures and index in shown_at else []
        images += shown
        messages += (Message("user", (Part(f"What is said at {index}?"), *(Part(jpeg=jpeg) for jpeg in shown))),)
        previous = taken[-1].tokens if taken else None
        reply = await engine.sample(Prompt(messages, (SCHEMA, CHOICES)[index % 2], 96, 0.7, seed, True, previous))
        messages += (Message.of("assistant", reply.text),)
        taken.append(Turn(reply.text, reply.tokens, reply.weight_version, tuple(range(len(images)))))
    return Trajectory(seed, "version", True, 0.0, 0.0, 0.0, False, 0, turns=tuple(taken), images=tuple(images))


async def sampled(model, pictures=(False, False), **settings):
    engine = engine_of(model, **settings)
    try:
        return [await converse(engine, seed, shown) for seed, shown in enumerate(pictures)]
    finally:
        await engine.close()


def rows_of(trajectories, merge=True):
    """The first trajectory is the good one."""
    return [
        row
        for index, trajectory in enumerate(trajectories)
        for row in trajectory_rows(trajectory, -0.5 if index else 1.0, len(trajectories), merge)
    ]


def sampler_logprobs(rows):
    return [logprob for row in rows for target in row.targets for logprob in target.logprobs]
