"""The tools as a policy or an MCP client is told of them: the paper's seven (Table 5), and the extended set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import msgspec

from videoevolve.core.memory.kinds import STORED_KINDS
from videoevolve.core.retrieval import evidence
from videoevolve.core.retrieval.evidence import NodeType, Preset, Tool, ToolCall

Schema = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool's description, and the JSON schema of each of its arguments, by the argument's name in `ToolCall`."""

    description: str
    required: dict[str, Schema]
    optional: dict[str, Schema]

    @property
    def schema(self) -> Schema:
        """The schema of all the arguments, for a caller that may leave the optional ones out."""
        return closed_object(self.required | self.optional) | {"required": list(self.required)}


def closed_object(properties: dict[str, Schema]) -> Schema:
    """The schema of an object that has exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def tool_specs(
    node_types: tuple[NodeType, ...] = STORED_KINDS,
    pictures: int = evidence.MAX_IMAGES,
    frames: int = evidence.MAX_VIEW_FRAMES,
) -> dict[Tool, ToolSpec]:
    """The paper's tools, for a memory with these kinds of record.

    `pictures` and `frames` are the most stored pictures and the most new frames that one call may return.
    """
    text: Schema = {"type": "string"}
    span: dict[str, Schema] = {name: {"type": "number", "minimum": 0} for name in ("start_sec", "end_sec")}
    ids: Schema = {"type": "array", "items": text, "minItems": 1, "maxItems": evidence.MAX_DOC_IDS}
    kinds = [kind for kind in STORED_KINDS if kind in node_types]
    presets = [preset for preset in get_args(Preset) if preset != "visual" or "keyframe" in kinds]
    types: Schema = {
        "type": "array",
        "items": {"type": "string", "enum": kinds or ["macro"]},
        "maxItems": len(STORED_KINDS),
    }
    return {
        "get_macro_events": ToolSpec(
            "List Macros (30-second stretches) in time order, each with its summary: all of them, those of one "
            "super_id, or the given macro_ids. Use at most one of the two filters.",
            {},
            {"super_id": text, "macro_ids": ids | {"maxItems": evidence.MAX_MACRO_IDS}},
        ),
        "get_subgraph": ToolSpec(
            "Read one Macro's records: events, entities and on-screen text.", {"macro_id": text}, {}
        ),
        "search_nodes": ToolSpec(
            "Search the whole memory by keywords and meaning. Describe one scene, phrase or fact in each query. The "
            "best matches always come back, even if nothing fits. weight_preset: balanced by default, lexical for "
            "names and exact words, semantic for paraphrases"
            + (", visual for how a scene looks." if "visual" in presets else "."),
            {"query": text},
            {
                "node_types": types,
                "top_k": _count(evidence.MAX_SEARCH_HITS),
                "weight_preset": {"type": "string", "enum": presets},
            },
        ),
        "search_by_time": ToolSpec(
            "Read, in time order, what the memory holds from start_sec to a later end_sec.", span, {"node_types": types}
        ),
        "get_keyframes": ToolSpec(
            "Look at the stored pictures (about one every 2 seconds) of the given documents or Macros, or from "
            "start_sec to end_sec (give both or neither; doc_ids may then be empty). They cost no raw frames.",
            {"doc_ids": ids | {"minItems": 0}, "max_images": _count(min(pictures, evidence.MAX_IMAGES))},
            span,
        ),
        "read_document": ToolSpec(
            "Read documents in full where a result cut them short: limit characters of each, from offset.",
            {"doc_ids": ids},
            {"offset": {"type": "integer", "minimum": 0}, "limit": _count(evidence.MAX_READ_CHARS)},
        ),
        "view_video": ToolSpec(
            "Take new, evenly spaced frames from the video itself, from start_sec to a later end_sec, for what is "
            "too brief or too fine for the memory. Each frame is charged to the raw-frame budget.",
            span | {"frames": _count(min(frames, evidence.MAX_VIEW_FRAMES))},
            {},
        ),
    }


def extended_tool_specs(
    node_types: tuple[NodeType, ...] = STORED_KINDS,
    pictures: int = evidence.MAX_IMAGES,
    frames: int = evidence.MAX_VIEW_FRAMES,
) -> dict[Tool, ToolSpec]:
    """The tools for capable agents: the paper's, three of them described more exactly, and those of our own."""
    specs = tool_specs(node_types, pictures, frames)
    macros, search, keyframes = specs["get_macro_events"], specs["search_nodes"], specs["get_keyframes"]
    span = specs["search_by_time"].required
    specs["get_macro_events"] = replace(
        macros, description=f"{macros.description} One call lists at most {evidence.MAX_MACRO_IDS}."
    )
    specs["search_nodes"] = replace(
        search,
        description=f"{search.description} Each hit has scores in brackets: words is its keyword score (BM25), "
        "meaning and picture are cosines. Compare only scores of one kind; a picture's is low even where it fits. "
        "The result names the query's words that the memory's text has nowhere.",
    )
    specs["get_keyframes"] = ToolSpec(
        "Look at the stored pictures (about one every 2 seconds) from start_sec to end_sec, or of the given "
        "documents or Macros. They cost no raw frames.",
        {},
        span | keyframes.required,
    )
    if "transcript" in node_types:
        specs["read_transcript"] = ToolSpec(
            "Read everything that is said from start_sec to a later end_sec, in whole sentences with their "
            f"speakers: about {evidence.MAX_TRANSCRIPT_CHARS:,} characters a call.",
            span,
            {},
        )
    return specs | {
        "find_text": ToolSpec(
            "Count and list, in time order, every place where exactly these words are said or written on screen. "
            "Case and punctuation are ignored, and only whole words match.",
            search.required,
            {},
        ),
        "list_shots": ToolSpec(
            "List the shots between the video's cuts, from start_sec to end_sec or in the whole video. Each has its "
            "times, and an id for get_keyframes.",
            {},
            span,
        ),
        "get_contact_sheet": ToolSpec(
            "Get one picture that tiles up to max_images different stored pictures, each with its time under it, "
            "from start_sec to end_sec or from the whole video. Use it to scan a long range.",
            {},
            span | {"max_images": _count(evidence.MAX_TILES)},
        ),
    }


def tool_call(tool: Tool, arguments: Mapping[str, Any]) -> ToolCall:
    """The call for arguments that have passed the tool's schema. A null argument counts as left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return msgspec.convert(given | {"tool": tool}, ToolCall, strict=False)


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """The arguments that are set."""
    fields: dict[str, Any] = msgspec.to_builtins(call)
    return {name: value for name, value in fields.items() if name != "tool" and value not in (None, (), [])}


def _count(most: int) -> Schema:
    return {"type": "integer", "minimum": 1, "maximum": most}
