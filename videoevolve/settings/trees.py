"""Nested dicts of settings, as they come from TOML, flags or variables, before they are validated."""

from typing import Any

Tree = dict[str, Any]


def flattened(tree: Tree, prefix: str = "") -> Tree:
    """The values of a tree, by dotted key."""
    flat: Tree = {}
    for key, value in tree.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def merge(under: Tree, over: Tree) -> Tree:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both else value
    return merged
