"""The id that follows one request through every service's log."""

import logging
from contextvars import ContextVar

request_id: ContextVar[str] = ContextVar("request_id", default="-")


def log_to_stderr(level: int) -> None:
    """Send the project's log to standard error, each line with its request id."""

    def stamp(record: logging.LogRecord) -> bool:
        record.request_id = request_id.get()
        return True

    handler = logging.StreamHandler()
    handler.addFilter(stamp)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s [%(request_id)s] %(message)s"))
    logger = logging.getLogger("videoevolve")
    logger.handlers = [handler]
    logger.setLevel(level)
