"""Turns our errors into gRPC statuses and back. An error's class travels as its code, in trailing metadata."""

from grpc import StatusCode
from grpc.aio import AioRpcError

from videoevolve.core.errors import TooLarge, Unavailable, VideoEvolveError, error_for

ERROR_KEY = "videoevolve-error"
REQUEST_ID_KEY = "x-request-id"
TOKENS_KEY = "videoevolve-tokens"
"""The trailing metadata key for the input and output tokens that model servers reported in a call, as `1200,85`."""
MAX_DETAILS = 4000
"""The most characters of an error's message that are sent."""
MAX_METADATA_BYTES = 2**16
"""Room for `MAX_DETAILS` characters of four bytes each, percent-encoded."""

BY_HTTP_STATUS = {
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    409: StatusCode.FAILED_PRECONDITION,
    410: StatusCode.NOT_FOUND,
    413: StatusCode.OUT_OF_RANGE,
    415: StatusCode.INVALID_ARGUMENT,
    429: StatusCode.RESOURCE_EXHAUSTED,
    502: StatusCode.FAILED_PRECONDITION,
    503: StatusCode.UNAVAILABLE,
    507: StatusCode.RESOURCE_EXHAUSTED,
}


def to_status(error: VideoEvolveError) -> tuple[StatusCode, str, tuple[tuple[str, str], ...]]:
    """The status code, message and trailing metadata with which a call is aborted."""
    # A pushback of -1 tells the client not to retry. The service has done so already, and retries would multiply.
    metadata = ((ERROR_KEY, error.code), ("grpc-retry-pushback-ms", "-1"))
    details = str(error)[:MAX_DETAILS].encode(errors="replace").decode()
    return BY_HTTP_STATUS.get(error.status, StatusCode.INTERNAL), details, metadata


def from_status(error: AioRpcError, service: str) -> VideoEvolveError:
    """The error that the service raised, or the nearest of ours if the failure was gRPC's own."""
    details = error.details() or ""
    if code := (error.trailing_metadata() or {}).get(ERROR_KEY):
        return error_for(str(code), details)
    match error.code():
        case StatusCode.DEADLINE_EXCEEDED:
            return Unavailable(f"the {service} service did not answer in time")
        case StatusCode.RESOURCE_EXHAUSTED:
            return TooLarge(f"a message is too large for the {service} service: {details}")
        case StatusCode.UNIMPLEMENTED:
            return VideoEvolveError(f"the address of the {service} service has another service, or another release")
    return Unavailable(f"the {service} service is unavailable: {details.rpartition('last error: UNKNOWN: ')[2]}")
