"""Every error that crosses a port. A dependency's errors are translated once, where it is called."""

import errno
from typing import ClassVar


class VideoEvolveError(Exception):
    """The base of our errors. Its message is one line that names the cause.

    `code` identifies the class over gRPC and REST, and `status` is its HTTP status.
    """

    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500


class InputError(VideoEvolveError):
    """A mistake that the caller can put right. The command line exits with 2."""

    code, status = "invalid_input", 400


class Unauthorized(InputError):
    code, status = "unauthorized", 401


class Forbidden(InputError):
    code, status = "forbidden", 403


class NotFound(InputError):
    code, status = "not_found", 404


class Conflict(InputError):
    """The thing is not in the state that the call needs: not built yet, already there, or changed meanwhile."""

    code, status = "conflict", 409


class TooLarge(InputError):
    code, status = "too_large", 413


class UnreadableMedia(InputError):
    code, status = "unreadable_media", 415


class TechnicalError(VideoEvolveError):
    """A failure that is neither the caller's nor a policy's fault. It is retried or reported, and never scored."""


class Busy(TechnicalError):
    """A queue is full. The same call may work later."""

    code, status = "busy", 429


class Unavailable(TechnicalError):
    """A service or a model server did not answer. The same call may work later."""

    code, status = "unavailable", 503


class DiskFull(TechnicalError):
    code, status = "disk_full", 507


class VersionGone(TechnicalError):
    """The version of a memory that a query was using has been deleted."""

    code, status = "version_gone", 410


class BrokenIndex(TechnicalError):
    """A version's vectors are missing, or were made by an embedder that is not at hand."""

    code, status = "broken_index", 409


class Damaged(TechnicalError):
    """Something that we stored cannot be read back, or is missing."""

    code, status = "damaged", 409


class UnknownFormat(TechnicalError):
    """Stored data was written by a newer release."""

    code, status = "unknown_format", 409


class ModelRejected(TechnicalError):
    """A model cannot be used at all: a bad key, an unknown or text-only model, a spent quota. All work stops."""

    code, status = "model_rejected", 502


class ContextOverflow(TechnicalError):
    """The prompt does not fit the model, or the server shortened it."""

    code, status = "context_overflow", 502


class BadReply(TechnicalError):
    """The Writer's reply was cut off, or still malformed after its one repair."""

    code, status = "bad_reply", 502


def underlying(error: BaseException) -> BaseException:
    """The error to report: the first one of a group, or DiskFull where the system's error means that."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFull(f"the disk is full ({error.strerror}): free some space and try again")
    return error


def error_for(code: str, message: str) -> VideoEvolveError:
    """Rebuild the error that another process raised."""
    pending = [VideoEvolveError]
    while pending:
        kind = pending.pop()
        if kind.code == code:
            return kind(message)
        pending.extend(kind.__subclasses__())
    return VideoEvolveError(message)
