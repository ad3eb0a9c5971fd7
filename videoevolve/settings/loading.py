"""Combining flags, environment variables, the settings file and the profile's defaults into `Settings`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)

from videoevolve.settings.files import PREFIX, explain, read_toml
from videoevolve.settings.profiles import notes_defaults, profile_defaults
from videoevolve.settings.root import Settings
from videoevolve.settings.trees import Tree, flattened, merge


def load_settings(config: Path | None = None, /, **flags: Any) -> Settings:
    """`flags` are top-level keys, with a dict for a section; None means not given."""
    given = merge(_from_environment(os.environ), {key: value for key, value in flags.items() if value is not None})
    named = given.pop("config", None)
    default_home = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "videoevolve"
    path = Path(config or named or Path(given.get("home", default_home)) / "config.toml").expanduser()
    from_file = read_toml(path) if config or named or path.is_file() else {}
    given_keys = flattened(merge(from_file, given) if config or named else given)
    given = merge(from_file, given)
    given["home"] = Path(str(given.get("home", default_home))).expanduser().absolute()
    try:
        tree = merge(profile_defaults(Settings.model_validate(given)), given)
        settings = Settings.model_validate(merge({"models": {"notes": notes_defaults(tree["models"])}}, tree))
    except ValidationError as error:
        raise explain(error, path if path.is_file() else None) from None
    settings._given_keys = frozenset(given_keys)
    return settings


def _from_environment(environment: Mapping[str, str]) -> Tree:
    """`VIDEOEVOLVE_MODELS__WRITER__URL` is `models.writer.url`."""
    tree: Tree = {}
    for name, value in environment.items():
        if name.startswith(PREFIX) and (value or "__" in name):  # empty turns a nested setting, such as a model, off
            branch: Any = value
            for key in reversed(name.removeprefix(PREFIX).lower().split("__")):
                branch = {key: branch}
            tree = merge(tree, branch)
    return tree
