"""The agent's append-only messages, and the plan that keeps them inside the model's context."""

import sys
from collections.abc import Sequence

from videoevolve.core.generation import Message, ModelCard, Part, Reply, Tokens
from videoevolve.core.tokens import estimate_tokens

TURN_TOKENS = 8
"""The tokens that a chat template puts around a message."""


class Conversation:
    """The messages of one episode, with a count of how much of the context they use.

    A tool result may take only half of the free context. So later results, and the final decision, always have room.
    """

    def __init__(self, card: ModelCard, terse: bool) -> None:
        self.card = card
        self.messages: tuple[Message, ...] = ()
        self.previous: Tokens | None = None
        self._used = 0
        self._reply = min(card.max_output, 48 if terse else max(160, card.context // 32))
        """The tokens that are kept free for a reply."""
        self._status = 16 if terse else 64
        """The tokens that are kept free for the status line that ends each turn."""

    @property
    def room(self) -> int:
        """How many tokens the next tool result may take."""
        return max(0, self._free // 2)

    @property
    def pictures(self) -> int:
        """How many pictures the next result may hold, each with its line; a text-only model gets only the line."""
        fitting = self.room // (self.card.image_tokens * self.card.sees_images + self._status // 2)
        return min(fitting, self.pictures_left)

    @property
    def pictures_left(self) -> int:
        """How many more pictures the server takes. Every turn sends all the earlier ones again."""
        if self.card.max_images is None:
            return sys.maxsize
        return self.card.max_images - sum(bool(part.jpeg) for message in self.messages for part in message.parts)

    @property
    def can_explore(self) -> bool:
        """Whether there is room for another tool call before the final decision."""
        return self._free >= self._reply + 2 * self._status

    def max_tokens(self, final: bool) -> int:
        """The limit for the next reply. Even a reply that reaches it leaves room for the final decision."""
        spare = self.card.context - self._used if final else self._free
        return min(self.card.max_output, max(self._reply, spare))

    def cost(self, parts: Sequence[Part]) -> int:
        return sum(self.card.image_tokens if part.jpeg else estimate_tokens(part.text) + 1 for part in parts)

    def instruct(self, text: str) -> None:
        self._append(Message.of("system", text))

    def tell(self, parts: Sequence[Part]) -> None:
        """Add a user turn, with a line for each text."""
        joined: list[Part] = []
        for part in parts:
            if joined and not part.jpeg and not joined[-1].jpeg:
                joined[-1] = Part(f"{joined[-1].text}\n{part.text}")
            else:
                joined.append(part)
        self._append(Message("user", tuple(joined)))

    def conclude(self, text: str) -> None:
        """End the newest turn, which the model has not seen yet, with one more line."""
        last = self.messages[-1]
        self.messages = self.messages[:-1]
        self._used -= self.cost(last.parts) + TURN_TOKENS
        self.tell([*last.parts, Part(text)])

    def hear(self, reply: Reply) -> None:
        """Adds the model's reply. Its reported token counts replace our estimate of the context used."""
        self._append(Message.of("assistant", reply.text))
        self.previous = reply.tokens
        if reply.input_tokens:
            # A served model's count includes its thinking, which is not sent back to it.
            kept = reply.output_tokens if reply.tokens else min(reply.output_tokens, estimate_tokens(reply.text))
            self._used = reply.input_tokens + kept + TURN_TOKENS

    @property
    def _free(self) -> int:
        return self.card.context - self._used - self._reply - 2 * (self._status + TURN_TOKENS)

    def _append(self, message: Message) -> None:
        self.messages += (message,)
        self._used += self.cost(message.parts) + TURN_TOKENS
