"""Fuzz targets for the subtitle parsers. Each takes any bytes, and raises if a property fails."""

import math
from itertools import pairwise

from videoevolve.core.errors import InputError
from videoevolve.services.frames.subtitles.clock import VideoClock
from videoevolve.services.frames.subtitles.files import read_subtitles

DURATION = 600.0
CLOCK = VideoClock(frame_rate=25.0, timecode=3600.0, past_the_hour=65)
STRETCHED_BYTES = 100_000

SAMPLES = tuple(
    sample.encode()
    for sample in (
        "1\n00:00:01,000 --> 00:00:02,500\n<i>ANN: Hello &amp; welcome.</i>\n\n"
        "2\n00:00:02,500 --> 00:00:04,000\n{\\an8}- Tom Reed (host): Größe 明日\n",
        "WEBVTT\n\nNOTE a remark\n\nfirst\n00:01.000 --> 00:02.000 line:0\n<v.loud Ann>one <00:00:01.500><c>two</c>\n\n"
        "00:02.000 --> 00:03.000\n<ruby>明<rt>a</rt></ruby><br>ISO 100 f 2.8 alt -3\n",
        "0:00:01.000,0:00:02.000\none[br]two\n\n0:00:02.000,0:00:03.000\ntwo\nthree\n",
        "[Events]\nFormat: Start, End, Name, Text\nDialogue: 0:00:01.00,0:00:02.00,Ann,{\\p1}m 0 0{\\p0}one\\Ntwo\n",
        '<tt xmlns="urn:t" frameRate="25" frameRateMultiplier="1000 1001" tickRate="10"><body>'
        '<div timeContainer="seq"><p begin="1s" dur="20t">one<br/><span ruby="text">a</span></p>'
        '<p begin="00:00:03:10" end="5.5s">two</p></div></body></tt>',
        "<SAMI><BODY><SYNC Start=1000><P Class=EN>one<br><b>two</b><SYNC Start=2000><P>&nbsp;</BODY></SAMI>",
        "{1}{1}25.0\n{25}{50}{y:i}{c:$0000ff}{s:12}{P:1,2}one|two\n{60}{}three\n",
        "[10][20]/one|two\n[30][40]three\n",
        "Title\n00:01:05 Ann: one\n[01:09 - 01:12] two\n[Tom] 00:01:15\nthree\nAnn  1:20\nfour\n",
    )
)
"""One small file of each format."""


def subtitles(data):
    """A file is refused with an InputError, or gives ordered cues that start in the video and can be stored."""
    try:
        cues = read_subtitles("fuzz.srt", data, DURATION, CLOCK).cues
    except InputError:
        return
    assert cues and all(before.start <= after.start for before, after in pairwise(cues))
    for cue in cues:
        assert 0 <= cue.start < DURATION and cue.start <= cue.end and math.isfinite(cue.end)
        assert cue.text.strip() and (cue.text + cue.speaker).encode()


def stretched_subtitles(data):
    """Repeats a few bytes of a sample many times, which turns any quadratic step into a hang."""
    if len(data) < 4:
        return
    sample = SAMPLES[data[0] % len(SAMPLES)]
    start = data[1] % len(sample)
    end = start + data[2] % 16
    run = sample[start:end] + data[4:12]
    count = (400, STRETCHED_BYTES // max(1, len(run)))[data[3] % 2]
    subtitles(sample[:start] + run * count + sample[end:])
