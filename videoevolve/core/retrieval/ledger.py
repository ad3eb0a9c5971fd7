"""The evidence that a policy has been shown in one episode, under the `ev_*` ids that it may cite."""

from collections.abc import Iterable
from dataclasses import replace

from videoevolve.core.memory.passages import dialogue, sole_speaker
from videoevolve.core.retrieval.answers import Citation
from videoevolve.core.retrieval.evidence import Hit


class Ledger:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._hits: dict[str, Hit] = {}

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(self._hits)

    @property
    def hits(self) -> tuple[Hit, ...]:
        return tuple(self._hits.values())

    def enter(self, hit: Hit) -> str:
        """Records that a hit was shown, and returns its id. A document keeps its first id and the most of its text."""
        name = self._names.setdefault(hit.id, f"ev_{len(self._names) + 1}")
        self._hits[name] = _fullest(self._hits[name], hit) if name in self._hits else hit
        return name

    def holds(self, hit: Hit) -> bool:
        """Whether these very words were shown before."""
        return hit.id in self._names and self._hits[self._names[hit.id]].text == hit.text

    def name_of(self, doc_id: str) -> str | None:
        return self._names.get(doc_id)

    def doc_id(self, name: str) -> str:
        """The id of the document behind an `ev_*` id. Any other id is taken to be a document's, and returned."""
        return self._hits[name].id if name in self._hits else name

    def cite(self, name: str) -> Citation:
        return citation_of(name, self._hits[name])


def _fullest(known: Hit, hit: Hit) -> Hit:
    """The longer of two hits of one document. Tools also show a passage in parts, and those are joined."""
    before, now = set(known.sentences), set(hit.sentences)
    if before <= now or now <= before:
        return hit if len(hit.text) > len(known.text) else known
    said = tuple(sorted(before | now, key=lambda sentence: (sentence.start, sentence.end, sentence.text)))
    start, end = min(known.start, hit.start), max(known.end, hit.end)
    return replace(known, start=start, end=end, text=dialogue(said), speaker=sole_speaker(said), sentences=said)


def citation_of(name: str, hit: Hit) -> Citation:
    return Citation(
        name, hit.id, hit.type, hit.source, hit.start, hit.end, hit.text, hit.keyframe_id, hit.video_id, hit.speaker
    )


def share_covered(spans: Iterable[tuple[float, float]], duration: float, first: float = 0.0) -> float:
    """The share of the video, from the time `first` on, that lies in at least one of the spans."""
    covered, reached = 0.0, first
    for start, end in sorted(spans):
        covered += max(0.0, min(end, duration) - max(start, reached))
        reached = max(reached, end)
    return min(1.0, covered / (duration - first)) if duration > first else 1.0
