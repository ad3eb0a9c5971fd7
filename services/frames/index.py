"""Where each picture of a video lies, when it is shown, and where decoding must start to reach it."""

import mmap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PACKET = np.dtype([("time", "<i8"), ("pts", "<i8"), ("position", "<i8"), ("size", "<i4"), ("flags", "<i4")])
SHOWN = np.dtype([("time", "<i8"), ("packet", "<i4"), ("anchor", "<i4")])
KEY, HIDDEN = 1, 2
UNKNOWN = -(2**63)
BLOCK = 2**15


def new_table(rows: int, kind: np.dtype[Any]) -> NDArray[Any]:
    """Outside the heap, since malloc would keep tens of megabytes of a long video's tables after they are freed."""
    return np.frombuffer(mmap.mmap(-1, max(1, rows) * kind.itemsize), kind)[:rows]


@dataclass(frozen=True, slots=True)
class Index:
    """`packets` is in the file's order. `shown` is in the player's; its `anchor` is the keyframe to start from."""

    packets: NDArray[Any]
    shown: NDArray[Any]
    maps: tuple[mmap.mmap, ...] = ()

    @classmethod
    def of(cls, packets: NDArray[Any]) -> "Index":
        times, flags = packets["time"], packets["flags"]
        keys = np.flatnonzero(flags & KEY).astype(np.int32)
        if not keys.size:
            keys = np.zeros(min(1, len(packets)), np.int32)
        by_time, shown, count = np.argsort(times, kind="stable"), new_table(len(packets), SHOWN), 0
        for order in np.array_split(by_time, 1 + len(packets) // BLOCK):
            order = order[(flags[order] & HIDDEN == 0) & (times[order] >= 0)]
            group = np.searchsorted(keys, order, side="right") - 1
            # In an open group, pictures shown before their keyframe refer to the group before.
            group -= times[order] < times[keys[group]]
            order, group = order[group >= 0], group[group >= 0]
            rows = shown[count : (count := count + len(order))]
            rows["time"], rows["packet"], rows["anchor"] = times[order], order, keys[group]
        return cls(packets, shown[:count])

    @classmethod
    def load(cls, folder: Path) -> "Index":
        """Mapped, not read, so that a look at a long video costs what one at a short video does."""
        packets, shown = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("packets", "shown"))
        return cls(np.asarray(packets), np.asarray(shown), (packets.base, shown.base))

    def release(self) -> None:
        """Give back the pages that were read, or a pass over the video would end up holding them all."""
        for each in self.maps if hasattr(mmap, "MADV_DONTNEED") else ():
            each.madvise(mmap.MADV_DONTNEED)

    def first_from(self, time: int) -> int:
        """The row of `shown` with the first picture at or after this time; its length if there is none."""
        return int(np.searchsorted(self.shown["time"], time))

    def anchor_before(self, packet: int, lead: int) -> int:
        """A keyframe that comes at least `lead` before this packet, or the first one."""
        row = max(0, self.first_from(int(self.packets["time"][packet]) - lead) - 1)
        return min(packet, int(self.shown["anchor"][row]))
