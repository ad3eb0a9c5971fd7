"""Rewrites a constraint as a JSON schema that every server's strict mode accepts, and converts the reply back.

The portable form has an object at its root, every property required, no others allowed, and no references.
"""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from videoevolve.core.generation import Constraint
from videoevolve.engines.endpoint import Json

WRAPPER = "reply"
"""The one property of the object that wraps a reply which is not itself an object."""
BOUNDS = ("minItems", "maxItems", "minLength", "maxLength", "minimum", "maximum", "pattern")
"""The keywords that some hosted APIs refuse: Claude all of them, and Gemini when they allow too many combinations."""
KEPT = {"type", "enum", "description", *BOUNDS}
TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class PortableSchema:
    """A constraint's portable form, in `schema`, and what is needed to undo it in a reply."""

    def __init__(self, constraint: Constraint) -> None:
        self._choices = {_canonical(_parsed(choice, choice)): choice for choice in constraint.choices}
        asked = _of_choices(constraint.choices) if constraint.choices else json.loads(constraint.schema)
        self._optional: set[tuple[str, ...]] = set()
        inner = self._strict(asked, asked, ())
        self._wrapped = inner.get("type") != "object"
        self.schema = _object({WRAPPER: inner}) if self._wrapped else inner

    def restore(self, text: str) -> str:
        """The reply in the shape that was asked for. One that does not fit is returned as it came."""
        if (value := _parsed(text, None)) is None:
            return text
        if self._wrapped and isinstance(value, dict) and list(value) == [WRAPPER]:
            value = value[WRAPPER]
        if self._choices and isinstance(value, str):
            return value
        plain = json.dumps(self._without_nulls(value, ()), ensure_ascii=False, separators=(",", ":"))
        return self._choices.get(_canonical(value), plain)

    def _strict(self, node: Json, root: Json, path: tuple[str, ...]) -> Json:
        """The portable form of one node. An optional property becomes a required one that may be null."""
        if "$ref" in node:
            target = root
            for step in node["$ref"].split("/")[1:]:
                target = target[step]
            return self._strict(target, root, path)
        if branches := node.get("anyOf") or node.get("oneOf"):
            return {"anyOf": [self._strict(branch, root, path) for branch in branches]}
        strict = {key: value for key, value in node.items() if key in KEPT}
        if "const" in node:
            strict["enum"] = [node["const"]]
        if "enum" in strict and "type" not in strict:
            kinds = list(dict.fromkeys(TYPES[type(value)] for value in strict["enum"]))
            strict["type"] = kinds[0] if len(kinds) == 1 else kinds
        if "array" in strict.get("type", ""):
            strict["items"] = self._strict(node.get("items") or {"type": "string"}, root, path)
        if "properties" in node or "object" in strict.get("type", ""):
            properties = {}
            for name, inner in node.get("properties", {}).items():
                properties[name] = self._strict(inner, root, (*path, name))
                if name not in node.get("required", ()):
                    self._optional.add((*path, name))
                    properties[name] = {"anyOf": [properties[name], {"type": "null"}]}
            return _object(properties) | strict
        return strict

    def _without_nulls(self, value: Any, path: tuple[str, ...]) -> Any:
        """The value without the nulls that stand for optional properties which were left out."""
        if isinstance(value, list):
            return [self._without_nulls(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            name: self._without_nulls(item, (*path, name))
            for name, item in value.items()
            if item is not None or (*path, name) not in self._optional
        }


def without_bounds(schema: Json) -> Json:
    """A portable schema with the same shape, and no limits on lengths or values."""
    loose = {key: value for key, value in schema.items() if key not in BOUNDS}
    if "items" in schema:
        loose["items"] = without_bounds(schema["items"])
    if "anyOf" in schema:
        loose["anyOf"] = [without_bounds(branch) for branch in schema["anyOf"]]
    if "properties" in schema:
        loose["properties"] = {name: without_bounds(inner) for name, inner in schema["properties"].items()}
    return loose


def _of_choices(choices: tuple[str, ...]) -> Json:
    """A schema that admits each of the choices.

    Strict mode allows no quotes in an enum, and few long values, so choices that are JSON objects are described field
    by field. That also admits combinations which are not choices; the caller's check catches them.
    """
    words, shapes = [], defaultdict[tuple[str, ...], list[Json]](list)
    for choice in choices:
        value = _parsed(choice, None)
        if isinstance(value, dict) and all(type(field) in TYPES for field in value.values()):
            shapes[tuple(value)].append(value)
        else:
            words.append(choice)
    branches = [
        _object({name: {"enum": list(dict.fromkeys(value[name] for value in values))} for name in names})
        for names, values in shapes.items()
    ] + ([{"enum": words}] if words else [])
    return branches[0] if len(branches) == 1 else {"anyOf": branches}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _parsed(text: str, otherwise: Any) -> Any:
    # Not strict, since xgrammar lets raw control characters into a string of bounded length.
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    return otherwise


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
