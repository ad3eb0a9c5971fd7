"""Each picture of an episode crosses to the policy service once, however many later prompts hold it.

In later prompts, a picture's bytes are replaced by `sha256:` and its digest, which no JPEG begins with.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from cachetools import TTLCache

from videoevolve.core.errors import TechnicalError
from videoevolve.core.generation import Message, Part, Prompt, Reply, Role
from videoevolve.core.sent_pictures import picture_digest, with_pictures_sent_once

Sample = Callable[[Role, Prompt], Awaitable[Reply]]

REFERENCE = b"sha256:"
KEPT_BYTES = 512 * 2**20
KEPT_SECONDS = 600.0


class PictureNotKept(TechnicalError):
    """A prompt names a picture that this process never got, or has dropped."""

    code, status = "picture_not_kept", 410


class PictureSender:
    """The caller's side of `sample`. If the service lacks a picture, the whole prompt is sent."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    async def __call__(self, role: Role, prompt: Prompt) -> Reply:
        async def send(answered: int) -> Reply:
            named = tuple(_with_pictures(message, _reference) for message in prompt.messages[:answered])
            return await self._sample(role, replace(prompt, messages=named + prompt.messages[answered:]))

        return await with_pictures_sent_once(prompt.messages, send, miss=PictureNotKept)


class PictureKeeper:
    """The service's side of `sample`. It keeps the pictures that were used last, and puts them back into prompts."""

    def __init__(self, sample: Sample, kept_bytes: int = KEPT_BYTES) -> None:
        self._sample = sample
        self._kept: TTLCache[bytes, bytes] = TTLCache(kept_bytes, KEPT_SECONDS, getsizeof=len)

    async def __call__(self, role: Role, prompt: Prompt) -> Reply:
        messages = tuple(_with_pictures(message, self._restored) for message in prompt.messages)
        return await self._sample(role, replace(prompt, messages=messages))

    def _restored(self, sent: bytes) -> bytes:
        reference, jpeg = (sent, self._kept.get(sent)) if sent.startswith(REFERENCE) else (_reference(sent), sent)
        if jpeg is None:
            raise PictureNotKept("the policy service does not have a picture that the prompt names; send its bytes")
        if len(jpeg) <= self._kept.maxsize:
            self._kept[reference] = jpeg  # this also renews its time
        return jpeg


def _reference(jpeg: bytes) -> bytes:
    return REFERENCE + picture_digest(jpeg).encode()


def _with_pictures(message: Message, change: Callable[[bytes], bytes]) -> Message:
    parts = (Part(part.text, change(part.jpeg)) if part.jpeg else part for part in message.parts)
    return Message(message.role, tuple(parts))
