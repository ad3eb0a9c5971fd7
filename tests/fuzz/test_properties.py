"""The fuzz targets on a few seeded inputs, and on those that once failed. `python -m tests.fuzz` searches for more."""

import random

import pytest

from tests.fuzz import codec_targets, subtitle_targets
from videoevolve.core.errors import InputError
from videoevolve.services.frames.subtitles.files import read_subtitles


@pytest.mark.parametrize(
    ("target", "count", "size"),
    [
        (codec_targets.headers, 2000, 12),
        (codec_targets.valid_streams, 10, 8),
        (codec_targets.damaged_streams, 200, 6),
        (subtitle_targets.stretched_subtitles, 20, 5),
    ],
    ids=["headers", "valid_streams", "damaged_streams", "stretched_subtitles"],
)
def test_a_target_holds_on_random_bytes(target, count, size):
    rng = random.Random(0)
    for _ in range(count):
        target(rng.randbytes(size))


@pytest.mark.parametrize("sample", subtitle_targets.SAMPLES, ids=range(len(subtitle_targets.SAMPLES)))
def test_a_spliced_subtitle_file_is_read_or_refused(sample):
    assert read_subtitles("a.srt", sample, subtitle_targets.DURATION).cues
    rng = random.Random(sample)
    for _ in range(200):
        other = rng.choice(subtitle_targets.SAMPLES)
        cut, taken = rng.randrange(len(sample)), rng.randrange(len(other))
        piece = other[taken : taken + rng.randrange(12)]
        subtitle_targets.subtitles(sample[:cut] + piece + sample[cut + rng.randrange(6) :])


@pytest.mark.parametrize(
    "text",
    [
        "<SAMI><SYNC><P>no start",
        "<SAMI><SYNC Start=1><P>a<![b]>",
        f'<tt><body><p begin="1s" end="{"9" * 400}s">endless</p></body></tt>',
        '<tt frameRate="1e-320"><body><p begin="1s" end="50f">a</p><p begin="9f">b</p></body></tt>',
    ],
    ids=["no start", "marked section", "endless", "no frame rate"],
)
def test_broken_markup_and_impossible_times_are_refused(text):
    with pytest.raises(InputError, match="cannot be read as subtitles"):
        read_subtitles("a.srt", text.encode(), 60)
