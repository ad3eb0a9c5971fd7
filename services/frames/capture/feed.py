"""What the recorder needs from one connection to a source, whatever its protocol."""

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
from av.container import InputContainer


class Dropout(Exception):
    """The source failed in a way that may pass. The message continues a sentence that starts with its name."""


class Refusal(Dropout):
    """The source is not what it should be, or turns us away. It is only tried again if it has worked before."""


class Feed:
    """One connection. FFmpeg calls into a feed, and an exception cannot pass through it, so `failure` keeps one."""

    is_file = False
    repeats_footage = False
    """Whether a new connection may start with footage that an earlier one has sent."""

    def __init__(self) -> None:
        self.started_at = 0.0
        """When the first packet was filmed, in Unix time. `open` sets it."""
        self.delay = 0.0
        """The seconds by which footage may arrive late when all is well."""
        self.caught_up = False
        """Whether everything that the source had when it was opened has been read."""
        self.finished = False
        """Whether the source has ended for good."""
        self.failure: Exception | None = None

    def open(self) -> InputContainer:
        raise NotImplementedError

    def close(self) -> None:
        """Frees what the feed holds besides the container."""
