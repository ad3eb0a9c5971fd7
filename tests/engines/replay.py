"""The yardstick for a sampler: one plain forward pass over the prompt and the reply."""

import json

import torch

from videoevolve.core.generation import Constraint
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.grammar import Grammars
from videoevolve.engines.template import Template, pictures

ACTION = Constraint(
    json.dumps(
        {
            "type": "object",
            "properties": {
                "tool": {"enum": ["search", "answer"]},
                "query": {"type": "string", "maxLength": 12},
                "top_k": {"type": "integer", "minimum": 1, "maximum": 9},
            },
            "required": ["tool", "query", "top_k"],
            "additionalProperties": False,
        }
    )
)


class Replay:
    def __init__(self, name):
        self.template = Template(name)
        self.grammars = Grammars(self.template)
        self.model = load_model(name, torch.float32)

    @torch.no_grad()
    def logits(self, messages, prompt_ids, reply_ids):
        inputs = self.template.model_inputs([*prompt_ids, *reply_ids], pictures(messages))
        return self.model(**inputs, logits_to_keep=len(reply_ids) + 1).logits[0, :-1]

    def logprobs(self, messages, tokens):
        logits = self.logits(messages, tokens.input_ids, tokens.output_ids) / (tokens.temperature or 1)
        legal = torch.from_numpy(self.grammars.replay(tokens.grammar, tokens.output_ids))
        return logits.masked_fill(~legal, -torch.inf).log_softmax(-1)[range(len(logits)), tokens.output_ids].tolist()
