"""`videoevolve train`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from videoevolve.cli.output import Json, emit, progress_bar, say

Config = Annotated[Path, typer.Argument(help="A training config, such as configs/train/paper.toml.")]
RayAddress = Annotated[str | None, typer.Option("--ray", help="A Ray cluster's address, or its Jobs server's URL.")]


def begin() -> None:
    from videoevolve.core.tracing import log_to_stderr
    from videoevolve.trainer.launch import require_extra

    require_extra()
    log_to_stderr(logging.WARNING)
    logging.getLogger("videoevolve.trainer").setLevel(logging.INFO)


def command(config: Config, ray: RayAddress = None, json: Json = False) -> None:
    """Co-evolve the Controller and the retrieval policy. Run it again to resume."""
    begin()
    from videoevolve.trainer.cycle import train
    from videoevolve.trainer.launch import launch
    from videoevolve.trainer.report import Report, tables

    report = launch("train", config, ray, train, Report, progress_bar())
    if json:
        emit(report)
    else:
        say(tables(report))
