from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

from videoevolve.cli.output import when


def test_a_time_from_a_server_in_another_zone_is_printed_on_the_local_clock():
    there = datetime(2024, 5, 14, 14, 5).astimezone(timezone(timedelta(minutes=-205)))
    assert when(SimpleNamespace(start=1.0, end=1.0, wall_start=there.isoformat())).endswith("(2024-05-14 14:05:00)")
