"""`python -m videoevolve.trainer.world`, which `make evolve` runs."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from videoevolve.core.tracing import log_to_stderr
from videoevolve.trainer.launch import execute
from videoevolve.trainer.report import tables
from videoevolve.trainer.world.evolve import SIZES, evolve, world_config


def main(
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    seed: Annotated[int, typer.Option(min=0, help="Draws the world, the models and the training.")] = 0,
    cache: Annotated[Path, typer.Option(help="For the world, its Bases and the cold start.")] = Path("runs/cache"),
    smoke: Annotated[bool, typer.Option(help="Run every step on a world too small to learn from.")] = False,
    ray: Annotated[bool, typer.Option(help="Host rollouts and the learner on Ray, over gRPC.")] = False,
) -> None:
    """Cold-start and co-evolve two small policies on synthetic video."""
    log_to_stderr(logging.INFO)
    size, console = SIZES["smoke" if smoke else "full"], Console(stderr=True)
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    print(tables(execute(world_config(size, seed, out, cache, ray), partial(evolve, size), bars)))


if __name__ == "__main__":
    typer.run(main)
