"""Reading models with no weights: they go by shared words, and a test states what its questions ask for."""

from tests.scripted.writer import colour_of
from videoevolve.core.answering.intent import Form, Intent, Medium, Order
from videoevolve.core.ports.reading import Detections, Entailment, Readers, ShortAnswer
from videoevolve.core.retrieval.evidence import Box
from videoevolve.core.terms import key_terms, share_held
from videoevolve.engines.scoring import normalised


def intent(form="explanation", medium="unstated", order="none", absence=0.0, subject=""):
    return Intent(Form(**{form: 1.0}), Medium(**{medium: 1.0}), Order(**{order: 1.0}), absence, subject)


class ScriptedReading:
    """`intents` and `short_answers` are by question. `objects` are the labels that each colour of picture holds."""

    def __init__(self):
        self.intents, self.short_answers, self.objects = {}, {}, {}
        self.detected = 0

    async def describe_readers(self):
        return Readers("scripted", "scripted", "scripted", "scripted")

    async def interpret(self, question):
        return self.intents.get(question, intent())

    async def rerank(self, question, passages):
        return tuple(20 * share_held(key_terms(question), passage) - 8 for passage in passages)

    async def extract(self, question, context):
        answerable = 12 * share_held(key_terms(question), context) - 4
        return ShortAnswer(self.short_answers.get(question, ""), answerable, 0.0)

    async def choose(self, question, context, options):
        return normalised([8 * share_held(key_terms(option), context) for option in options])

    async def judge(self, question, context):
        return (await self.entail((context,), (question,)))[0]

    async def entail(self, premises, hypotheses):
        def bearing(premise, hypothesis):
            chance = 0.01 + 0.97 * share_held(key_terms(hypothesis), premise) ** 2
            denies = (" not " in premise) != (" not " in hypothesis)
            return Entailment(0.01, chance) if denies else Entailment(chance, 0.01)

        return tuple(map(bearing, premises, hypotheses))

    async def known_objects(self):
        return ("person", "dog", "hot dog", "car")

    async def detect(self, jpegs):
        self.detected += len(jpegs)
        return tuple(
            Detections(
                tuple(
                    Box(label, 0.999, 0.2 * place, 0.1, 0.2 * place + 0.1, 0.5)
                    for place, label in enumerate(self.objects.get(colour_of(jpeg), ()))
                )
            )
            for jpeg in jpegs
        )
