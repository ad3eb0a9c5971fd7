"""Sample one retrieval group from a rollouts service, as a trainer on another machine would.

export VIDEOEVOLVE_API_KEY=...   # the service's token
python examples/remote_rollouts.py 127.0.0.1:7107 VERSION_ID

VERSION_ID names a memory: `videoevolve ask --json` prints one as `version_id`.
"""

import asyncio
import sys
from uuid import uuid4

from videoevolve.core.errors import VideoEvolveError
from videoevolve.core.ports.rollouts import Rollout, Task
from videoevolve.core.retrieval.answers import Question
from videoevolve.rpc.client import connect
from videoevolve.settings import load_settings


async def main(address: str, version_id: str) -> None:
    task = Task("first-colour", Question("What colour is the first scene?", ("red", "blue")), answers=("A",))
    job = Rollout(uuid4().hex, "retrieval", version_id, (task,), seeds=(1, 2, 3, 4))
    rollouts = connect("rollouts", address, load_settings())
    try:
        await rollouts.submit(job)
        # After a lost connection, call this again with the number of trajectories that you have.
        async for trajectory in rollouts.results(job.id, after=0):
            tokens = sum(len(turn.tokens.output_ids) for turn in trajectory.turns)
            print(f"seed {trajectory.seed}: reward {trajectory.reward}, {len(trajectory.turns)} turns, {tokens} tokens")
        await rollouts.cancel(job.id)  # frees its results
    finally:
        await rollouts.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        asyncio.run(main(*sys.argv[1:]))
    except VideoEvolveError as error:
        sys.exit(f"error: {error}")
