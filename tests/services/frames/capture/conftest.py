import io
from dataclasses import dataclass, field
from itertools import pairwise

import av
import cv2
import pytest

from tests.scripted.videos import read_stamp
from videoevolve.core.capture import RecordedSegment
from videoevolve.library.addresses import ANY_HOST
from videoevolve.services.frames.capture.recorder import Recorder
from videoevolve.settings import WatchSettings


@dataclass
class Recorded:
    segments: list = field(default_factory=list)
    notices: list = field(default_factory=list)

    @property
    def pictures(self):
        """The time that each recorded picture spells. Every segment is decoded alone."""
        frames = (frame for segment in self.segments for frame in av.open(io.BytesIO(segment.data)).decode(video=0))
        return [read_stamp(cv2.imencode(".png", frame.to_ndarray(format="bgr24"))[1]) for frame in frames]

    @property
    def sound_seconds(self):
        frames = (frame for segment in self.segments for frame in av.open(io.BytesIO(segment.data)).decode(audio=0))
        return sum(frame.samples / frame.sample_rate for frame in frames)

    @property
    def gaps(self):
        """The seconds lost before each segment that does not join the one before, with the reason."""
        lost = ((b.started_at - a.started_at - a.duration, b.gap_reason) for a, b in pairwise(self.segments))
        return [(round(seconds, 1), reason) for seconds, reason in lost if abs(seconds) > 0.001]

    def shows(self, *ranges):
        """Whether the pictures are exactly those of these ranges of seconds, at five a second."""
        return self.pictures == [number / 5 for start, end in ranges for number in range(5 * start, round(5 * end))]


@pytest.fixture
def record():
    def run(source, *, hosts=ANY_HOST, position="", until=lambda recorded: False, **settings):
        """Records until the source ends, or stops it once `until` holds."""
        settings = WatchSettings(**{"segment_seconds": 2, "file_idle_seconds": 0.3} | settings)
        recorder, recorded = Recorder(source, hosts, settings, position), Recorded()
        for event in recorder.record():
            if isinstance(event, RecordedSegment):
                recorded.segments.append(event)
            else:
                recorded.notices.append(event.message if event.connected else f"{event.message}; trying again")
            if until(recorded):
                recorder.stop()
        return recorded

    return run
