"""An engine whose replies a test writes."""

import inspect
import json
from dataclasses import replace

from videoevolve.core.generation import ModelCard, Reply
from videoevolve.engines.scoring import normalised

CARD = ModelCard("scripted", context=32_768, max_output=2048, sees_images=True, image_tokens=64)


def instance(schema, root=None):
    """A small value that the JSON schema accepts."""
    root = root or schema
    if "$ref" in schema:
        return instance(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return instance(branches[0], root)
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: instance(inner, root) for name, inner in schema.get("properties", {}).items()}
        case "array":
            return [instance(schema["items"], root) for _ in range(schema.get("minItems", 0))]
        case "string":
            return "scripted".ljust(schema.get("minLength", 0), ".")[: schema.get("maxLength")]
        case "integer" | "number":
            return schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
        case "boolean":
            return False
    return None


def minimal_reply(prompt):
    if prompt.constraint.choices:
        return prompt.constraint.choices[0]
    if prompt.constraint.schema:
        return json.dumps(instance(json.loads(prompt.constraint.schema)), separators=(",", ":"))
    return "A scripted reply."


def text_of(messages):
    return "\n".join(part.text for message in messages for part in message.parts if part.text)


class ScriptedEngine:
    """`reply(prompt)` gives text or a whole Reply, and may raise or be async.

    `scores(messages, prefill, choices)` gives one logit a choice; without it they are all equally likely.
    Other keywords change the card.
    """

    def __init__(self, reply=minimal_reply, scores=None, **card):
        self.reply = reply
        self.scores = scores
        self.card = replace(CARD, **card)
        self.prompts = []
        self.scored = []
        self.updates = []

    async def describe(self):
        return self.card

    async def sample(self, prompt):
        self.prompts.append(prompt)
        said = self.reply(prompt)
        said = await said if inspect.isawaitable(said) else said
        if isinstance(said, Reply):
            return said
        return Reply(said, False, len(text_of(prompt.messages)) // 4, len(said) // 4 + 1, self.card.weight_version)

    async def score(self, messages, prefill, choices):
        self.scored.append((messages, prefill, choices))
        return normalised(self.scores(messages, prefill, choices) if self.scores else [0.0] * len(choices))

    async def update_weights(self, weights):
        self.updates.append(weights)
        self.card = replace(self.card, weight_version=weights.version)

    async def close(self):
        pass
