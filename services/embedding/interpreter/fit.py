"""Fits a probe and writes its weights: `python -m videoevolve.services.embedding.interpreter.fit intent|conversation`.

A first fit leaves out a fifth of the templates, which give the accuracy and each head's temperature. The probe that is
saved is then fitted on all of them.
"""

import argparse
import random
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from videoevolve.services.embedding.interpreter.encoder import EncodedQuestion, batches_of_one_length, encode_questions
from videoevolve.services.embedding.interpreter.probe import HEADS, IntentProbe
from videoevolve.services.embedding.interpreter.subject import QUOTES_AND_STOPS, best_subject
from videoevolve.services.embedding.interpreter.templates import Example, QuestionTemplate, read_templates

SEED = 0
EPOCHS = 10
LEARNING_RATE = 4e-3
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class EncodedExample:
    """An example with its states, and what each of the probe's outputs should be."""

    example: Example
    tokens: EncodedQuestion
    targets: dict[str, Tensor]
    held_out: bool


def draw_count(template: QuestionTemplate) -> int:
    """Questions on the subject matter are the most common, and `after` and `before` the hardest, so both get more."""
    count = 12 if template.language == "en" else 7
    if "after" in template.orders:
        count += count // 2
    return count * (2 if template.labels["medium"] == ["unstated"] else len(template.orders))


def templates_for(name: str) -> list[tuple[QuestionTemplate, int]]:
    """The templates that a probe learns from, each with the number of examples to draw."""
    if name == "intent":
        return [(each, draw_count(each)) for each in read_templates() if not each.is_conversational]
    # The conversational templates are far fewer than the rest, so each gives more examples.
    return [(each.standing_alone(), 30 if each.is_conversational else 5) for each in read_templates()]


def make_rows(name: str) -> list[EncodedExample]:
    drawn = []
    for template, count in templates_for(name):
        rng = random.Random(template.text)  # so that editing one template leaves the others' examples as they were
        held_out = rng.random() < HELD_OUT_SHARE
        drawn += [(template.draw(rng), held_out) for _ in range(count)]
    encoded = encode_questions([example.question for example, _ in drawn])
    return [
        EncodedExample(example, tokens, _targets(HEADS[name], example, tokens), held_out)
        for (example, held_out), tokens in zip(drawn, encoded, strict=True)
    ]


def _targets(heads: dict[str, list[str]], example: Example, tokens: EncodedQuestion) -> dict[str, Tensor]:
    targets = {}
    for head, classes in heads.items():
        right = example.labels[head]
        targets[head] = torch.tensor([(name in right) / len(right) for name in classes])
    tags = [float(end - 1 in (example.subject or ())) for _, end in tokens.offsets]
    return targets | {"subject": torch.tensor(tags)}


def train(name: str, rows: list[EncodedExample], rng: random.Random) -> IntentProbe:
    batches = []
    for _ in range(EPOCHS):
        shuffled = rng.sample(rows, len(rows))
        lengths = [len(row.tokens.offsets) for row in shuffled]
        epoch = [[shuffled[index] for index in batch] for batch in batches_of_one_length(lengths)]
        batches += rng.sample(epoch, len(epoch))
    probe = IntentProbe(name)
    optimizer = torch.optim.AdamW(probe.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=len(batches), pct_start=0.1)
    for batch in batches:
        optimizer.zero_grad()
        torch.autograd.backward(_loss(probe, batch))
        optimizer.step()
        schedule.step()
    return probe.eval()


def _loss(probe: IntentProbe, batch: list[EncodedExample]) -> Tensor:
    """A sum over the batch, so that a rare length, whose batch is small, has no extra weight."""
    logits = probe(torch.stack([row.tokens.states for row in batch]))
    targets = {name: torch.stack([row.targets[name] for row in batch]) for name in logits}
    tagged = torch.tensor([row.example.subject is not None for row in batch])
    tag_losses = functional.binary_cross_entropy_with_logits(logits["subject"], targets["subject"], reduction="none")
    loss = 4 * tag_losses.mean(1)[tagged].sum()
    for head in probe.classes:
        loss += functional.cross_entropy(logits[head], targets[head], reduction="sum", label_smoothing=0.02)
    return loss


@torch.no_grad()
def calibrate(probe: IntentProbe, rows: list[EncodedExample]) -> dict[str, float]:
    """Prints the accuracy on `rows`, and returns for each head the temperature with the lowest log loss.

    No temperature is below 1, since real questions are further from the examples than held-out templates are.
    """
    outputs = [probe(row.tokens.states[None]) for row in rows]
    temperatures = {}
    for head in probe.classes:
        logits = torch.cat([output[head] for output in outputs])
        targets = torch.stack([row.targets[head] for row in rows])
        losses = {step / 20: float(functional.cross_entropy(logits * 20 / step, targets)) for step in range(20, 61)}
        temperatures[head] = min(losses, key=losses.__getitem__)
        accuracy = (targets.gather(1, logits.argmax(1, keepdim=True)) > 0).float().mean()
        print(f"{head}: {accuracy:.1%} right, temperature {temperatures[head]}")
    matches = [
        best_subject(row.example.question, row.tokens.offsets, output["subject"][0].tolist())
        == row.example.question[subject.start : subject.stop].strip(QUOTES_AND_STOPS)
        for row, output in zip(rows, outputs, strict=True)
        if (subject := row.example.subject) is not None
    ]
    print(f"subject: {sum(matches) / len(matches):.1%} exact")
    return temperatures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", choices=list(HEADS))
    name = parser.parse_args().probe
    rng = random.Random(SEED)
    torch.manual_seed(SEED)
    rows = make_rows(name)
    held_out = [row for row in rows if row.held_out]
    print(f"{len(rows)} examples, {len(held_out)} of them from held-out templates")
    temperatures = calibrate(train(name, [row for row in rows if not row.held_out], rng), held_out)
    probe = train(name, rows, rng)
    for head, temperature in temperatures.items():
        for parameter in probe.heads[head].parameters():
            parameter.data /= temperature
    probe.save()


if __name__ == "__main__":
    main()
