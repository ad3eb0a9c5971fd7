"""Places a source's packets on a timeline that never runs backwards, and that timeline on the wall clock."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
from av.packet import Packet

LONGEST_STEP = 5.0
"""The most seconds between two pictures of a stream that has lost nothing."""
UNKNOWN_STEP = 0.04
SHORTEST_GAP = 1.5
LONGEST_FILE_PAUSE = 600.0
BACKWARD_JITTER = 1.0
MOST_REORDERED = 16
"""The most pictures that H.264 and H.265 may decode before an earlier one is shown."""
SOUND_DISTANCE = 10.0
"""How far sound may lie from the pictures around it and still count as on their clock."""
LATENESS_SECONDS = 3.0
LATENESS_WINDOW = 15.0
"""Footage that has been late for this long is not in a burst after a hold-up: the source has paused its clock."""


@dataclass(frozen=True, slots=True)
class PacketTime:
    time: float
    """When the packet is shown, in seconds on the timeline."""
    after_gap: bool = False
    after_jump: bool = False
    """Whether the source's clock has just jumped. The timeline leaves the jump out."""


class SourceClock:
    """The leading stream, which is the picture where there is one, sets the timeline. Sound follows it.

    `origin` is the Unix time of the timeline's zero, and `delay` how late footage may arrive when all is well.
    """

    def __init__(
        self, origin: float, delay: float, *, is_file: bool, has_gaps: bool, now: Callable[[], float] = time.time
    ) -> None:
        self.origin = origin
        self.step = 0.0
        """The usual seconds from one leading packet to the next."""
        self._tolerance = delay + LATENESS_SECONDS
        self._is_file = is_file
        self._has_gaps = has_gaps
        self._now = now
        self._shift: float | None = None
        self._sound_shift = 0.0
        self._latest = 0.0
        self._has_begun = False
        self._decode_stamp: float | None = None
        self._arrival = now()
        self._late_since: float | None = None
        self._least_lateness = 0.0

    def place(self, packet: Packet[Any]) -> PacketTime:
        decode_stamp, stamp = _seconds(packet, packet.dts), _stamp(packet)
        self.step = self.step or min(_seconds(packet, packet.duration) or 0.0, LONGEST_STEP)
        if stamp is not None and decode_stamp is not None and self._is_garbled(stamp - decode_stamp):
            stamp = decode_stamp
        if stamp is None or self._shift is None:
            self._latest += (self.step or UNKNOWN_STEP) if self._has_begun else 0.0
            self._has_begun = True
            if stamp is None:  # a raw stream has no timestamps, and RTSP often has none for its first picture
                return PacketTime(self._latest)
            self._shift = self._latest - stamp
        # Pictures are shown out of order, so only the times of decoding tell a jump from a reordering.
        if decode_stamp is not None and self._decode_stamp is not None:
            step = decode_stamp - self._decode_stamp
        else:
            step = stamp + self._shift - self._latest
            step = 0.0 if -LONGEST_STEP < step < 0 else step
        if after_jump := self._is_jump(step, stamp + self._shift):
            waited = self._now() - self._arrival
            step = waited if waited > self._tolerance and not self._is_file else self.step
            self._shift = self._latest + step - stamp
        after_gap = self._is_gap(step, packet.is_keyframe)
        if 0 < step <= LONGEST_STEP and not after_gap:
            self.step = step
        self._decode_stamp, self._arrival = decode_stamp, self._now()
        self._latest = max(self._latest, stamp + self._shift)
        self._note_lateness()
        return PacketTime(stamp + self._shift, after_gap, after_jump)

    def place_sound(self, packet: Packet[Any]) -> float | None:
        """None for sound that cannot be placed yet. Sound crosses a jump a little before or after the picture."""
        stamp = _stamp(packet)
        if stamp is None or self._shift is None:
            return None
        distance = LONGEST_FILE_PAUSE if self._is_file and not self._has_gaps else SOUND_DISTANCE
        fitting = [shift for shift in (self._shift, self._sound_shift) if abs(stamp + shift - self._latest) < distance]
        self._sound_shift = fitting[0] if fitting else self._latest - stamp
        return stamp + self._sound_shift

    def catch_up(self) -> bool:
        """Moves the timeline later if footage has long been arriving late, and says whether it did."""
        if self._late_since is None or self._now() - self._late_since < LATENESS_WINDOW:
            return False
        self.origin += self._least_lateness
        self._late_since = None
        return True

    def _is_garbled(self, shown_after: float) -> bool:
        """Whether a picture is shown longer after its decoding than reordering explains, as after damage in transit."""
        return self._has_gaps and not -BACKWARD_JITTER < shown_after < max(LONGEST_STEP, MOST_REORDERED * self.step)

    def _is_jump(self, step: float, time_if_true: float) -> bool:
        """A long step forwards is lost footage if that much time has really passed."""
        if step < -BACKWARD_JITTER:
            return True
        if self._is_file:
            return step > LONGEST_FILE_PAUSE
        return step > LONGEST_STEP and self.origin + time_if_true > self._now() + self._tolerance

    def _is_gap(self, step: float, is_keyframe: bool) -> bool:
        """A short pause in the middle of a group of pictures is a still scene, of which some sources send little."""
        is_unusual = is_keyframe and self.step > 0 and step > max(SHORTEST_GAP, 4 * self.step)
        return self._has_gaps and (step > LONGEST_STEP or is_unusual)

    def _note_lateness(self) -> None:
        lateness = self._arrival - self.origin - self._latest
        if self._is_file or lateness < self._tolerance:
            self._late_since = None
        elif self._late_since is None:
            self._late_since, self._least_lateness = self._arrival, lateness
        else:
            self._least_lateness = min(self._least_lateness, lateness)


def _stamp(packet: Packet[Any]) -> float | None:
    return _seconds(packet, packet.dts if packet.pts is None else packet.pts)


def _seconds(packet: Packet[Any], ticks: int | None) -> float | None:
    return None if ticks is None or not packet.time_base else float(ticks * packet.time_base)
