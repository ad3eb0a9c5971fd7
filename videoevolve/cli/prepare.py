"""`videoevolve prepare`."""

from videoevolve.cli.output import Json, emit, progress_bar, say
from videoevolve.cli.train import Config, RayAddress, begin


def command(config: Config, ray: RayAddress = None, json: Json = False) -> None:
    """Split a training run's questions into pools and build their first memories."""
    begin()
    from videoevolve.trainer.cycle import prepare
    from videoevolve.trainer.launch import launch
    from videoevolve.trainer.pools import Pools

    pools = launch("prepare", config, ray, prepare, Pools, progress_bar())
    sizes = {name: {"videos": len(pool), "questions": sum(len(v.tasks) for v in pool)} for name, pool in pools.items()}
    if json:
        emit({"pools": sizes})
    else:
        for name, size in sizes.items():
            say(f"{name}: {size['videos']} videos, {size['questions']} questions")
