"""The messages between the agent and its model while it answers one question, kept inside the model's context.

A user's conversation, of several questions, is another thing: see `core/answering/history.py`.
"""

import sys
from collections.abc import Sequence

from videoevolve.core.generation import Message, ModelCard, Part, Reply, Tokens
from videoevolve.core.tokens import estimate_tokens

TURN_TOKENS = 8
"""The tokens that a chat template puts around a message."""


class Conversation:
    """The messages of one episode, with a count of how much of the context they use.

    A tool result may take only half of the free context. So later results, and the final decision, always have room.
    `terse` is the short format of `RetrievalOptions.terse`, which needs less room.
    """

    def __init__(self, card: ModelCard, terse: bool) -> None:
        self.card = card
        self.messages: tuple[Message, ...] = ()
        self.previous: Tokens | None = None
        """The last reply's token ids, if the engine gave them. The next prompt continues from exactly these."""
        self._used = 0
        self._reply_tokens = min(card.max_output, 48 if terse else max(160, card.context // 32))
        """The tokens that are kept free for a reply."""
        self._status_tokens = 16 if terse else 64
        """The tokens that are kept free for the status line that ends each turn."""

    @property
    def result_tokens(self) -> int:
        """How many tokens the next tool result may take."""
        return max(0, self._free // 2)

    @property
    def result_pictures(self) -> int:
        """How many pictures the next result may hold, each with its line; a text-only model gets only the line."""
        picture_tokens = self.card.image_tokens if self.card.sees_images else 0
        line_tokens = self._status_tokens // 2
        return min(self.result_tokens // (picture_tokens + line_tokens), self.pictures_left)

    @property
    def pictures_left(self) -> int:
        """How many more pictures the server takes. Every turn sends all the earlier ones again."""
        if self.card.max_images is None:
            return sys.maxsize
        return self.card.max_images - sum(bool(part.jpeg) for message in self.messages for part in message.parts)

    @property
    def can_explore(self) -> bool:
        """Whether there is room for another tool call before the final decision."""
        return self._free >= self._reply_tokens + 2 * self._status_tokens

    def max_tokens(self, final: bool) -> int:
        """The limit for the next reply. Even a reply that reaches it leaves room for the final decision."""
        spare = self.card.context - self._used if final else self._free
        return min(self.card.max_output, max(self._reply_tokens, spare))

    def cost(self, parts: Sequence[Part]) -> int:
        """An estimate of the tokens that these texts and pictures take."""
        return sum(self.card.image_tokens if part.jpeg else estimate_tokens(part.text) + 1 for part in parts)

    def add_system(self, text: str) -> None:
        self._append(Message.of("system", text))

    def add_user(self, parts: Sequence[Part]) -> None:
        """Add a user turn, with a line for each text."""
        joined: list[Part] = []
        for part in parts:
            if joined and not part.jpeg and not joined[-1].jpeg:
                joined[-1] = Part(f"{joined[-1].text}\n{part.text}")
            else:
                joined.append(part)
        self._append(Message("user", tuple(joined)))

    def extend_last(self, text: str) -> None:
        """End the newest turn, which the model has not seen yet, with one more line."""
        last = self.messages[-1]
        self.messages = self.messages[:-1]
        self._used -= self.cost(last.parts) + TURN_TOKENS
        self.add_user([*last.parts, Part(text)])

    def add_reply(self, reply: Reply) -> None:
        """Adds the model's reply. Its reported token counts replace our estimate of the context used."""
        self._append(Message.of("assistant", reply.text))
        self.previous = reply.tokens
        if reply.input_tokens:
            # A served model's count includes its thinking, which is not sent back to it.
            kept = reply.output_tokens if reply.tokens else min(reply.output_tokens, estimate_tokens(reply.text))
            self._used = reply.input_tokens + kept + TURN_TOKENS

    @property
    def _free(self) -> int:
        """The tokens that are left, less those kept for the final reply and for two more turns' status lines."""
        return self.card.context - self._used - self._reply_tokens - 2 * (self._status_tokens + TURN_TOKENS)

    def _append(self, message: Message) -> None:
        self.messages += (message,)
        self._used += self.cost(message.parts) + TURN_TOKENS
