"""What the store keeps of each watched source, including the lease of the process that runs it."""

from dataclasses import dataclass, field, replace

from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.ports import Store
from videoevolve.library.watching.types import FINAL_STATES, SourceView


@dataclass(frozen=True, slots=True)
class SourcePlan:
    """All that a process needs in order to run a source."""

    source: bytes = field(repr=False)
    """An address or a path. A path need not be valid text."""
    keep: float | None
    language: str
    by_owner: bool
    """Whether the data folder's owner asked for it, who may open any host and any file."""


@dataclass(frozen=True, slots=True)
class SourceRecord:
    view: SourceView
    plan: SourcePlan | None = None
    """Stored only while a server runs the source, so that no other password is ever written down."""
    worker: str = ""
    """The process that holds the lease. Empty where any server may take the source at once."""
    renewals: int = 0
    """Rises while the worker lives. Others time its silence by their own clocks, so no clocks need agree."""
    stop_requested: bool = False

    @property
    def is_over(self) -> bool:
        return self.view.state in FINAL_STATES


class SourceRecords:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored: dict[str, bytes] = {}

    async def read(self) -> dict[str, SourceRecord]:
        """By video id. A damaged record counts as missing, and `write` replaces it."""
        self._stored = await self._store.list_sources()
        records = {video_id: loads_if_whole(data, SourceRecord) for video_id, data in self._stored.items()}
        return {video_id: record for video_id, record in records.items() if record}

    async def write(self, record: SourceRecord) -> None:
        """Raises Conflict if another process has written since the last `read`, and NotFound if the video is gone."""
        video_id = record.view.video_id
        data = dumps(replace(record, plan=None, worker="", stop_requested=False) if record.is_over else record)
        await self._store.swap_source(video_id, self._stored.get(video_id, b""), data)
        self._stored[video_id] = data
