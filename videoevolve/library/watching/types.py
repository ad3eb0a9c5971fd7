"""A request to watch a source, and what callers are told about it."""

import re
from dataclasses import dataclass, field
from typing import Literal

from videoevolve.core.errors import InputError

SourceState = Literal["connecting", "recording", "reconnecting", "finishing", "interrupted", "ended", "failed"]
"""`interrupted`: the process that ran it is gone. `finishing`: its last footage is being built."""
FINAL_STATES = ("ended", "failed")

NO_FILES = "a server watches only rtsp://, rtsps://, http:// and https:// addresses, and no file"
SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True, slots=True)
class WatchRequest:
    source: str = field(repr=False)
    """An address, or an absolute path. An address may hold a password."""
    name: str
    keep: float | None = None
    """How many seconds of footage are kept. None keeps everything."""
    language: str = ""
    alerts: tuple[str, ...] = ()
    webhooks: tuple[str, ...] = field(default=(), repr=False)
    detach: bool = False
    """Whether the source must go on after its caller has left, which only a server can promise."""


@dataclass(frozen=True, slots=True)
class SourceNotice:
    """A change in a source, such as a drop-out, with its Unix time."""

    time: float
    message: str


@dataclass(frozen=True, slots=True)
class SourceView:
    """`source` is a file's name, or the scheme and host of an address: the rest of an address may be secret."""

    video_id: str
    name: str
    source: str
    state: SourceState
    keep: float | None = None
    notices: tuple[SourceNotice, ...] = ()
    """The latest, oldest first."""
    error: str | None = None
    error_code: str | None = None


@dataclass(frozen=True, slots=True)
class SourceList:
    sources: tuple[SourceView, ...]


def is_address(source: str) -> bool:
    return "://" in source


def parse_duration(text: str) -> float:
    """The seconds in a text such as `90m`, `24h` or `7d`."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*([smhd])", text.strip().lower())
    if not match:
        raise InputError(f"{text[:40]!r} is not a duration; give a number and a unit, such as 90m, 24h or 7d")
    return float(match[1]) * SECONDS_IN[match[2]]
