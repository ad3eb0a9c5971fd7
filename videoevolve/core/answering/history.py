"""What the earlier turns of a conversation give a follow-up: their words, and the moment that they were about."""

from collections.abc import Sequence

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import ChatTurn, Question

READ_TURNS = 3
"""Only the latest turns are read."""
QUESTION_CHARS, ANSWER_CHARS = 300, 200


def recent_turns(history: Sequence[ChatTurn]) -> list[ChatTurn]:
    """The latest turns, cut short. Of an answer such as `Paris — “…”`, the words before the quotation are enough."""
    return [
        ChatTurn(
            " ".join(turn.question[:QUESTION_CHARS].split()),
            " ".join(turn.answer.partition(" — ")[0][:ANSWER_CHARS].split()),
            turn.citations,
        )
        for turn in history[-READ_TURNS:]
    ]


def as_dialogue(question: Question) -> str:
    """The question after the earlier turns, as a reader is shown it."""
    earlier = [f"{turn.question} {turn.answer.rstrip('.')}. " for turn in recent_turns(question.history) if turn.answer]
    return f"{''.join(earlier)}{question.text}"


def with_last_turn(question: Question) -> str:
    """The words of the question and of the turn before it, as a search query."""
    last = recent_turns(question.history)[-1:]
    return " ".join([*(f"{turn.question} {turn.answer}" for turn in last), question.text])


def cited_videos(history: Sequence[ChatTurn]) -> list[str]:
    """The videos that the latest turns cited, from the last turn's first citation on."""
    cited = (each.video_id for turn in reversed(history[-READ_TURNS:]) for each in turn.citations)
    return list(dict.fromkeys(filter(None, cited)))


def last_cited(history: Sequence[ChatTurn], video_id: str) -> Span | None:
    """The moment of this video on which the latest answer that cites it rests."""
    for turn in reversed(history[-READ_TURNS:]):
        for cited in turn.citations:
            if cited.video_id in ("", video_id):
                return Span(cited.start, cited.end)
    return None
