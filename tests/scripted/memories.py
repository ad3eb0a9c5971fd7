"""Memories written by hand, for tests that need no video."""

from videoevolve.core.codec import content_id
from videoevolve.core.media import Media, Sampling, Transcript
from videoevolve.core.memory.delta import Claim, Delta, DeltaRecord
from videoevolve.core.memory.hierarchy import assemble, macro_index, macro_spans, make_macro
from videoevolve.core.memory.records import Entity, Event, Notes, OCRText, Recipe
from videoevolve.core.videos import LIBRARY, Video


def video_of(name="talk", duration=90.0, namespace=LIBRARY):
    media = Media(content_id(name), duration, 160, 96, False, "video/mp4", 1000)
    return Video(media.id, namespace, f"{name}.mp4", media, 0.0)


def base_of(video, *, events=(), texts=(), entities=(), cues=(), keyframes=(), searchable=True, writer="by hand"):
    """`events` and `texts` are `(start, end, words)`; `entities` are `(time of the Macro, name)`."""
    macros = []
    for span in macro_spans(video.media.duration):

        def inside(records, span=span):
            return enumerate(record for record in records if span.start <= record[0] < span.end)

        own = tuple(Event(f"e{i}", words, start, end) for i, (start, end, words) in inside(events))
        notes = Notes(
            summary=" ".join(event.description for event in own[:3]),
            events=own,
            entities=tuple(Entity(f"n{i}", name) for i, (_, name) in inside(entities)),
            texts=tuple(OCRText(f"t{i}", words, start, end) for i, (start, end, words) in inside(texts)),
        )
        macros.append(make_macro(span, notes, tuple(each for each in keyframes if span.start <= each.time < span.end)))
    recipe = Recipe(Sampling(), writer, searchable_transcript=searchable)
    transcript = Transcript(tuple(cues), "subtitle" if cues else "none")
    return assemble(content_id(video.id, recipe), video.media, recipe, transcript, macros)


def delta_of(base, *claims):
    """Each claim is `(start, end, words)`."""
    records = tuple(
        DeltaRecord(f"d{i}", f"m{macro_index((start + end) / 2)}", Claim(words, start, end), 1)
        for i, (start, end, words) in enumerate(claims)
    )
    return Delta(content_id(base.id, records), base.id, "uniform", "words", records)
