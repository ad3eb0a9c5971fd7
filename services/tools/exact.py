"""`find_text`: every place where given words are said or written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from videoevolve.core.media import Cue
from videoevolve.core.memory.documents import Document
from videoevolve.core.memory.passages import join_text
from videoevolve.core.retrieval.evidence import MAX_OCCURRENCES, Hit, ToolCall, ToolResult
from videoevolve.core.terms import exact_words, folded
from videoevolve.services.tools import arguments
from videoevolve.services.tools.views import View


def find_text(view: View, call: ToolCall) -> ToolResult:
    """A hit for each occurrence, in order of time. Case and punctuation are ignored, and only whole words match."""
    query = arguments.query(call.query)
    types = arguments.types(call.node_types, ("transcript", "ocr"))
    wanted = exact_words(query)
    everything = view.during(0.0, float("inf"), ("transcript", "ocr", "event"))
    hits: list[Hit] = []
    if wanted and "transcript" in types:
        hits += _said(view, [each for each in everything if each.type == "transcript"], wanted)
    if wanted and "ocr" in types:
        hits += _written(view, [each for each in everything if each.source == "screen_text"], wanted)
    if call.start_sec is not None or call.end_sec is not None:
        span = arguments.optional_span(call, view.base.root.duration)
        hits = [hit for hit in hits if hit.start <= span.end and hit.end >= span.start]
    hits.sort(key=lambda hit: hit.start)
    note = f"These words occur {len(hits)} times." if hits else "These words occur nowhere."
    if len(hits) > MAX_OCCURRENCES:
        note += " The middle of the list is left out."
    return ToolResult(tuple(hits[: MAX_OCCURRENCES - 1] + hits[MAX_OCCURRENCES - 1 :][-1:]), note=note, total=len(hits))


def _said(view: View, passages: Sequence[Document], wanted: Sequence[str]) -> Iterator[Hit]:
    """The occurrences in speech. The words may run on from one sentence into the next of the same turn."""
    holders: dict[Cue, Document] = {}
    for passage in passages:
        holders |= {sentence: passage for sentence in passage.sentences if sentence not in holders}
    for speaker, turn in groupby(holders, lambda sentence: sentence.speaker):
        for said in _sentences_with(list(turn), wanted):
            hit = view.hit(holders[said[0]], join_text([sentence.text for sentence in said]))
            yield replace(hit, start=said[0].start, end=said[-1].end, speaker=speaker, sentences=said)


def _sentences_with(turn: Sequence[Cue], wanted: Sequence[str]) -> Iterator[tuple[Cue, ...]]:
    """For each occurrence in one turn, the sentences that it runs through."""
    for first, opening in enumerate(turn):
        if wanted[0] not in folded(opening.text):  # far cheaper than splitting every sentence into words
            continue
        # Each sentence has a word at least, so no occurrence runs through more sentences than it has words.
        stream = [(word, each) for each in turn[first : first + len(wanted)] for word in exact_words(each.text)]
        for place in _places([word for word, _ in stream], wanted):
            if stream[place][1] is opening:
                yield tuple(dict.fromkeys(sentence for _, sentence in stream[place : place + len(wanted)]))


def _written(view: View, records: Sequence[Document], wanted: Sequence[str]) -> Iterator[Hit]:
    """The occurrences on screen: one for each time that the text is shown, however many records that spans."""
    showings: list[Hit] = []
    for record in records:
        if any(True for _ in _places(exact_words(record.text), wanted)):
            if showings and record.start <= showings[-1].end:
                showings[-1] = replace(showings[-1], end=max(record.end, showings[-1].end))
            else:
                showings.append(view.hit(record))
    return iter(showings)


def _places(words: Sequence[str], wanted: Sequence[str]) -> Iterator[int]:
    return (
        place for place, word in enumerate(words) if word == wanted[0] and words[place : place + len(wanted)] == wanted
    )
