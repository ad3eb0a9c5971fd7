"""Fitting the Writer's prompts to a model's context, and to its server's limit on pictures."""

from collections.abc import Sequence

from videoevolve.core.construction.base import MAX_FRAMES
from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Message, ModelCard, Part, Prompt
from videoevolve.core.media import Frame, Window
from videoevolve.core.tokens import estimate_tokens
from videoevolve.services.writer import prompts
from videoevolve.services.writer.schemas import MacroReply, Shape, constraint

FRAME_LABEL_TOKENS = 16
SPARE_TOKENS = 128
"""For the chat template and a repair's note."""


def allowance(card: ModelCard, text: str) -> tuple[int, int]:
    """The frames and the reply's tokens that the model's context holds beside `text`."""
    output = min(card.max_output, card.context // 2)
    room = card.context - output - SPARE_TOKENS - estimate_tokens(text)
    return max(0, min(MAX_FRAMES, room // (card.image_tokens + FRAME_LABEL_TOKENS))), output


def frames_per_call(card: ModelCard, text: str) -> int:
    """At least one: a context without room for that raises ContextOverflow."""
    fitting, _ = allowance(card, text)
    if not fitting:
        raise ContextOverflow(
            f"The {card.context}-token context of {card.model} has no room for a frame: "
            "raise it on the server, or for Ollama with the model's `context` setting"
        )
    return min(fitting, card.max_images or fitting)


def prompt_for(card: ModelCard, task: str, request: str, frames: Sequence[Frame], shape: type[Shape]) -> Prompt:
    _, output = allowance(card, task + request)
    messages = (Message.of("system", task), Message("user", (*prompts.frame_parts(frames), Part(request))))
    return Prompt(messages, constraint(shape), output)


def split(window: Window, count: int) -> list[Window]:
    """`count` consecutive windows with about as many frames each. A later one starts at its first frame."""
    frames = window.frames
    runs = [frames[len(frames) * i // count : len(frames) * (i + 1) // count] for i in range(count)]
    edges = [window.start, *(run[0].time for run in runs[1:]), window.end]
    return [Window(edges[i], edges[i + 1], run) for i, run in enumerate(runs)]


def joined(replies: Sequence[MacroReply]) -> MacroReply:
    """The notes on a Macro, from those on its consecutive parts."""
    return MacroReply(
        summary=" ".join(dict.fromkeys(reply.summary.strip() for reply in replies)),
        label=replies[0].label,
        narrative=" ".join(dict.fromkeys(reply.narrative.strip() for reply in replies)),
        entities=tuple(entity for reply in replies for entity in reply.entities),
        events=tuple(event for reply in replies for event in reply.events),
        screen_texts=tuple(text for reply in replies for text in reply.screen_texts),
        state_changes=tuple(change for reply in replies for change in reply.state_changes),
    )
