"""Trying a served model end to end, for `doctor`: a schema, a picture and a long prompt.

A check fails only if the server does. A wrong answer is reported, since a small model may give one on a sound server.
"""

import io
import json
from collections.abc import Awaitable, Callable

from videoevolve.core.errors import BadReply, ContextOverflow, ModelRejected
from videoevolve.core.generation import Constraint, Message, ModelCard, Part, Prompt, Reply
from videoevolve.core.metering import metered

Sample = Callable[[Prompt], Awaitable[Reply]]

COLOURS = ("blue", "green", "red", "yellow")
COLOUR_QUESTION = 'Which colour is it: blue, green, red or yellow? Reply as JSON: {"colour": ...}'
COLOUR_SCHEMA = {"type": "object", "properties": {"colour": {"enum": COLOURS}}, "required": ["colour"]}
FRAME_SIZE = (896, 504)
FEWEST_PICTURE_TOKENS = 16
SMALLEST_CONTEXT = 4096
"""The least context that passes. A smaller one cannot hold the instructions, a frame and a reply."""
LONG_PROMPT_WORDS = 6000
"""The long prompt's length: past the 2,048 or 4,096 tokens at which servers commonly truncate, and still cheap."""
FILLER = "the old road runs down to the sea and then back home".split()  # noqa: SIM905


async def check_served_model(card: ModelCard, sample: Sample, *, needs_pictures: bool) -> str:
    """One line on what was found. Raises the error that real work would meet."""
    if card.context < SMALLEST_CONTEXT:
        raise ContextOverflow(f"{card.model} has {card.context} tokens of context: give it {SMALLEST_CONTEXT} or more")
    if needs_pictures and not card.sees_images:
        raise ModelRejected(f"{card.model} takes text only, and the Writer needs a model that sees pictures")
    with metered() as meter:
        short, _ = await _ask_colour(sample, Part("The door is green. "))
        words = min(LONG_PROMPT_WORDS, card.context * 3 // 4)
        filler = " ".join(FILLER[index % len(FILLER)] for index in range(words))
        long, recalled = await _ask_colour(sample, Part(f"The door is yellow. {filler}. Now think of the door. "))
        counts_tokens = long.input_tokens > short.input_tokens
        picture = "it takes no pictures, and reads OCR instead"
        if card.sees_images:
            picture = await _check_picture(card, sample, short.input_tokens if counts_tokens else None)
    size = f"{long.input_tokens:,} tokens" if counts_tokens else f"{words:,} words"
    findings = [
        f"{card.model}, {card.context:,} tokens of context",
        "replies follow a schema",
        f"a prompt of {size} was taken, and its start {'was' if recalled == 'yellow' else 'was not'} recalled",
        picture,
        f"this check used {meter.input_tokens + meter.output_tokens:,} tokens",
    ]
    return "; ".join(findings)


async def _check_picture(card: ModelCard, sample: Sample, text_tokens: int | None) -> str:
    """Sends a red picture, and says whether it was seen and what it cost.

    `text_tokens` is the count of a like prompt with no picture, if the server's counts can be believed.
    """
    from PIL import Image

    red = io.BytesIO()
    Image.new("RGB", FRAME_SIZE, "red").save(red, "JPEG")
    reply, colour = await _ask_colour(sample, Part(jpeg=red.getvalue()))
    finding = "a red picture was seen" if colour == "red" else f"a red picture was taken, but called {colour}"
    if text_tokens is None:
        return finding
    cost = reply.input_tokens - text_tokens
    if cost >= FEWEST_PICTURE_TOKENS:
        advice = " (set `image_tokens` to at least that)" if cost > card.image_tokens else ""
        return f"{finding}, for about {cost:,} tokens{advice}"
    if colour != "red":
        raise ModelRejected(f"{card.model} ignored a picture without an error: use a model that sees pictures")
    return finding


async def _ask_colour(sample: Sample, subject: Part) -> tuple[Reply, str]:
    message = Message("user", (subject, Part(COLOUR_QUESTION)))
    reply = await sample(Prompt((message,), Constraint(json.dumps(COLOUR_SCHEMA)), max_tokens=64))
    try:
        return reply, str(json.loads(reply.text)["colour"]).lower()[:20]
    except (ValueError, TypeError, KeyError):
        raise BadReply(f"The server did not hold the model to a schema: it replied {reply.text[:60]!r}") from None
