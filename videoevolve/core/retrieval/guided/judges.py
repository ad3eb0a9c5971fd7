"""The small models, each asked one narrow thing about evidence that is already chosen."""

from collections.abc import Sequence

import numpy as np

from videoevolve.core.generation import Message, Part, Prompt
from videoevolve.core.media import Frame, Vectors
from videoevolve.core.ports import Embedding, Policy
from videoevolve.core.retrieval.inquiry import Inquiry
from videoevolve.core.rewards import LETTERS, lettered

ANSWER_TOKENS = 40


class Judges:
    def __init__(self, embedding: Embedding, policy: Policy, inquiry: Inquiry) -> None:
        self._embedding, self._policy = embedding, policy
        self._inquiry = inquiry
        self._embedders = inquiry.overview.version.embedders

    async def sees(self) -> bool:
        return (await self._policy.describe("retrieval")).sees_images

    async def vectors(self, texts: Sequence[str]) -> Vectors:
        return await self._embedding.embed_documents(self._embedders.text, tuple(texts))

    async def meanings(self, phrases: Sequence[str], texts: Sequence[str]) -> Vectors:
        """Cosines, a row for each phrase."""
        asked = await self._embedding.embed_queries(self._embedders.text, tuple(phrases))
        return asked @ (await self.vectors(texts)).T

    async def likenesses(self, phrases: Sequence[str], frames: Sequence[Frame]) -> Vectors:
        """Cosines in the keyframes' space, a row for each phrase; no columns where there is no such space."""
        if not (self._embedders.image and frames):
            return np.zeros((len(phrases), 0), np.float32)
        pictures = await self._embedding.embed_images(self._embedders.image, tuple(frame.jpeg for frame in frames))
        return await self._embedding.embed_captions(self._embedders.image, tuple(phrases)) @ pictures.T

    async def pick(self, evidence: Part, question: str, options: Sequence[str]) -> tuple[float, ...]:
        """The log-probability of each option's letter."""
        asked = f"Question: {question}\nChoices:\n{lettered(options)}\nAnswer with the letter."
        letters = tuple(f" {letter}" for letter in LETTERS[: len(options)])
        return await self._policy.score("retrieval", _turn(evidence, asked), "Answer:", letters)

    async def say(self, evidence: Part, request: str) -> str:
        """Empty where the model ran on."""
        reply = await self._policy.sample("retrieval", Prompt(_turn(evidence, request), max_tokens=ANSWER_TOKENS))
        self._inquiry.charge(reply)
        return "" if reply.cut_off else " ".join(reply.text.split())


def _turn(evidence: Part, text: str) -> tuple[Message, ...]:
    parts = (evidence, Part(text)) if evidence.jpeg else (Part(f"{evidence.text}\n\n{text}"),)
    return (Message("user", parts),)
