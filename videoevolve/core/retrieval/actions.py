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
"""The most evidence ids that the schema lists, since strict servers limit enums. The parser always checks them."""
TERSE_TEXT: Schema = {"type": "string", "maxLength": 80}


@dataclass(frozen=True, slots=True)
class Final:
    """The action that ends an episode: an answer, or an abstention whose `text` says what is missing.

    `citations` are the `ev_*` ids of the ledger.
    """

    text: str = ""
    option: str | None = None
    citations: tuple[str, ...] = ()
    abstained: bool = False


Action = ToolCall | Final


class InvalidAction(InputError):
    """A reply that is not a legal action. The message is shown to the policy as feedback."""


@dataclass(frozen=True, slots=True)
class Menu:
    """The legal actions of one decision. `evidence` holds the ids that may be cited.

    A menu with no tools is that of the final decision, at which the agent may always abstain.
    """

    tools: dict[Tool, ToolSpec]
    option_count: int
    evidence: tuple[str, ...]
    terse: bool = False
    abstain_early: bool = False

    @property
    def schema(self) -> str:
        """The JSON schema that the reply is held to."""
        union: Schema = {"anyOf": [closed_object(fields) for fields in self._actions().values()]}
        # Terse models run only under xgrammar, which takes a union at the root.
        root = union if self.terse else closed_object({"reason": {"type": "string"}, "action": union})
        return json.dumps(root, separators=(",", ":"))

    def parse(self, reply: str) -> Action:
        """The action that a reply names. Raises InvalidAction if it is not on this menu.

        Fields that may be null or empty may also be missing, as they are from a server that ignores the schema.
        """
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
        """The reply that would take this action, without any arguments that this menu lacks."""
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
        """The schema of each field of each legal action, by the action's name."""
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
    from jsonschema import Draft202012Validator  # slow to import, and commands such as `list` never need it
    from jsonschema.exceptions import best_match

    if error := best_match(Draft202012Validator(schema).iter_errors(value)):
        place = ".".join(map(str, (name, *error.absolute_path)))
        raise InvalidAction(f"{place}: {error.message[:200]}")


def _whole(value: Any, always: bool) -> Any:
    """A number of seconds as a policy writes it: an integer if it is whole, or with `always` rounded to one."""
    return round(value) if isinstance(value, float) and (always or value.is_integer()) else value
