"""Reads the fields of a codec's headers, which are packed bit by bit."""


class UnsupportedStream(Exception):
    """The stream is damaged, or uses a feature that ties frames together in a way that is not followed here."""


class BitReader:
    """Reads from the most significant bit on. Raises UnsupportedStream where the bytes run out."""

    def __init__(self, head: bytes | memoryview) -> None:
        self._value, self._left = int.from_bytes(head), 8 * len(head)

    def read(self, count: int) -> int:
        self.skip(count)
        return (self._value >> self._left) & ((1 << count) - 1)

    def flag(self) -> bool:
        return bool(self.read(1))

    def skip(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise UnsupportedStream

    def golomb(self) -> int:
        """An exponential Golomb code: some zeros, then a number one bit longer than they are."""
        unread = self._value & ((1 << self._left) - 1)
        zeros = self._left - unread.bit_length()
        return self.read(2 * zeros + 1) - 1
