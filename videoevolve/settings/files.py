"""Reading a settings file, and reporting which line or variable holds a bad value."""

import os
import tomllib
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

from pydantic import (
    ValidationError,
)

from videoevolve.core.errors import InputError
from videoevolve.core.text import decode_text
from videoevolve.settings.trees import Tree

PREFIX = "VIDEOEVOLVE_"
"""What the name of every environment variable of ours starts with."""


def read_toml(path: Path) -> Tree:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None


def explain(error: ValidationError, path: Path | None) -> InputError:
    """The first fault in one line, with the variable or the file's line that set it. Values may be keys: none shows."""
    fault = error.errors()[0]
    keys = [key for key in fault["loc"] if isinstance(key, str)]
    unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    message = f"{'.'.join(keys)}: {'there is no such setting' if unknown else fault['msg']}"
    variable = PREFIX + "__".join(keys).upper()
    if name := next((name for name in os.environ if f"{name}__".startswith(f"{variable}__")), None):
        return InputError(f"{name}: {message}")
    if path is None:
        return InputError(message)
    lines = read_text(path).splitlines()
    for count in range(1, len(lines) + 1):  # tomllib keeps no positions: the line is the first by which the key is set
        with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
            reduce(getitem, keys, tomllib.loads("\n".join(lines[:count])))
            return InputError(f"{path}, line {count}: {message}")
    return InputError(f"{path}: {message}")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
