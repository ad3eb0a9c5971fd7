"""A caller's JSON schema, checked and written out in the plain form that every model server can hold a reply to."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.limits import MAX_SCHEMA_CHARS

MAX_PARTS = 5000
"""The most values in a schema once its references are replaced, which can multiply its size."""
VALUE_KEYWORDS = ("const", "enum", "default", "examples")
"""The keywords that hold data, in which `$ref` is only text."""
NAMING_KEYWORDS = ("properties", "patternProperties", "dependentSchemas")
"""The keywords that hold schemas under names of the caller's choice."""


def plain_schema(text: str) -> dict[str, Any]:
    """The schema with each reference replaced by its target. Raises InputError for one that cannot be filled."""
    import jsonschema

    if len(text) > MAX_SCHEMA_CHARS:
        raise TooLarge(f"the schema is longer than {MAX_SCHEMA_CHARS} characters")
    try:
        given = json.loads(text)
        jsonschema.Draft202012Validator.check_schema(given)
        plain: dict[str, Any] = _inlined(given, given, (), count())
        jsonschema.Draft202012Validator.check_schema(plain)  # a reference may point to what is no schema
    except jsonschema.SchemaError as error:
        raise InputError(f"the schema is not valid at {error.json_path}: {error.message}") from None
    except (ValueError, RecursionError):
        raise InputError("the schema is not JSON, or is nested too deeply") from None
    _check_fillable(plain, "$")
    return plain


def _inlined(node: Any, root: Any, open_refs: tuple[str, ...], parts: Iterator[int]) -> Any:
    """`open_refs` are the references that led to this node, and `parts` counts the nodes so far."""
    if next(parts) > MAX_PARTS:
        raise TooLarge(f"the schema has more than {MAX_PARTS} parts once its references are replaced")
    if isinstance(node, list):
        return [_inlined(item, root, open_refs, parts) for item in node]
    if not isinstance(node, dict):
        return node
    plain: dict[str, Any] = {}
    for key, value in node.items():
        if key in VALUE_KEYWORDS:
            plain[key] = value
        elif key in NAMING_KEYWORDS and isinstance(value, dict):
            plain[key] = {name: _inlined(inner, root, open_refs, parts) for name, inner in value.items()}
        elif key not in ("$ref", "$dynamicRef", "$defs", "definitions"):
            plain[key] = _inlined(value, root, open_refs, parts)
    # Generators wrap a reference in an `allOf` of one, so as to give it a description.
    if isinstance(only := plain.get("allOf"), list) and len(only) == 1 and isinstance(only[0], dict):
        plain = plain.pop("allOf")[0] | plain
    if (ref := node.get("$ref", node.get("$dynamicRef"))) is None:
        return plain
    if ref in open_refs:
        raise InputError(f"the schema's part {ref} holds itself; write out as many levels as are needed")
    return _inlined(_target(root, str(ref)), root, (*open_refs, ref), parts) | plain


def _target(root: Any, ref: str) -> dict[str, Any]:
    """The registry holds only the schema itself, so nothing is ever fetched."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not ref.startswith("#"):
        raise InputError("the schema may refer only to its own parts, as in `#/$defs/name`")
    try:
        target = Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(ref).contents
    except (Unresolvable, ValueError, TypeError):
        target = None
    if not isinstance(target, dict):
        raise InputError(f"the schema refers to a part that it does not have: {ref}")
    return target


def _check_fillable(node: Any, path: str) -> None:
    """Servers hold a reply only to named properties of stated types. Anything looser would come back empty."""

    def refusal(advice: str) -> InputError:
        return InputError(f"a model cannot be held to the schema at {path}: {advice}")

    if not isinstance(node, dict):
        raise refusal("give it a `type`")
    if keyword := next((name for name in ("allOf", "prefixItems") if name in node), None):
        raise refusal(f"write it without `{keyword}`")
    kinds = node.get("type", "")
    if branches := node.get("anyOf") or node.get("oneOf"):
        for branch in branches:
            _check_fillable(branch, path)
    elif "const" in node or "enum" in node:
        values = [node["const"]] if "const" in node else node["enum"]
        if not values or any(isinstance(value, dict | list) for value in values):
            raise refusal("`enum` and `const` take only texts, numbers, truth values and null")
    elif "object" in kinds or "properties" in node:
        if not node.get("properties"):
            raise refusal("name its `properties`, or use a list of objects")
        if unknown := [name for name in node.get("required", ()) if name not in node["properties"]]:
            raise refusal(f"{unknown[0]!r} is `required`, and is not among its `properties`")
        for name, inner in node["properties"].items():
            _check_fillable(inner, f"{path}.{name}")
    elif not kinds:
        raise refusal("give it a `type`")
    if "array" in kinds and node.get("items"):
        _check_fillable(node["items"], f"{path}[]")
