"""Whether, when and how often given words are said or written, from a scan of all of them."""

from collections.abc import Sequence

from videoevolve.core.answering.candidates import Candidate, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.phrasing import listed_times, yes_or_no
from videoevolve.core.clock import timestamp
from videoevolve.core.retrieval.evidence import Hit, NodeType, ToolCall
from videoevolve.core.terms import STOP_WORDS, key_terms, share_held

LONGEST_TERM = 2
"""Unquoted, a subject of more words than this is a topic, which may be put in other words."""
APART_SECONDS = 10.0
"""Mentions that are closer than this are one moment."""
CITED = 16


async def answer_by_scan(context: Context, scope: Scope) -> list[Candidate]:
    form, medium, order = context.intent.form, context.intent.medium, context.intent.order
    words = context.quoted or _without_edge_stop_words(context.subject)
    is_topic = not context.quoted and len(words.split()) > LONGEST_TERM and medium.written < 0.5
    if not words:
        return []
    types: tuple[NodeType, ...] = ("transcript", "ocr")
    verb = "said or written"
    if max(medium.said, medium.written) > 0.5:
        types, verb = (("transcript",), "said") if medium.said > medium.written else (("ocr",), "written")
    result = await context.call(ToolCall("find_text", query=words, node_types=types))
    hits = [hit for hit in result.hits if scope.holds(hit)]
    is_cut = result.total > len(result.hits)
    if not result.note or (is_cut and scope.span) or (is_topic and (form.yes_no > 0.5 or not hits)):
        return []
    examined, count = context.inquiry.remembered, result.total if is_cut else len(hits)
    scores = {"found": float(bool(hits)), "unexamined": 1 - examined, "topic": float(is_topic)}

    def candidate(chance: float, text: str, short: str, cited: Sequence[Hit]) -> Candidate:
        return Candidate("exact_words", text, cited[:CITED], scores, short, examined=examined, trust=trust(chance))

    if not hits:
        near = [hit for hit in await context.search(words, types) if scope.holds(hit)]
        if not context.quoted and any(share_held(key_terms(words), hit.text) == 1 for hit in near):
            return []  # another form of the word is there, so "never" would mislead
        scores["no_words"] = float(not any(map(context.has, types)))
        never = f"“{words}” is not {verb} {'then' if scope.span else 'anywhere'}."
        word, sure = yes_or_no(context.intent, False)
        return [
            candidate(form.yes_no * sure, f"{word}. {never}", word, []),
            candidate(form.times, f"0 times. {never}", "0", []),
        ]

    moments = _moments(hits)
    ordered = moments
    when = f"At {listed_times([hit.start for hit in moments])}"
    if max(order.first, order.last) > 0.5:
        ordered = [hits[0] if order.first > order.last else hits[-1]]
        when = f"At {timestamp(ordered[0].start)}"
    often = f"{count} time{'s' * (count != 1)}"
    if len(moments) < count and not is_cut:
        often += f", in {len(moments)} separate moment{'s' * (len(moments) != 1)}"
    word, sure = yes_or_no(context.intent, True)
    example = f"“{' '.join(ordered[0].text.split())}”"
    return [
        candidate(
            form.yes_no * sure, f"{word}. “{words}” is {verb} at {timestamp(hits[0].start)} — {example}", word, ordered
        ),
        candidate(
            form.times,
            f"{often}: “{words}” is {verb} at {listed_times([hit.start for hit in moments])}.",
            str(count),
            moments,
        ),
        candidate(form.when, f"{when} — {example}", timestamp(ordered[0].start), ordered),
    ]


def _moments(hits: Sequence[Hit]) -> list[Hit]:
    """The first mention of each run of them."""
    return [hit for at, hit in enumerate(hits) if not at or hit.start - hits[at - 1].end > APART_SECONDS]


def _without_edge_stop_words(subject: str) -> str:
    words = subject.split()
    kept = [at for at, word in enumerate(words) if word.casefold() not in STOP_WORDS]
    return " ".join(words[kept[0] : kept[-1] + 1]) if kept else subject
