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
"""The tokens of the label, with its id and time, that stands before each frame."""
SPARE_TOKENS = 128
"""Tokens kept free for the chat template, and for the note that asks for a repair."""


def allowance(card: ModelCard, text: str) -> tuple[int, int]:
    """How many frames fit in the model's context beside `text`, and how many tokens the reply may have."""
    output = min(card.max_output, card.context // 2)
    room = card.context - output - SPARE_TOKENS - estimate_tokens(text)
    return max(0, min(MAX_FRAMES, room // (card.image_tokens + FRAME_LABEL_TOKENS))), output


def frames_per_call(card: ModelCard, text: str) -> int:
    """How many frames one call may carry. Raises ContextOverflow if the context has no room for one."""
    fitting, _ = allowance(card, text)
    if not fitting:
        raise ContextOverflow(
            f"The {card.context}-token context of {card.model} has no room for a frame: "
            "raise it on the server, or for Ollama with the model's `context` setting"
        )
    return min(fitting, card.max_images or fitting)


def prompt_for(card: ModelCard, task: str, request: str, frames: Sequence[Frame], shape: type[Shape]) -> Prompt:
    """A prompt with `task` as its system message, which asks for a reply of the given shape."""
    _, output = allowance(card, task + request)
    messages = (Message.of("system", task), Message("user", (*prompts.frame_parts(frames), Part(request))))
    return Prompt(messages, constraint(shape), output)


def split(window: Window, count: int) -> list[Window]:
    """Cuts a window into `count` consecutive windows with about as many frames each."""
    frames = window.frames
    runs = [frames[len(frames) * i // count : len(frames) * (i + 1) // count] for i in range(count)]
    edges = [window.start, *(run[0].time for run in runs[1:]), window.end]
    return [Window(edges[i], edges[i + 1], run) for i, run in enumerate(runs)]


def joined(replies: Sequence[MacroReply]) -> MacroReply:
    """Merges the replies about a Macro's consecutive parts into one reply."""
    return MacroReply(
        summary=" ".join(dict.fromkeys(reply.summary.strip() for reply in replies)),
        label=replies[0].label,
        narrative=" ".join(dict.fromkeys(reply.narrative.strip() for reply in replies)),
        entities=tuple(entity for reply in replies for entity in reply.entities),
        events=tuple(event for reply in replies for event in reply.events),
        screen_texts=tuple(text for reply in replies for text in reply.screen_texts),
        state_changes=tuple(change for reply in replies for change in reply.state_changes),
    )
