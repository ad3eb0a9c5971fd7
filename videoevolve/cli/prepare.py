"""`videoevolve prepare`."""

from videoevolve.cli.output import Json, emit, progress_bar, say
from videoevolve.cli.train import CheckOnly, Config, RayAddress, begin, report_check


def command(config: Config, ray: RayAddress = None, check: CheckOnly = False, json: Json = False) -> None:
    """Split a training run's questions into pools and build their first memories."""
    begin()
    if check:
        report_check("prepare", config, ray, json)
        return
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
