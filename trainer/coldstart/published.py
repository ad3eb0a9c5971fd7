"""The questions in LongVT's and LLaVA-Video-178K's annotation files. Their reasoning and tool calls are not used."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import msgspec

from videoevolve.evaluation.rows import QuestionRow

MEDIA_TAG = re.compile(r"<(?:image|video)>")
LONGVT_INSTRUCTIONS = re.compile(r"Think\sfirst,\scall|The\svideo\spath\sfor\sthis\svideo\sis", re.IGNORECASE)
"""LongVT's prompts follow the question with these."""
LONGVT_VIDEO = re.compile(r"path\sfor\sthis\svideo\sis:?\s*(.+\.(?:mp4|mkv|webm|avi|mov))", re.IGNORECASE)
LONGVT_ANSWER = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL)


@dataclass(frozen=True, slots=True)
class PublishedQuestion:
    """`text` holds the options, if there are any. `video` is the publisher's path. A part that is absent is empty."""

    video: str
    text: str
    answer: str


@dataclass(frozen=True, slots=True)
class LongvtPart:
    """Parquet gives every part every field, with null where it has none."""

    text: str | None = None
    video_url: dict[str, object] | None = None


@dataclass(frozen=True, slots=True)
class LongvtTurn:
    role: str
    content: str | list[LongvtPart] = field(default_factory=list)

    @property
    def parts(self) -> list[LongvtPart]:
        return [LongvtPart(self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        return "".join(part.text or "" for part in self.parts)


class LlavaTurn(msgspec.Struct):
    speaker: Literal["system", "human", "gpt"] = msgspec.field(name="from")
    value: str


def longvt(row: QuestionRow) -> Iterator[PublishedQuestion]:
    """A row of the SFT and RFT files is a chat in `messages`. One of the RL files has a `prompt` and its answer."""
    is_chat = "prompt" not in row.fields
    turns = row.get("messages" if is_chat else "prompt", list[LongvtTurn])
    asked = next((turn for turn in turns if turn.role == "user"), LongvtTurn("user"))
    if is_chat:
        said = [answer for turn in turns if turn.role == "assistant" for answer in LONGVT_ANSWER.findall(turn.text)]
        answer = said[-1] if said else ""
    else:
        answer = row.get("reward_model", dict[str, object]).get("ground_truth") or ""
    videos = [*LONGVT_VIDEO.findall(asked.text), *(part.video_url.get("url") for part in asked.parts if part.video_url)]
    text = MEDIA_TAG.sub("", LONGVT_INSTRUCTIONS.split(asked.text)[0])
    yield PublishedQuestion(str(next(filter(None, videos), "")), text.strip(), str(answer).strip())


def llava_video(row: QuestionRow) -> Iterator[PublishedQuestion]:
    """A row is one video's `conversations`, in which each human turn is a question that the next turn answers."""
    turns = row.get("conversations", list[LlavaTurn])
    for asked, answered in pairwise(turns):
        if (asked.speaker, answered.speaker) == ("human", "gpt"):
            yield PublishedQuestion(
                row.text("video", ""), MEDIA_TAG.sub("", asked.value).strip(), answered.value.strip()
            )


DATASETS: dict[str, Callable[[QuestionRow], Iterator[PublishedQuestion]]] = {
    "longvt": longvt,
    "llava-video": llava_video,
}
