"""`videoevolve doctor`"""

import typer

from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import table


def command(json: Json = False) -> None:
    """Check the models, the store, and every video's files and vectors."""
    from videoevolve.client import Client

    with Client() as client:
        diagnosis = client.doctor()
    if json:
        emit(diagnosis)
    else:
        say(table(("ok" if check.ok else "FAULT", check.subject, check.detail) for check in diagnosis.checks))
    if faults := [check for check in diagnosis.checks if not check.ok]:
        notice(f"error: {faults[0].subject}: {faults[0].detail}")
        raise typer.Exit(1)
