"""A parser for TTML, which was once called DFXP.

pysubs2 1.8 fails on `dur`, frames and ticks, which broadcasters' files use, and finds no cue in DFXP's namespace.
"""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from videoevolve.core.media import Cue
from videoevolve.services.frames.subtitles.cues import USUAL_LENGTH

OFFSET = re.compile(r"(\d+(?:\.\d+)?)(h|ms|m|s|f|t)?")
CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)(?::(\d+)(?:\.\d+)?)?")


def ttml_cues(text: str) -> list[Cue]:
    """The document's cues. Raises ValueError if it is not well formed."""
    if "<!ENTITY" in text:
        raise ValueError("XML entities are not allowed")
    try:
        root = ElementTree.fromstring(text.strip())
        given = _attributes(root)
        numerator, denominator = map(float, given.get("frameRateMultiplier", "1 1").split())
        rate = float(given.get("frameRate", 30)) * numerator / denominator
        ticks = float(given.get("tickRate", rate if "frameRate" in given else 1))
        units = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": 1 / rate, "t": 1 / ticks}
        return [cue for body in root.iterfind("{*}body") for cue in _cues(body, 0.0, None, units)]
    except (ElementTree.ParseError, ZeroDivisionError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _cues(element: ElementTree.Element, origin: float, end: float | None, units: dict[str, float]) -> Iterator[Cue]:
    """The cues in an element. Its times count from its parent's start, `origin`, and it inherits the parent's `end`."""
    times = {key: _seconds(element.attrib[key], units) for key in ("begin", "end", "dur") if key in element.attrib}
    start = origin + times.get("begin", 0)
    if "end" in times:
        end = origin + times["end"]
    elif "dur" in times:
        end = start + times["dur"]
    timed_spans = not times and any("begin" in child.attrib for child in element)
    if _local(element.tag) in ("p", "span") and not timed_spans:
        yield Cue(start, start + USUAL_LENGTH if end is None else end, _words(element))
        return
    for child in element:
        for cue in _cues(child, start, end, units):
            yield cue
            if element.get("timeContainer") == "seq":
                start = cue.end


def _words(element: ElementTree.Element) -> str:
    """An element's text, with its line breaks and without ruby annotations."""
    if _local(element.tag) == "br":
        return "\n"
    if _local(element.tag) not in ("p", "span") or _attributes(element).get("ruby") in ("text", "delimiter"):
        return ""
    inner = "".join(_words(child) + (child.tail or "").replace("\n", " ") for child in element)
    return (element.text or "").replace("\n", " ") + inner


def _seconds(expression: str, units: dict[str, float]) -> float:
    if offset := OFFSET.fullmatch(expression.strip()):
        return float(offset[1]) * units[offset[2] or "s"]
    if clock := CLOCK.fullmatch(expression.strip()):
        parts = (float((part or "0").replace(",", ".")) for part in clock.groups())
        return sum(part * units[unit] for part, unit in zip(parts, "hmsf", strict=True))
    raise ValueError(f"{expression[:40]!r} is not a time")


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.attrib.items()}


def _local(name: str) -> str:
    """An XML name without its namespace."""
    return name.rpartition("}")[2]
