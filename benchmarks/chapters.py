"""How often a chapter starts where one tutorial ends and the next begins, with the default text embedder.

TALKS names a folder of `tutorial-*.vtt` files, each with a sound file of the same name beside it. Their transcripts
are joined end to end in several orders, and divided as `add` divides them. The weights in `core/chapters` were
chosen on the first, third, fifth and so on of the tutorials in order of name, so only the others are reported.
"""

import asyncio
import os
import random
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

from benchmarks.harness import Row
from videoevolve.core.chapters.outline import Outline
from videoevolve.core.media import Cue
from videoevolve.core.memory.hierarchy import macro_spans, make_macro
from videoevolve.core.memory.records import Notes
from videoevolve.services.embedding.service import EmbeddingService
from videoevolve.services.frames.subtitles.files import read_subtitles
from videoevolve.settings import EmbeddingSettings

TALKS = Path(os.environ.get("TALKS") or Path(__file__).parents[2] / "shared/media/talks")
ORDERS = 7
REACH = 10.0
TIGHT_PAUSE = 0.5

Tutorial = tuple[tuple[Cue, ...], float]
"""Its cues and its length."""


def measure() -> list[Row]:
    if not TALKS.is_dir():
        print(f"| Chapters | skipped | {TALKS} is absent; set TALKS |")
        return []
    return asyncio.run(_measure(sorted(TALKS.glob("tutorial-*.vtt"))[1::2]))


async def _measure(paths: list[Path]) -> list[Row]:
    tutorials = [_read(path) for path in paths]
    settings = EmbeddingSettings()
    embed = partial(EmbeddingService(settings).embed_documents, settings.model)
    rows = []
    for name, given in (("", tutorials), (", with no pause at the joins", list(map(_trimmed, tutorials)))):
        found, counts = [], []
        for seed in range(ORDERS):
            cues, joins, duration = _joined(random.Random(seed).sample(given, len(given)))
            macros = [make_macro(span, Notes()) for span in macro_spans(duration)]
            starts = (await Outline.of(cues, macros, embed)).chapter_starts()
            found.append(100 * sum(any(abs(start - join) <= REACH for start in starts) for join in joins) / len(joins))
            counts.append(len(starts) / len(given))
        note = f"{len(given)} tutorials in {ORDERS} orders; mean {sum(found) / ORDERS:.0f}%"
        rows += [
            Row(f"Joins with a chapter start within 10 s{name}", found, "%", note=note),
            Row(f"Chapters for each tutorial{name}", counts, ""),
        ]
    return rows


def _read(path: Path) -> Tutorial:
    with av.open(path.with_suffix(".flac")) as sound:
        duration = sound.duration / av.time_base
    return read_subtitles(path.name, path.read_bytes(), duration).cues, duration


def _shifted(cues: tuple[Cue, ...], seconds: float) -> tuple[Cue, ...]:
    return tuple(replace(cue, start=cue.start + seconds, end=cue.end + seconds) for cue in cues)


def _trimmed(tutorial: Tutorial) -> Tutorial:
    """Without the silence at its ends, so that a join is no longer a pause than any other."""
    cues = _shifted(tutorial[0], -tutorial[0][0].start)
    return cues, cues[-1].end + TIGHT_PAUSE


def _joined(tutorials: list[Tutorial]) -> tuple[list[Cue], list[float], float]:
    """The cues, the times of the joins, and the whole length."""
    cues: list[Cue] = []
    ends = [0.0]
    for own, duration in tutorials:
        cues += _shifted(own, ends[-1])
        ends.append(ends[-1] + duration)
    return cues, ends[1:-1], ends[-1]
