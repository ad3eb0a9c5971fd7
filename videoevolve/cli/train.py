"""`videoevolve train`."""

import importlib.util
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, progress_bar, say
from videoevolve.core.errors import InputError

if TYPE_CHECKING:
    from videoevolve.trainer.preflight.findings import Command

Config = Annotated[Path, typer.Argument(help="A training config, such as configs/train/paper.toml.")]
RayAddress = Annotated[str | None, typer.Option("--ray", help="A Ray cluster's address, or its Jobs server's URL.")]
CheckOnly = Annotated[bool, typer.Option("--check", help="Only check the questions, servers, GPUs and disk.")]


def begin() -> None:
    from videoevolve.core.tracing import log_to_stderr

    if missing := [name for name in ("ray", "peft", "tensorboard", "matplotlib") if not importlib.util.find_spec(name)]:
        raise InputError(f"training needs {missing[0]}: pip install 'videoevolve[train]'")
    log_to_stderr(logging.WARNING)
    logging.getLogger("videoevolve.trainer").setLevel(logging.INFO)


def report_check(name: "Command", config: Path, ray: str | None, json: bool) -> None:
    """Prints what the check for a command finds, and exits with 2 if it finds a problem."""
    from videoevolve.cli.session import table
    from videoevolve.trainer.launch import check_only
    from videoevolve.trainer.preflight.findings import problems

    results = check_only(name, config, ray)
    if json:
        emit({"checks": results})
    else:
        say(table((result.status, result.subject, result.detail) for result in results))
    if found := problems(results):
        notice(f"error: {found[0]}")
        raise typer.Exit(2)


def command(config: Config, ray: RayAddress = None, check: CheckOnly = False, json: Json = False) -> None:
    """Co-evolve the Controller and the retrieval policy. Run it again to resume."""
    begin()
    if check:
        report_check("train", config, ray, json)
        return
    from videoevolve.trainer.cycle import train
    from videoevolve.trainer.launch import launch
    from videoevolve.trainer.report import Report, tables

    report = launch("train", config, ray, train, Report, progress_bar())
    if json:
        emit(report)
    else:
        say(tables(report))
