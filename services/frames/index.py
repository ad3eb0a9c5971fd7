"""Where each picture of a video lies, when it is shown, and where decoding must start to reach it."""

import mmap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PACKET = np.dtype([("time", "<i8"), ("pts", "<i8"), ("position", "<i8"), ("size", "<i4"), ("flags", "<i4")])
"""A row for each packet: its time on the player's clock, the file's own timestamp, and where its bytes lie."""
SHOWN = np.dtype([("time", "<i8"), ("packet", "<i4"), ("anchor", "<i4")])
"""A row for each picture that a player shows. Its `anchor` is the keyframe from which it is decoded."""
KEY, HIDDEN = 1, 2
"""A packet's flags: it is a keyframe, or it is decoded but never shown."""
UNKNOWN = -(2**63)
"""The `pts` of a packet that has none."""
BLOCK = 2**15
"""How many rows are worked on at a time, which keeps temporary arrays small."""


def new_table(rows: int, kind: np.dtype[Any]) -> NDArray[Any]:
    """An array of zeros in mapped memory. On the heap, malloc would keep a long video's tables after they are freed."""
    return np.frombuffer(mmap.mmap(-1, max(1, rows) * kind.itemsize), kind)[:rows]


@dataclass(frozen=True, slots=True)
class Index:
    """Two tables: `packets` in the file's order, and `shown` in the player's. Times are in microseconds."""

    packets: NDArray[Any]
    shown: NDArray[Any]
    maps: tuple[mmap.mmap, ...] = ()

    @classmethod
    def of(cls, packets: NDArray[Any]) -> "Index":
        """The index of these packets. Works out the order of their pictures, and each one's anchor."""
        times, flags = packets["time"], packets["flags"]
        keys = np.flatnonzero(flags & KEY).astype(np.int32)
        if not keys.size:
            keys = np.zeros(min(1, len(packets)), np.int32)
        by_time = np.argsort(times, kind="stable")
        shown, count = new_table(len(packets), SHOWN), 0
        for order in np.array_split(by_time, 1 + len(packets) // BLOCK):
            order = order[(flags[order] & HIDDEN == 0) & (times[order] >= 0)]
            group = np.searchsorted(keys, order, side="right") - 1
            # In an open group of pictures, those shown before their keyframe refer to the group before.
            group -= times[order] < times[keys[group]]
            order, group = order[group >= 0], group[group >= 0]
            rows = shown[count : count + len(order)]
            count += len(order)
            rows["time"], rows["packet"], rows["anchor"] = times[order], order, keys[group]
        return cls(packets, shown[:count])

    @classmethod
    def load(cls, folder: Path) -> "Index":
        """A saved index. Its files are memory-mapped, so a look at a long video costs no more than at a short one."""
        packets, shown = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("packets", "shown"))
        return cls(np.asarray(packets), np.asarray(shown), (packets.base, shown.base))

    def release(self) -> None:
        """Give back the pages that were read, or a pass over the video would end up holding them all."""
        if hasattr(mmap, "MADV_DONTNEED"):
            for each in self.maps:
                each.madvise(mmap.MADV_DONTNEED)

    def time_of(self, packet: int) -> int:
        return int(self.packets["time"][packet])

    def first_from(self, time: int) -> int:
        """The row of `shown` with the first picture at or after this time; its length if there is none."""
        return int(np.searchsorted(self.shown["time"], time))

    def anchor_before(self, packet: int, lead: int) -> int:
        """A keyframe that comes at least `lead` before this packet, or the first one."""
        row = max(0, self.first_from(self.time_of(packet) - lead) - 1)
        return min(packet, int(self.shown["anchor"][row]))
