"""Every error that crosses a port. A dependency's errors are translated once, where it is called."""

import errno
from typing import ClassVar


class VideoEvolveError(Exception):
    """The message is one line that names the cause. `code` survives gRPC and REST; `status` is the HTTP one."""

    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500


class InputError(VideoEvolveError):
    """The caller can put this right. The command line exits with 2."""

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
    """Not the caller's doing and not a policy's: it is retried or reported, and never scored."""


class Busy(TechnicalError):
    code, status = "busy", 429


class Unavailable(TechnicalError):
    """A service or a model server did not answer. The same call may work later."""

    code, status = "unavailable", 503


class DiskFull(TechnicalError):
    code, status = "disk_full", 507


class VersionGone(TechnicalError):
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
    """A bad key, an unknown or text-only model, a spent quota: no retry can help, so all work stops."""

    code, status = "model_rejected", 502


class ContextOverflow(TechnicalError):
    """The prompt does not fit the model, or the server shortened it."""

    code, status = "context_overflow", 502


class BadReply(TechnicalError):
    """The Writer's reply was cut off, or still malformed after its one repair."""

    code, status = "bad_reply", 502


def underlying(error: BaseException) -> BaseException:
    """What to report: the first error of a group, and DiskFull for the system's ways of saying so."""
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
