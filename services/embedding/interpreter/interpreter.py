"""The model that says what a question asks for."""

from typing import TYPE_CHECKING

from videoevolve.core.answering.intent import Form, Intent, Medium, Order
from videoevolve.engines.resident import Resident
from videoevolve.services.embedding.interpreter.encoder import encode_questions
from videoevolve.services.embedding.interpreter.subject import best_subject

if TYPE_CHECKING:
    from videoevolve.services.embedding.interpreter.probe import IntentProbe


class Interpreter:
    """Its models load at the first `interpret`, which blocks, and are released when idle."""

    def __init__(self) -> None:
        self._probe = Resident(_load_probe)

    def interpret(self, questions: list[str]) -> list[Intent]:
        encoded = encode_questions(questions)
        import torch

        intents = []
        with torch.inference_mode():
            for question, tokens in zip(questions, encoded, strict=True):
                logits = self._probe.get()(tokens.states[None])
                chances = {head: row[0].softmax(-1).tolist() for head, row in logits.items() if head != "subject"}
                intents.append(
                    Intent(
                        form=Form(*chances["form"]),
                        medium=Medium(*chances["medium"]),
                        order=Order(*chances["order"]),
                        absence=chances["absence"][1],
                        subject=best_subject(question, tokens.offsets, logits["subject"][0].tolist()),
                    )
                )
        return intents


def _load_probe() -> "IntentProbe":
    from videoevolve.services.embedding.interpreter.probe import IntentProbe

    return IntentProbe.load()
