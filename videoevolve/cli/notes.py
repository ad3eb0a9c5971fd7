"""A memory as something to read: an outline, Markdown notes, a list of its records, or WebVTT chapters."""

import html
import re
import textwrap
from bisect import bisect_right

import msgspec

from videoevolve.cli.output import one_line
from videoevolve.cli.session import SOURCES, caveats
from videoevolve.core.clock import time_range, timestamp
from videoevolve.core.media import Cue
from videoevolve.core.memory.kinds import Source
from videoevolve.core.memory.passages import dialogue
from videoevolve.core.summary.types import VideoNotes
from videoevolve.library.views import MemoryView

WIDTH = 110
OPENING_CHARS = 30
"""A chapter's description is not shown if this much of its opening is already in a Macro's summary."""


def outline(name: str, memory: MemoryView) -> str:
    """Each chapter with its description, and with those of its Macros that the Writer described."""
    macros = {macro.id: macro for macro in memory.macros}
    lines = [f"{one_line(name)} ({timestamp(memory.root.duration)})", *_caveats(memory)]
    for group in memory.supers:
        lines += ["", f"{time_range(group.start, group.end)}  {one_line(group.label)}"]
        described = [macros[macro_id] for macro_id in group.macro_ids if macros[macro_id].label]
        if not any(group.description[:OPENING_CHARS] in macro.summary for macro in described):
            lines += _wrapped(group.description, "  ")
        for macro in described:
            lines += _wrapped(macro.summary, f"  {timestamp(max(macro.start, group.start))}  ")
    return "\n".join(lines)


def markdown(name: str, memory: MemoryView, notes: VideoNotes) -> str:
    blocks = _heading(name, [*_caveats(memory), *notes.notices])
    for chapter in notes.chapters:
        items = [_item(point.start, point.text, point.source if point.quoted else None) for point in chapter.points]
        if chapter.left_out:
            items.append(f"- and {chapter.left_out} more, which `--format records` lists")
        blocks += [f"## {time_range(chapter.start, chapter.end)} {_literal(chapter.title)}".strip(), "\n".join(items)]
    return "\n\n".join(filter(None, blocks))


def records(name: str, memory: MemoryView) -> str:
    """Every scene, screen text and spoken sentence, under its chapter."""
    listed = [(each.start, each.text, each.source) for each in memory.documents if each.type in ("event", "ocr")]
    # Passages overlap, so their sentences are listed, each once.
    listed += dict.fromkeys(
        (cue.start, dialogue([cue]), each.source)
        for each in memory.documents
        if each.type == "transcript"
        for cue in msgspec.convert(each.payload, list[Cue])
    )
    starts = [group.start for group in memory.supers]
    items: list[list[str]] = [[] for _ in starts]
    for start, text, source in sorted(listed, key=lambda record: record[0]):
        items[max(0, bisect_right(starts, start) - 1)].append(_item(start, text, source))
    blocks = _heading(name, _caveats(memory))
    for group, own in zip(memory.supers, items, strict=True):
        title = f"## {time_range(group.start, group.end)} {_literal(group.label)}"
        blocks += [title, _literal(group.description), "\n".join(own)]
    return "\n\n".join(filter(None, blocks))


def chapters(memory: MemoryView) -> str:
    """A WebVTT file with a chapter for each Super. Each ends where the next begins, as players expect."""
    ends = [*(group.start for group in memory.supers[1:]), memory.root.duration]
    cues = [
        f"{number}\n{_clock(group.start)} --> {_clock(end)}\n"
        + html.escape(one_line(group.label) or f"Chapter {number}", quote=False)
        for number, (group, end) in enumerate(zip(memory.supers, ends, strict=True), 1)
    ]
    return "\n\n".join(["WEBVTT", *cues])


def _caveats(memory: MemoryView) -> list[str]:
    return caveats(memory.draft, memory.coverage, memory.gaps)


def _wrapped(text: str, head: str) -> list[str]:
    return textwrap.wrap(one_line(text), WIDTH, initial_indent=head, subsequent_indent=" " * len(head))


def _heading(name: str, remarks: list[str]) -> list[str]:
    return [f"# {_literal(name)}", *(f"> {_literal(line)}" for line in remarks)]


def _item(time: float, text: str, quoted_from: Source | None) -> str:
    label = f"*{SOURCES[quoted_from]}:* " if quoted_from else ""
    return f"- **{timestamp(time)}** {label}{_literal(text)}"


def _clock(seconds: float) -> str:
    whole, millis = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{millis:03}"


def _literal(text: str) -> str:
    """The text escaped so that Markdown finds no markup in it, at the start of a line or inside it."""
    inline = re.sub(r"[\\`*_\[\]#|~$]", r"\\\g<0>", html.escape(one_line(text), quote=False))
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", inline)
