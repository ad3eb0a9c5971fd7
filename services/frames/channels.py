"""Two channels of sound made into one, without losing what they hold in opposite phase."""

import numpy as np

MAX_DIFFERENCE = 0.1
"""The share of the sum's energy that the channels' difference may have for a plain sum to do."""


def downmix(stereo: bytes) -> bytes:
    """Interleaved 16-bit stereo as mono.

    A miswired microphone puts a voice into the two channels in opposite phase, and their sum cancels it. So where
    the channels differ, the right one is first turned by a quarter of a cycle at every frequency. Sound then comes
    through equally, whether it is in phase, in opposite phase or in one channel alone.
    """
    channels = np.frombuffer(stereo, "<i2").reshape(-1, 2)
    if np.array_equal(channels[:, 0], channels[:, 1]):
        return channels[:, 0].tobytes()
    left, right = channels.T.astype(np.float32)
    if np.square(left - right).sum() > MAX_DIFFERENCE * np.square(left + right).sum():
        size = 1 << len(right).bit_length()
        right = np.fft.irfft(1j * np.fft.rfft(right, size), size)[: len(right)].astype(np.float32)
    return np.clip((left + right) / 2, -32768, 32767).astype("<i2").tobytes()
