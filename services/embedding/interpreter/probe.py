"""The two probes, which are the only fitted parts of the interpreter.

One reads what a question asks for, and the other how it stands to earlier turns and to the library. They are separate
so that fitting one leaves the outputs of the other, on which the confidence was calibrated, as they are.
"""

from dataclasses import fields
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from videoevolve.core.answering.intent import Form, Medium, Order, Reach, TurnLink
from videoevolve.services.embedding.interpreter.encoder import LAYERS, MODEL, WIDTH

HEADS = {
    "intent": {
        "form": [field.name for field in fields(Form)],
        "medium": [field.name for field in fields(Medium)],
        "order": [field.name for field in fields(Order)],
        "absence": ["presence", "absence"],
    },
    "conversation": {
        "link": [field.name for field in fields(TurnLink)],
        "reach": [field.name for field in fields(Reach)],
    },
}
"""For each probe, the classes of each of its softmax heads, in the order of their outputs."""
HIDDEN = 96
RECURRENT = 32


class IntentProbe(nn.Module):
    """A hidden layer on each token, then a small GRU for word order. The heads read the maximum over the tokens."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.classes = HEADS[name]
        self._weights_file = Path(__file__).with_name(f"{name}.safetensors")
        self.tokens = nn.Sequential(
            nn.LayerNorm(WIDTH, elementwise_affine=False), nn.Dropout1d(0.02), nn.Linear(WIDTH, HIDDEN), nn.GELU()
        )
        self.dropout = nn.Dropout(0.25)
        self.context = nn.GRU(HIDDEN, RECURRENT, batch_first=True, bidirectional=True)
        self.heads = nn.ModuleDict(
            {head: nn.Linear(HIDDEN + 2 * RECURRENT, len(classes)) for head, classes in self.classes.items()}
        )
        self.tagger = nn.Linear(2 * RECURRENT, 1)

    def forward(self, states: Tensor) -> dict[str, Tensor]:
        """Each head's logits, and under "subject" each token's log odds. The batch must have no padding."""
        tokens = self.dropout(self.tokens(states.float()))
        context, _ = self.context(tokens)
        pooled = self.dropout(torch.cat([tokens, context], -1).amax(1))
        return {head: layer(pooled) for head, layer in self.heads.items()} | {"subject": self.tagger(context)[..., 0]}

    def save(self) -> None:
        weights = {name: tensor.half() for name, tensor in self.state_dict().items()}
        save_file(weights, self._weights_file, {"model": f"{MODEL}, layers {LAYERS}"})

    @classmethod
    def load(cls, name: str) -> "IntentProbe":
        probe = cls(name)
        probe.load_state_dict(load_file(probe._weights_file))
        return probe.eval()
