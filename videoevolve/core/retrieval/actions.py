"""What the agent may say at one decision: the schema that constrains it, and the parser that checks it (A.2).

The schema keeps to what strict servers and xgrammar both take: an object at the root, every property required,
no references, no empty enumeration, and no length bound on text that may hold a quotation mark.
"""

import json
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import msgspec

from videoevolve.core.errors import InputError
from videoevolve.core.retrieval.catalog import Schema, ToolSpec, arguments_of, closed_object, tool_call
from videoevolve.core.retrieval.evidence import Tool, ToolCall

MAX_CITATIONS = 8
MAX_ENUMERATED = 250
"""Strict servers bound a schema's enumerations. Past this, only the parser checks citations."""
TERSE_TEXT: Schema = {"type": "string", "maxLength": 80}


@dataclass(frozen=True, slots=True)
class Final:
    """An answer, or an abstention whose `text` is the unresolved fact. `citations` are `ev_*` ids."""

    text: str = ""
    option: str | None = None
    citations: tuple[str, ...] = ()
    abstained: bool = False


Action = ToolCall | Final


class InvalidAction(InputError):
    """The message is the feedback that the policy gets."""


@dataclass(frozen=True, slots=True)
class Menu:
    """The legal actions of one decision. With no tools it is the final-only one, which may always abstain."""

    tools: dict[Tool, ToolSpec]
    option_count: int
    evidence: tuple[str, ...]
    terse: bool = False
    abstain_early: bool = False

    @property
    def schema(self) -> str:
        union: Schema = {"anyOf": [closed_object(fields) for fields in self._actions().values()]}
        # Terse models run only under xgrammar, which takes a union at the root.
        root = union if self.terse else closed_object({"reason": {"type": "string"}, "action": union})
        return json.dumps(root, separators=(",", ":"))

    def parse(self, reply: str) -> Action:
        """Raises InvalidAction. A server that ignores the schema may leave out what can be null or empty."""
        try:
            value = msgspec.json.decode(reply)
        except (ValueError, RecursionError):
            raise InvalidAction("the reply is not one JSON object; send it bare, with nothing around it") from None
        if not self.terse:
            value = value.get("action") if isinstance(value, dict) else None
        if not isinstance(value, dict) or not isinstance(name := value.get("name"), str):
            raise InvalidAction('the reply needs an "action" object with a "name"')
        actions = self._actions()
        if name not in actions:
            raise InvalidAction(f"{name[:40]!r} is not open now; choose from {', '.join(actions)}")
        if name in self.tools:
            value = {key: None for key in self.tools[name].optional if key in actions[name]} | value
        else:
            value = {key: empty for key, empty in (("answer", ""), ("citations", [])) if key in actions[name]} | value
        _validate(name, value, closed_object(actions[name]))
        del value["name"]
        if name not in self.tools:
            return self._final(value, abstained=name == "abstain")
        try:
            return tool_call(name, value)
        except msgspec.ValidationError as error:
            raise InvalidAction(f"{name}: {error}") from None

    def render(self, action: Action, reason: str = "") -> str:
        """The reply of a policy that takes this action, less the arguments that this menu lacks."""
        given: dict[str, Any]
        if isinstance(action, ToolCall):
            given = {"name": action.tool} | arguments_of(action)
        else:
            given = {"name": "abstain" if action.abstained else "answer", "option": action.option}
            given |= {"answer": action.text, "missing": action.text, "citations": action.citations}
        fields = self._actions().get(given["name"], given)
        value = {key: _whole(given.get(key), self.terse) for key in fields}
        reply = value if self.terse else {"reason": reason, "action": value}
        return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))

    def _actions(self) -> dict[str, dict[str, Schema]]:
        text = TERSE_TEXT if self.terse else {"type": "string"}
        actions: dict[str, dict[str, Schema]] = {name: self._arguments(spec) for name, spec in self.tools.items()}
        actions["answer"] = {} if self.terse and self.option_count else {"answer": text}
        if self.option_count:
            actions["answer"]["option"] = {"type": "string", "enum": list(ascii_uppercase[: self.option_count])}
        actions["answer"]["citations"] = self._citations()
        if not self.tools or (self.abstain_early and not self.terse):
            actions["abstain"] = {} if self.terse else {"missing": text, "citations": self._citations()}
        return {name: {"name": {"type": "string", "enum": [name]}} | fields for name, fields in actions.items()}

    def _arguments(self, spec: ToolSpec) -> dict[str, Schema]:
        if not self.terse:
            return spec.required | {key: {"anyOf": [kind, {"type": "null"}]} for key, kind in spec.optional.items()}
        bounded = {"string": TERSE_TEXT, "number": {"type": "integer", "minimum": 0, "maximum": 999_999}}
        return {key: bounded.get(kind["type"], kind) for key, kind in spec.required.items()}

    def _citations(self) -> Schema:
        item: Schema = {"type": "string"}
        if 0 < len(self.evidence) <= MAX_ENUMERATED:
            item["enum"] = list(self.evidence)
        most = min(len(self.evidence), 2 if self.terse else MAX_CITATIONS)
        return {"type": "array", "items": item, "maxItems": most}

    def _final(self, value: dict[str, Any], abstained: bool) -> Final:
        citations = tuple(dict.fromkeys(value.get("citations", ())))
        if unseen := [name for name in citations if name not in self.evidence]:
            raise InvalidAction(f"{unseen[0][:40]!r} is not evidence that you have seen")
        text = value.get("answer", value.get("missing", "")).strip()
        if not (text or abstained or self.option_count):
            raise InvalidAction("the answer is empty")
        return Final(text, value.get("option"), citations, abstained)


def _validate(name: str, value: dict[str, Any], schema: Schema) -> None:
    from jsonschema import Draft202012Validator  # a tenth of a second that `list` and `search` need not pay
    from jsonschema.exceptions import best_match

    if error := best_match(Draft202012Validator(schema).iter_errors(value)):
        place = ".".join(map(str, (name, *error.absolute_path)))
        raise InvalidAction(f"{place}: {error.message[:200]}")


def _whole(value: Any, always: bool) -> Any:
    """Seconds as a policy writes them: without a needless `.0`, and whole in the terse format."""
    return round(value) if isinstance(value, float) and (always or value.is_integer()) else value
