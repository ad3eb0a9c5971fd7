"""`videoevolve alerts`"""

from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.alert_output import event_line, print_event
from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import VideoArgument, building, table
from videoevolve.core.clock import parse_time, time_range
from videoevolve.core.errors import InputError

if TYPE_CHECKING:
    from videoevolve.library.alerts.records import AlertList, AlertTrial

Sentences = list[str] | None


def command(
    video: VideoArgument,
    trial: Annotated[
        str | None, typer.Option("--try", metavar="TEXT", help="Show where a sentence would have fired, in any video.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="Where the trial starts, such as 1:30.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Where the trial ends.")] = None,
    add: Annotated[Sentences, typer.Option(metavar="TEXT", help="Add an alert to a live source.")] = None,
    remove: Annotated[Sentences, typer.Option(metavar="TEXT", help="Remove an alert, by its words or id.")] = None,
    no_webhooks: Annotated[bool, typer.Option("--no-webhooks", help="Remove a live source's webhooks.")] = False,
    events: Annotated[bool, typer.Option("--events", help="Print the kept events, one a line.")] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Print each new event as it fires.")] = False,
    json: Json = False,
) -> None:
    """Try a sentence on past footage; list, add or remove a live source's alerts; or print their events."""
    from videoevolve.client import Client

    if trial is not None and (add or remove or no_webhooks or events or follow):
        raise InputError("--try goes with --start and --end only")
    if trial is None and (start or end):
        raise InputError("--start and --end go with --try")
    first, last = (None if time is None else parse_time(time) for time in (start, end))
    with Client() as client:
        if trial is not None:
            with building() as on_progress:
                found = client.answerable(video, on_progress)
            return _print_trial(client.try_alert(found, trial, start=first, end=last), json)
        source = client.video(video)
        if no_webhooks:
            client.remove_webhooks(source.id)
        for text in remove or ():
            client.remove_alert(source, text)
        for text in add or ():
            client.add_alert(source, text)
        if not (events or follow):
            return _print_alerts(client.alerts(source), json)
        for event in client.events(source, after=0 if events else None, follow=follow):
            print_event(event, json)


def _print_trial(trial: "AlertTrial", json: bool) -> None:
    if json:
        return emit(trial)
    notice(f"checking {', and '.join(trial.checks)}")
    for event in trial.events:
        say(event_line(event))
    if not trial.events:
        notice(f"it would not have fired in {time_range(trial.start, trial.end)}")


def _print_alerts(listed: "AlertList", json: bool) -> None:
    if json:
        return emit(listed)
    if rows := [(alert.id, alert.text) for alert in listed.alerts] + [("webhook", each) for each in listed.webhooks]:
        say(table(rows))
    else:
        notice("there are no alerts")
