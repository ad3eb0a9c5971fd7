"""A model's tokenizer, run in a child process.

The tokenizers library holds Python's global lock while it reads a tokenizer.json, which takes a second or more for a
multilingual vocabulary. In a child, that overlaps with importing torch, and never stalls a server's other requests.
"""

import json
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, cast

from videoevolve.core.errors import ModelRejected, Unavailable
from videoevolve.engines.hub import pick_device

if TYPE_CHECKING:
    import torch

WORKER = Path(__file__).with_name("tokenizer_worker.py")


class TokenizerProcess:
    """Starts loading at once, without waiting. Its methods block, and any thread may call them.

    The child ends when this object is dropped or this process ends.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "tokenizer.json"
        if not self._path.is_file():
            raise ModelRejected(f"The model in {folder} has no tokenizer.json")
        self._lock = threading.Lock()
        self._start()

    def encode(
        self,
        texts: Sequence[str] | Sequence[tuple[str, str]],
        max_tokens: int,
        *,
        pad_to_max: bool = False,
        truncation_side: Literal["left", "right"] = "right",
    ) -> dict[str, "torch.Tensor"]:
        """A model's keyword arguments for texts or pairs of texts, padded on the right and placed on its device."""
        import torch

        inputs = self._call("encode", list(texts), max_tokens, pad_to_max, truncation_side)
        return {name: torch.tensor(rows, dtype=torch.long, device=pick_device()) for name, rows in inputs.items()}

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each whole text, with no special tokens and no padding."""
        rows: list[list[int]] = self._call("token_ids", list(texts))
        return rows

    def token_id(self, token: str) -> int | None:
        """The id of one entry of the vocabulary, or None if there is no such entry."""
        found: int | None = self._call("token_id", token)
        return found

    def offsets(self, texts: Sequence[str], max_tokens: int) -> list[list[tuple[int, int]]]:
        """The range of characters behind each token that `encode` gives, except its padding."""
        rows: list[list[tuple[int, int]]] = self._call("offsets", list(texts), max_tokens)
        return rows

    def decode(self, rows: list[list[int]]) -> list[str]:
        """The text of each row of token ids, without special tokens."""
        texts: list[str] = self._call("decode", rows)
        return texts

    def _start(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", WORKER, self._path, _pad_token(self._path.parent)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._stop = weakref.finalize(self, _end, self._child)

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if self._child.poll() is not None:
                self._stop()
                self._start()
            requests, replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
            try:
                pickle.dump((method, arguments), requests)
                requests.flush()
                result, error = pickle.load(replies)
            except (OSError, EOFError, pickle.UnpicklingError):
                self._stop()
                raise Unavailable(f"The process that runs {self._path} ended, perhaps for lack of memory") from None
            except BaseException:
                self._stop()  # otherwise the next call would read this one's reply
                raise
        if error is not None:
            raise ModelRejected(f"The tokenizer {self._path} failed: {error}")
        return result


def _pad_token(folder: Path) -> str:
    path = folder / "tokenizer_config.json"
    token = json.loads(path.read_bytes()).get("pad_token") if path.is_file() else None
    return str(token["content"] if isinstance(token, dict) else token or "<pad>")


def _end(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), child:  # leaving the block closes the pipes and waits
        child.kill()
