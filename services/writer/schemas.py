"""The shapes of the Writer's structured replies (A.1.1, A.1.2).

Types and keys are checked here. The length bounds are there to make a constrained decoder close its strings and
lists; not every server applies them, so a reply is not refused for passing one.
"""

import json
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from videoevolve.core.generation import Constraint

Word = Annotated[str, Meta(extra_json_schema={"maxLength": 40})]
Phrase = Annotated[str, Meta(extra_json_schema={"maxLength": 80})]
Sentence = Annotated[str, Meta(extra_json_schema={"maxLength": 240})]
Paragraph = Annotated[str, Meta(extra_json_schema={"maxLength": 600})]
FEW = Meta(extra_json_schema={"maxItems": 4})
SEVERAL = Meta(extra_json_schema={"maxItems": 8})
MANY = Meta(extra_json_schema={"maxItems": 40})


class Shape(msgspec.Struct, forbid_unknown_fields=True):
    pass


S = TypeVar("S", bound=Shape)


class EntityReply(Shape):
    name: Word
    type: Literal["person", "animal", "object", "place", "organisation", "other"]
    attributes: Annotated[list[Word], FEW]
    description: Sentence
    first_seen: float


class EventReply(Shape):
    description: Sentence
    type: Literal["action", "speech", "scene", "other"]
    start: float
    end: float
    subject: Word
    action: Word
    object: Word
    participants: Annotated[list[Word], FEW]


class TextReply(Shape):
    text: Sentence
    type: Literal["title", "slide", "caption", "sign", "interface", "other"]
    description: Phrase
    start: float
    end: float


class ChangeReply(Shape):
    entity: Word
    before: Phrase
    after: Phrase
    time: float


class MacroReply(Shape):
    summary: Paragraph
    label: Phrase
    narrative: Paragraph
    entities: Annotated[list[EntityReply], SEVERAL]
    events: Annotated[list[EventReply], SEVERAL]
    screen_texts: Annotated[list[TextReply], SEVERAL]
    state_changes: Annotated[list[ChangeReply], FEW]


class GroupReply(Shape):
    id: Word
    macro_ids: Annotated[list[Word], MANY]
    label: Phrase
    description: Sentence
    entities: Annotated[list[Word], FEW]


class RelationReply(Shape):
    source: Word
    type: Literal["CAUSES", "LEADS_TO", "CONTINUES", "CONTRASTS_WITH"]
    target: Word


class GroupingReply(Shape):
    groups: Annotated[list[GroupReply], MANY]
    relations: Annotated[list[RelationReply], SEVERAL]


class ClaimReply(Shape):
    description: Sentence
    frame_ids: Annotated[list[Word], SEVERAL]
    subtitle_ids: Annotated[list[Word], FEW]
    start: float
    end: float
    screen_text: bool
    relation: Literal["additional", "conflict"]


class ClaimsReply(Shape):
    records: Annotated[list[ClaimReply], SEVERAL]


@cache
def constraint(shape: type[Shape]) -> Constraint:
    """With no references, which some servers cannot follow."""
    (root,), parts = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return {key: inline(value) for key, value in parts[node["$ref"]].items() if key != "title"}
        return {key: inline(value) for key, value in node.items()} | ({"type": "string"} if "enum" in node else {})

    return Constraint(schema=json.dumps(inline(root), separators=(",", ":")))


def decode(text: str, shape: type[S]) -> S:
    """Raises ValueError. A server that does not enforce the schema may put a code fence around the object."""
    try:
        return msgspec.json.decode(text.strip().removeprefix("```json").strip("`"), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
