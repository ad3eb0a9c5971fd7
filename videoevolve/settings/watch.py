"""The settings of live sources."""

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from videoevolve.core.hosts import host_rules
from videoevolve.settings.sections import Section


class WatchSettings(Section):
    allowed_hosts: str = ""
    """Comma-separated hosts that a server may open for its callers, as live sources and as webhooks."""
    max_sources: PositiveInt = 16
    segment_seconds: float = Field(default=4.0, ge=1, le=60)
    """A segment ends at the first keyframe after this long."""
    stall_seconds: PositiveFloat = 10.0
    """A stream that sends nothing for this long is opened again."""
    file_idle_seconds: PositiveFloat = 60.0
    """A file that has not grown for this long has ended."""
    alert_confidence: float = Field(default=0.5, gt=0, lt=1)
    """An alert fires from this confidence."""

    @field_validator("allowed_hosts")
    @classmethod
    def _readable(cls, hosts: str) -> str:
        host_rules(hosts)
        return hosts
