"""From traces to figures. A question that was not scored stays in every denominator and is never right."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import Citation
from videoevolve.evaluation.grading import Grade, grade
from videoevolve.evaluation.items import Fault, Item, QuestionGroup
from videoevolve.evaluation.journal import Trace

Z = NormalDist().inv_cdf(0.975)
CONFIDENCE_STEPS = 20

_SQUARES = (0, 1 / 16, 4 / 16, 9 / 16, 1)
_GROUP_SCORES = {"[1,[2,3],4]": (0, 1 / 12, 4 / 12, 7 / 12, 1), "[[1,2],3,4]": (0, 1 / 10, 2 / 10, 5 / 10, 1)}


@dataclass(frozen=True, slots=True)
class Result:
    """A question, or a faulty row, under one seed."""

    row: Item | Fault
    trace: Trace

    @property
    def grade(self) -> Grade:
        return grade(self.row, self.trace) if isinstance(self.row, Item) else "unscored"

    @property
    def correct(self) -> bool:
        return self.grade == "right"


@dataclass(frozen=True, slots=True)
class Score:
    """Counts are over all seeds, and `correct`, `wrong`, `abstained` and `unscored` add up to `total`.

    `interval` is at 95%, over questions, since seeds do not add new ones.
    """

    accuracy: float
    interval: tuple[float, float]
    total: int
    correct: int
    unscored: int
    wrong: int
    abstained: int


@dataclass(frozen=True, slots=True)
class RiskPoint:
    """The answers with at least this confidence: their share of all questions, and the share of them that is wrong."""

    confidence: float
    coverage: float
    risk: float


@dataclass(frozen=True, slots=True)
class Grounding:
    """How often citations overlap the gold evidence, among the scored `answers` to questions that have some.

    One share counts an answer if any of its citations overlaps, and the other only if its first does.
    """

    answers: int
    any_citation: float
    first_citation: float


@dataclass(frozen=True, slots=True)
class Effort:
    """Means over the scored answers."""

    tool_calls: float
    invalid_actions: float
    raw_frames: float
    input_tokens: float
    output_tokens: float
    seconds: float
    by_tool: dict[str, float]


@dataclass(frozen=True, slots=True)
class Figures(Score):
    """`group_score` is Video-MME-v2's own headline."""

    invalid: int
    by_capability: dict[str, Score]
    by_length: dict[str, Score]
    by_seed: dict[int, float]
    group_score: float | None
    grounding: Grounding | None
    effort: Effort | None
    risk_coverage: tuple[RiskPoint, ...]


def wilson(accuracy: float, questions: float) -> tuple[float, float]:
    """Wilson's 95% interval."""
    spread = Z**2 / questions
    half = sqrt(spread * accuracy * (1 - accuracy) + spread**2 / 4)
    return max((accuracy + spread / 2 - half) / (1 + spread), 0.0), min(
        (accuracy + spread / 2 + half) / (1 + spread), 1.0
    )


def figures(results: Sequence[Result], mean_of_tasks: bool) -> Figures:
    """A run's figures. With `mean_of_tasks`, as for MLVU, accuracy is the unweighted mean over capabilities."""
    by_seed = _split(results, lambda result: [str(result.trace.seed)])
    whole = _score(results, mean_of_tasks)
    scored = [result for result in results if result.trace.error is None]
    return Figures(
        whole.accuracy,
        whole.interval,
        whole.total,
        whole.correct,
        whole.unscored,
        whole.wrong,
        whole.abstained,
        invalid=sum(not result.trace.valid for result in scored),
        by_capability={name: _score(part) for name, part in _by_capability(results).items()},
        by_length={name: _score(part) for name, part in _split(results, lambda r: [r.row.length]).items()},
        by_seed={int(seed): _score(part, mean_of_tasks).accuracy for seed, part in by_seed.items()},
        group_score=_mean_group_score(results),
        grounding=_grounding(scored),
        effort=_effort([result.trace for result in scored]),
        risk_coverage=risk_coverage(results),
    )


def risk_coverage(results: Sequence[Result]) -> tuple[RiskPoint, ...]:
    """A point for each twentieth of confidence that some answer reaches, from the surest down."""
    answered = [result for result in results if result.trace.error is None and not result.trace.abstained]
    points = []
    for level in (step / CONFIDENCE_STEPS for step in range(CONFIDENCE_STEPS, -1, -1)):
        kept = [result for result in answered if (given := result.trace.confidence) is not None and given >= level]
        if kept:
            points.append(RiskPoint(level, len(kept) / len(results), fmean(not result.correct for result in kept)))
    return tuple(points)


def group_score(correct: Sequence[bool], structure: str) -> float:
    """Video-MME-v2's score for one video's four answers. A chain of logic counts only up to its first wrong one."""
    if not structure:
        return _SQUARES[sum(correct)]
    reached = [*correct, False].index(False)
    # Two questions in brackets are parallel steps: the second counts although the first failed.
    if (structure, reached) in (("[1,[2,3],4]", 1), ("[[1,2],3,4]", 0)) and correct[reached + 1]:
        reached += 1
    return _GROUP_SCORES.get(structure, _SQUARES)[reached]


def _score(results: Sequence[Result], mean_of_tasks: bool = False) -> Score:
    parts = (list(_by_capability(results).values()) if mean_of_tasks else []) or [results]
    accuracy = fmean(fmean(result.correct for result in part) for part in parts)
    # The size of one sample whose mean would be as certain as this mean of means.
    questions = len(parts) ** 2 / sum(1 / len(part) for part in parts) / len({r.trace.seed for r in results})
    grades = Counter(result.grade for result in results)
    return Score(
        accuracy,
        wilson(accuracy, questions),
        total=len(results),
        correct=grades["right"],
        unscored=grades["unscored"],
        wrong=grades["wrong"],
        abstained=grades["abstained"],
    )


def _by_capability(results: Sequence[Result]) -> dict[str, Sequence[Result]]:
    return _split(results, lambda result: result.row.capabilities)


def _split(results: Sequence[Result], labels: Callable[[Result], Iterable[str]]) -> dict[str, Sequence[Result]]:
    parts = defaultdict(list)
    for result in results:
        for label in filter(None, labels(result)):
            parts[label].append(result)
    return dict(sorted(parts.items()))


def _mean_group_score(results: Sequence[Result]) -> float | None:
    """A group without exactly four questions scores 0."""
    groups: defaultdict[tuple[int, str], list[tuple[QuestionGroup, bool]]] = defaultdict(list)
    for result in results:
        if isinstance(result.row, Item) and result.row.group:
            groups[result.trace.seed, result.row.group.name].append((result.row.group, result.correct))
    ordered = [sorted(members, key=lambda member: member[0].position) for members in groups.values()]
    scores = [
        group_score([right for _, right in each], each[-1][0].structure) if len(each) == 4 else 0 for each in ordered
    ]
    return fmean(scores) if scores else None


def _grounding(scored: Sequence[Result]) -> Grounding | None:
    """The moments shown with an abstention support no answer, so they are not citations."""
    hits = [
        [overlaps(citation, result.row.evidence) for citation in result.trace.citations if not result.trace.abstained]
        for result in scored
        if isinstance(result.row, Item) and result.row.evidence and result.trace.system == "memory"
    ]
    return Grounding(len(hits), fmean(map(any, hits)), fmean(any(each[:1]) for each in hits)) if hits else None


def overlaps(citation: Citation, evidence: Span) -> bool:
    """Ranges that only touch do not overlap; a single moment may lie on an edge."""
    shared = min(citation.end, evidence.end) - max(citation.start, evidence.start)
    return shared > 0 or (shared == 0 and (citation.start == citation.end or evidence.start == evidence.end))


def _effort(traces: Sequence[Trace]) -> Effort | None:
    if not traces:
        return None
    tools = Counter(step.call.tool for trace in traces for step in trace.steps if step.call and not step.error)
    names = ("tool_calls", "invalid_actions", "raw_frames", "input_tokens", "output_tokens", "seconds")
    means = {name: fmean(getattr(trace.usage, name) for trace in traces) for name in names}
    return Effort(**means, by_tool={tool: count / len(traces) for tool, count in tools.most_common()})
