"""`python -m videoevolve.trainer.world`, which `make evolve` runs."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer
from rich.console import Console
from rich.progress import Progress

from videoevolve.core.errors import InputError, VideoEvolveError
from videoevolve.core.tracing import log_to_stderr
from videoevolve.trainer.launch import execute
from videoevolve.trainer.report import tables
from videoevolve.trainer.world.ablations import ablation_tables, planned_runs, run_all
from videoevolve.trainer.world.config import SIZES, Method, with_method, world_config
from videoevolve.trainer.world.evolve import evolve

ABLATION_SEEDS = 3


def main(
    out: Annotated[Path, typer.Option(help="The run's folder. Give it again to resume.")],
    seed: Annotated[int, typer.Option(min=0, help="Draws the world's rules, its videos and RL's samples.")] = 0,
    method: Annotated[Method, typer.Option(help="A row of the paper's Tables 3a and 3b.")] = "full",
    budgets_of: Annotated[Path | None, typer.Option(help="A finished run whose shares take the place of BEF.")] = None,
    ablations: Annotated[bool, typer.Option(help="Run Tables 3a and 3b, on this seed and the next two.")] = False,
    cache: Annotated[Path, typer.Option(help="For the videos, Bases and initial policies.")] = Path("runs/cache"),
    smoke: Annotated[bool, typer.Option(help="Run every step on a world too small to learn from.")] = False,
    ray: Annotated[bool, typer.Option(help="Host rollouts and the learner on Ray, over gRPC.")] = False,
) -> None:
    """Cold-start and co-evolve two small policies on synthetic video."""
    if ablations and (method != "full" or budgets_of):
        raise typer.BadParameter("--ablations chooses each run's method and budgets by itself")
    log_to_stderr(logging.INFO)
    torch.set_num_threads(1)  # the models are tiny, and this leaves the other cores to runs of other seeds
    size, console = SIZES["smoke" if smoke else "full"], Console(stderr=True)
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    config = with_method(world_config(size, seed, out, cache, ray), method, budgets_of)
    try:
        if ablations:
            configs = planned_runs(size, range(seed, seed + ABLATION_SEEDS), out, cache, ray)
            print(ablation_tables(execute(config, lambda _, tracker: run_all(size, configs, tracker), bars)))
        else:
            print(tables(execute(config, partial(evolve, size), bars)))
    except VideoEvolveError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


if __name__ == "__main__":
    typer.run(main)
