"""A memory as something to read: an outline, Markdown notes, or WebVTT chapters."""

import html
import re
import textwrap
from collections import defaultdict

from videoevolve.cli.output import one_line
from videoevolve.cli.session import SOURCES, caveats
from videoevolve.core.clock import time_range, timestamp
from videoevolve.library.views import MemoryView

WIDTH = 110


def outline(name: str, memory: MemoryView) -> str:
    macros = {macro.id: macro for macro in memory.macros}
    lines = [f"{one_line(name)} ({timestamp(memory.root.duration)})", *_caveats(memory)]
    for group in memory.supers:
        lines += ["", f"{time_range(group.start, group.end)}  {one_line(group.label)}"]
        for macro in (macros[macro_id] for macro_id in group.macro_ids):
            head = f"  {timestamp(macro.start)}  "
            lines += textwrap.wrap(
                one_line(macro.summary), WIDTH, initial_indent=head, subsequent_indent=" " * len(head)
            )
    return "\n".join(lines)


def markdown(name: str, memory: MemoryView) -> str:
    by_super = defaultdict(list)
    for document in memory.documents:
        if document.type in ("event", "ocr", "transcript"):
            by_super[document.super_id].append(document)
    blocks = [f"# {_literal(name)}", *(f"> {_literal(line)}" for line in _caveats(memory))]
    for group in memory.supers:
        blocks += [f"## {time_range(group.start, group.end)} {_literal(group.label)}", _literal(group.description)]
        items = (f"- **{timestamp(d.start)}** *{SOURCES[d.source]}:* {_literal(d.text)}" for d in by_super[group.id])
        blocks.append("\n".join(items))
    return "\n\n".join(filter(None, blocks))


def chapters(memory: MemoryView) -> str:
    """One for each Super. A chapter ends where the next begins, since players expect no overlap."""
    ends = [*(group.start for group in memory.supers[1:]), memory.root.duration]
    cues = [
        f"{number}\n{_clock(group.start)} --> {_clock(end)}\n"
        + html.escape(one_line(group.label) or f"Chapter {number}", quote=False)
        for number, (group, end) in enumerate(zip(memory.supers, ends, strict=True), 1)
    ]
    return "\n\n".join(["WEBVTT", *cues])


def _caveats(memory: MemoryView) -> list[str]:
    return caveats(memory.draft, memory.coverage, memory.gaps)


def _clock(seconds: float) -> str:
    whole, millis = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{millis:03}"


def _literal(text: str) -> str:
    """Text in which Markdown finds no markup, at the start of a line or inside it."""
    inline = re.sub(r"[\\`*_\[\]#|~$]", r"\\\g<0>", html.escape(one_line(text), quote=False))
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", inline)
