"""The model that says what a question asks for."""

from typing import TYPE_CHECKING

from videoevolve.core.answering.intent import Form, Intent, Medium, Order, Reach, TurnLink
from videoevolve.engines.resident import Resident
from videoevolve.services.embedding.interpreter.encoder import EncodedQuestion, encode_questions
from videoevolve.services.embedding.interpreter.subject import best_subject

if TYPE_CHECKING:
    from videoevolve.services.embedding.interpreter.probe import IntentProbe


class Interpreter:
    """Its models load at the first `interpret`, which blocks, and are released when idle."""

    def __init__(self) -> None:
        self._probes = Resident(_load_probes)

    def interpret(self, questions: list[str]) -> list[Intent]:
        encoded = encode_questions(questions)
        intent_probe, conversation_probe = self._probes.get()
        intents = []
        for question, tokens in zip(questions, encoded, strict=True):
            asked, subject = _read(intent_probe, question, tokens)
            placed, topic = _read(conversation_probe, question, tokens)
            intents.append(
                Intent(
                    form=Form(*asked["form"]),
                    medium=Medium(*asked["medium"]),
                    order=Order(*asked["order"]),
                    absence=asked["absence"][1],
                    subject=subject,
                    link=TurnLink(*placed["link"]),
                    reach=Reach(*placed["reach"]),
                    topic=topic,
                )
            )
        return intents


def _read(probe: "IntentProbe", question: str, tokens: EncodedQuestion) -> tuple[dict[str, list[float]], str]:
    """The chances of each head's classes, and the words that the probe tags."""
    import torch

    with torch.inference_mode():
        logits = probe(tokens.states[None])
    chances = {head: logits[head][0].softmax(-1).tolist() for head in probe.classes}
    return chances, best_subject(question, tokens.offsets, logits["subject"][0].tolist())


def _load_probes() -> tuple["IntentProbe", "IntentProbe"]:
    from videoevolve.services.embedding.interpreter.probe import IntentProbe

    return IntentProbe.load("intent"), IntentProbe.load("conversation")
