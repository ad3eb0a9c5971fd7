from fractions import Fraction

import av
import pytest

from videoevolve.services.frames.capture.source_clock import SourceClock


class Stream:
    """Ten pictures a second, whose timestamps and times of arrival the test chooses."""

    def __init__(self):
        self.now = 1000.0
        self.clock = SourceClock(self.now, 0.0, is_file=False, has_gaps=True, now=lambda: self.now)

    def play(self, first_stamp, seconds, *, in_a_burst=False):
        """Returns the first picture's placement."""
        placements = []
        for number in range(10 * seconds):
            packet = av.Packet(b"picture")
            packet.time_base, packet.pts, packet.dts = Fraction(1, 10), *[10 * first_stamp + number] * 2
            placements.append(self.clock.place(packet))
            self.now += 0 if in_a_burst else 0.1
        return placements[0]


@pytest.mark.parametrize("stamp", [0, 3600])
def test_a_jump_that_no_time_accounts_for_is_left_out(stamp):
    stream = Stream()
    stream.play(100, 10)
    placement = stream.play(stamp, 1)
    assert (placement.time, placement.after_jump, placement.after_gap) == (pytest.approx(10), True, False)


@pytest.mark.parametrize(("stamp", "is_jump"), [(118, False), (0, True)])
def test_a_silence_is_a_gap_whatever_the_clock_did_meanwhile(stamp, is_jump):
    stream = Stream()
    stream.play(100, 10)
    stream.now += 8
    placement = stream.play(stamp, 1)
    assert (placement.time, placement.after_jump, placement.after_gap) == (pytest.approx(18), is_jump, True)


def test_footage_that_was_held_up_keeps_its_time():
    stream = Stream()
    stream.play(0, 10)
    stream.now += 8
    stream.play(10, 8, in_a_burst=True)
    stream.play(18, 20)
    assert (stream.clock.catch_up(), stream.clock.origin) == (False, 1000)


def test_a_source_that_paused_its_clock_is_put_back_on_the_wall_clock():
    stream = Stream()
    stream.play(0, 10)
    stream.now += 8
    stream.play(10, 20)
    assert (stream.clock.catch_up(), stream.clock.origin) == (True, pytest.approx(1008))


@pytest.mark.parametrize("shown", [800_000, -800_000])
def test_one_garbled_timestamp_does_not_move_the_timeline(shown):
    stream = Stream()
    stream.play(100, 10)
    packet = av.Packet(b"picture")
    packet.time_base, packet.pts, packet.dts = Fraction(1, 10), shown, 1100
    assert stream.clock.place(packet).time == pytest.approx(10)
    assert stream.play(0, 1).time == pytest.approx(10.1)
