import asyncio

from benchmarks.simulation.cycle import ScriptedCluster
from benchmarks.simulation.episodes import user_turn
from videoevolve.core.generation import Prompt, Weights
from videoevolve.settings import load_settings


async def test_a_scripted_server_answers_nothing_while_it_reloads(tmp_path):
    cluster, ended = ScriptedCluster("two-writers"), []

    async def reload():
        await cluster.update_weights("controller", Weights("unused", "new", "full"))
        ended.append("reload")

    async def ask():
        await cluster.engines["controller"].sample(Prompt((user_turn(100),), max_tokens=1))
        ended.append("reply")

    async with cluster.wire(load_settings(home=tmp_path, profile="paper")):
        await asyncio.gather(reload(), ask())
    assert ended == ["reload", "reply"]
