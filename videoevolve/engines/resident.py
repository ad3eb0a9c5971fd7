"""Keeping a model in memory only while it is in use."""

import ctypes
import gc
import sys
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

IDLE_SECONDS = 900.0


class Resident(Generic[T]):
    """Loads a value at the first `get`, and lets go of it after `idle_seconds` without another. `get` blocks."""

    def __init__(self, load: Callable[[], T], idle_seconds: float = IDLE_SECONDS) -> None:
        self._load, self._idle_seconds = load, idle_seconds
        self._lock = threading.Lock()
        self._value: T | None = None
        self._last_used = 0.0

    def get(self) -> T:
        with self._lock:
            if self._value is None:
                self._value = self._load()
                self._check_after(self._idle_seconds)
            self._last_used = time.monotonic()
            return self._value

    def release(self) -> None:
        """Lets go of the value now. Whoever is using it keeps it until they finish."""
        with self._lock:
            self._value = None

    def _check_after(self, seconds: float) -> None:
        timer = threading.Timer(seconds, self._release_if_idle)
        timer.daemon = True
        timer.start()

    def _release_if_idle(self) -> None:
        with self._lock:
            left = self._last_used + self._idle_seconds - time.monotonic()
            if left > 0:
                self._check_after(left)
                return
            self._value = None
        return_memory()


def return_memory() -> None:
    """Frees what is no longer used, and hands it back to the system."""
    gc.collect()  # a model's modules refer to each other, so only a collection frees them
    torch = sys.modules.get("torch")
    if torch is not None and torch.accelerator.is_available():
        torch.accelerator.empty_cache()
    trim_heap()


def trim_heap() -> None:
    """Hands freed memory back to the system. glibc keeps it until asked; other C libraries have no such call."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
