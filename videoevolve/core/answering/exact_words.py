"""Whether, when and how often given words are said or written, from a scan of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from videoevolve.core.answering.candidates import Candidate, log_odds, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.phrasing import listed_times, yes_or_no
from videoevolve.core.answering.ranking import SPEECH_REACH, named_speakers
from videoevolve.core.clock import timestamp
from videoevolve.core.memory.passages import dialogue
from videoevolve.core.retrieval.evidence import Hit, NodeType, ToolCall
from videoevolve.core.terms import STOP_WORDS, key_terms, share_held

LONGEST_TERM = 2
"""The most words of an unquoted subject that are looked for exactly. More are a topic, which may be reworded."""
APART_SECONDS = 10.0
"""Mentions that are closer than this are one moment."""
CITED = 16
NEAREST = 5


@dataclass(frozen=True, slots=True)
class Scan:
    """The result of scanning the transcript and the screen text for exact words."""

    words: str
    verb: str
    """How the words would occur, as an answer puts it: "said", "written", "said by Ann"."""
    hits: Sequence[Hit]
    count: int
    """How many occurrences there are. It exceeds the number of hits if the tool left some out."""
    nearest: Sequence[Hit]
    """What a search for the words finds, whether it has them or not."""


async def answer_by_scan(context: Context, scope: Scope) -> list[Candidate]:
    intent = context.intent
    words = context.quoted or without_edge_stop_words(context.subject)
    # A scan says nothing of how the words stand to another moment.
    if not words or (intent.order.after + intent.order.before > 0.5 and not scope.span):
        return []
    types: tuple[NodeType, ...] = ("transcript", "ocr")
    if max(intent.medium.said, intent.medium.written) > 0.5:
        types = ("transcript",) if intent.medium.said > intent.medium.written else ("ocr",)
    if not (scan := await _scan(context, scope, words, types)):
        return []
    is_topic = not context.quoted and len(words.split()) > LONGEST_TERM and intent.medium.written < 0.5
    if is_topic and (intent.form.yes_no > 0.5 or not scan.hits):
        return []
    examined = context.state.remembered
    scores = {"found": float(bool(scan.hits)), "unexamined": 1 - examined, "topic": float(is_topic)}
    if scan.hits:
        candidates = await _where_found(context, scope, scan)
    else:
        # A memory with no words of a kind may be one in which they were never listened for or read.
        scores["no_words"] = float(not context.has(types[0]))
        candidates = await _where_missing(context, scope, scan)
    return [replace(each, scores=scores | each.scores, examined=examined) for each in candidates]


async def _scan(context: Context, scope: Scope, words: str, types: tuple[NodeType, ...]) -> Scan | None:
    call = ToolCall("find_text", query=words, node_types=types)
    if scope.span:
        span = context.widen(scope.span, SPEECH_REACH * scope.is_instant * (types != ("ocr",)))
        call = replace(call, start_sec=span.start, end_sec=span.end)
    result = await context.call(call)
    if not result.note:  # no slot was left
        return None
    nearest = [hit for hit in await context.search(words, types) if scope.holds(hit)]
    verb = " or ".join("said" if kind == "transcript" else "written" for kind in types)
    scan = Scan(words, verb, result.hits, result.total, nearest)
    others = scope.text.replace(words, " ")
    if speakers := named_speakers(others, [*result.hits, *await context.search(others, ["transcript"])]):
        if result.total > len(result.hits):
            return None
        own = [hit for hit in result.hits if hit.speaker in speakers]
        return Scan(words, f"said by {' or '.join(sorted(speakers))}", own, len(own), ())
    return scan


async def _where_missing(context: Context, scope: Scope, scan: Scan) -> list[Candidate]:
    form, scores = context.intent.form, {}
    if not context.quoted and scan.nearest:
        if any(share_held(key_terms(scan.words), hit.text) == 1 for hit in scan.nearest):
            return []  # another form of the word is there, so "never" would mislead
        relevance = await context.models.rerank(scan.words, tuple(hit.text for hit in scan.nearest[:NEAREST]))
        scores["in_other_words"] = max(max(relevance) + 4, 0.0)
    never = f"“{scan.words}” is not {scan.verb} {'then' if scope.span else 'anywhere'}."
    word, sure = yes_or_no(context.intent, False)
    return [
        Candidate("exact_words", f"{word}. {never}", [], scores, word, trust=trust(form.yes_no) * sure),
        Candidate("exact_words", f"0 times. {never}", [], scores, "0", trust=trust(form.times)),
    ]


async def _where_found(context: Context, scope: Scope, scan: Scan) -> list[Candidate]:
    form, order, hits = context.intent.form, context.intent.order, scan.hits
    moments = [hit for at, hit in enumerate(hits) if not at or hit.start - hits[at - 1].end > APART_SECONDS]
    chosen = moments
    if max(order.first, order.last) > 0.5:
        chosen = [hits[0] if order.first > order.last else hits[-1]]
    times, example = listed_times([hit.start for hit in chosen]), f"“{' '.join(chosen[0].text.split())}”"
    often = f"{scan.count} time{'s' * (scan.count != 1)}"
    if len(moments) < scan.count == len(hits):
        often += f", in {len(moments)} separate moment{'s' * (len(moments) != 1)}"
    word, sure = yes_or_no(context.intent, True)
    doubt = {}
    if form.yes_no > 0.5 and word == "Yes" and hits[0].sentences:
        # The question may claim more than that the words occur: "Does he say that the budget is approved?"
        said = dialogue(sentence for hit in moments[:NEAREST] for sentence in hit.sentences)
        if judged := await context.models.judge(scope.text, said):
            doubt["denied"] = max(-log_odds(judged.entailed), 0.0)
    where, cited = f"“{scan.words}” is {scan.verb} at {times}", chosen[:CITED]
    return [
        Candidate("exact_words", f"{word}. {where} — {example}", cited, doubt, word, trust=trust(form.yes_no) * sure),
        Candidate("exact_words", f"{often}: {where}.", cited, {}, str(scan.count), trust=trust(form.times)),
        Candidate(
            "exact_words", f"At {times} — {example}", cited, {}, timestamp(chosen[0].start), trust=trust(form.when)
        ),
    ]


def without_edge_stop_words(subject: str) -> str:
    words = subject.split()
    kept = [at for at, word in enumerate(words) if word.casefold() not in STOP_WORDS]
    return " ".join(words[kept[0] : kept[-1] + 1]) if kept else ""
