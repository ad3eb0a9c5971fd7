"""Reads the first fields of a codec's headers."""


class Unusual(Exception):
    """The stream is damaged, or uses a feature that ties frames together in a way that is not followed here."""


class Bits:
    def __init__(self, head: bytes | memoryview) -> None:
        self._value, self._left = int.from_bytes(head), 8 * len(head)

    def __call__(self, count: int = 1) -> int:
        self._left -= count
        if self._left < 0:
            raise Unusual
        return self._value >> self._left & (1 << count) - 1

    def golomb(self) -> int:
        """An exponential Golomb code: some zeros, then a number one bit longer than they are."""
        zeros = self._left - (self._value & (1 << self._left) - 1).bit_length()
        return self(2 * zeros + 1) - 1
