"""The shapes of the Writer's structured replies (the paper's A.1.1 and A.1.2).

The JSON schema that is sent is stricter than the parser here. It asks for every key, for known kinds and for limited
lengths. The parser lets those pass, because not every server enforces a schema.
"""

import json
import re
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from videoevolve.core.generation import Constraint

Word = Annotated[str, Meta(extra_json_schema={"maxLength": 40})]
Phrase = Annotated[str, Meta(extra_json_schema={"maxLength": 80})]
Sentence = Annotated[str, Meta(extra_json_schema={"maxLength": 240})]
Paragraph = Annotated[str, Meta(extra_json_schema={"maxLength": 600})]
MOST_RECORDS = 8
FEW = Meta(extra_json_schema={"maxItems": 4})
SEVERAL = Meta(extra_json_schema={"maxItems": MOST_RECORDS})
MANY = Meta(extra_json_schema={"maxItems": 40})

RELATIONS = ["CAUSES", "LEADS_TO", "CONTINUES", "CONTRASTS_WITH"]
Relation = Annotated[str, Meta(extra_json_schema={"enum": RELATIONS})]
EntityKind = Annotated[
    str, Meta(extra_json_schema={"enum": ["person", "animal", "object", "place", "organisation", "other"]})
]
EventKind = Annotated[str, Meta(extra_json_schema={"enum": ["action", "speech", "scene", "other"]})]
TextKind = Annotated[str, Meta(extra_json_schema={"enum": ["title", "slide", "caption", "sign", "interface", "other"]})]

NO_TIME = -1.0
"""Stands for a time that the model left out."""
TIME_KEYS = {"start", "end", "time", "first_seen"}
SPELLED_TIME = re.compile(r"((?:\d{1,4}:){0,2}\d{1,6}(?:\.\d+)?) ?s?")


class Shape(msgspec.Struct, forbid_unknown_fields=True):
    """The base of a whole reply. An unknown key is refused: it may be a misnamed list, whose records would be lost."""


S = TypeVar("S", bound=Shape)


class EntityReply(msgspec.Struct):
    name: Word
    type: EntityKind = "other"
    attributes: Annotated[tuple[Word, ...], FEW] = ()
    description: Sentence = ""
    first_seen: float = NO_TIME


class EventReply(msgspec.Struct):
    description: Sentence
    type: EventKind = "other"
    start: float = NO_TIME
    end: float = NO_TIME
    subject: Word = ""
    action: Word = ""
    object: Word = ""
    participants: Annotated[tuple[Word, ...], FEW] = ()


class TextReply(msgspec.Struct):
    text: Sentence
    type: TextKind = "other"
    description: Phrase = ""
    start: float = NO_TIME
    end: float = NO_TIME


class ChangeReply(msgspec.Struct):
    entity: Word
    before: Phrase
    after: Phrase
    time: float = NO_TIME


class MacroReply(Shape):
    summary: Paragraph
    label: Phrase
    narrative: Paragraph = ""
    entities: Annotated[tuple[EntityReply, ...], SEVERAL] = ()
    events: Annotated[tuple[EventReply, ...], SEVERAL] = ()
    screen_texts: Annotated[tuple[TextReply, ...], SEVERAL] = ()
    state_changes: Annotated[tuple[ChangeReply, ...], FEW] = ()


class GroupReply(msgspec.Struct):
    id: Word
    macro_ids: Annotated[tuple[Word, ...], MANY]
    label: Phrase = ""
    description: Sentence = ""
    entities: Annotated[tuple[Word, ...], FEW] = ()


class RelationReply(msgspec.Struct):
    source: Word
    type: Relation
    target: Word


class GroupingReply(Shape):
    groups: Annotated[tuple[GroupReply, ...], MANY]
    relations: Annotated[tuple[RelationReply, ...], SEVERAL] = ()


class ClaimReply(msgspec.Struct, kw_only=True):
    description: Sentence
    frame_ids: Annotated[tuple[Word, ...], SEVERAL] = ()
    subtitle_ids: Annotated[tuple[Word, ...], FEW] = ()
    start: float
    end: float
    screen_text: bool = False
    relation: Literal["additional", "conflict"]


class ClaimsReply(Shape):
    records: Annotated[tuple[ClaimReply, ...], SEVERAL]


@cache
def constraint(shape: type[Shape], bounded: bool = False) -> Constraint:
    """The JSON schema of a shape, with every `$ref` inlined, since some servers cannot follow references.

    A `bounded` schema is for a second try after a reply was cut off. It limits the length of strings and halves the
    lists of records, so that the reply is sure to end. It is not the default because such strings are slow to enforce,
    cannot hold escapes and may end in the middle of a word.
    """
    (root,), parts = msgspec.json.schema_components([shape], ref_template="{name}")
    dropped = {"title", "description", "default"} | (set() if bounded else {"maxLength"})

    def inline(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in parts.get(node.get("$ref", ""), node).items() if key not in dropped}
        if "items" in node:
            if bounded and 1 < node.get("maxItems", 0) <= MOST_RECORDS:
                node["maxItems"] //= 2
            return node | {"items": inline(node["items"])}
        if "properties" in node:
            fields = {name: inline(field) for name, field in node["properties"].items()}
            return node | {"properties": fields, "required": list(fields), "additionalProperties": False}
        return node | ({"type": "string"} if "enum" in node else {})

    return Constraint(schema=json.dumps(inline(root), separators=(",", ":")))


def decode(text: str, shape: type[S]) -> S:
    """Parses a reply. Raises ValueError if it is not JSON of this shape."""
    try:
        return msgspec.convert(_tidied(msgspec.json.decode(text)), shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _tidied(value: Any, key: str = "") -> Any:
    """The JSON value without its nulls, and with times such as `"62 s"` or `"1:02"` turned into seconds."""
    if isinstance(value, dict):
        return {name: _tidied(item, name) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    if key in TIME_KEYS and isinstance(value, str) and (time := SPELLED_TIME.fullmatch(value)):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(time[1].split(":"))))
    return value
