"""What the wording of a question says about how to answer it. The rules are English; other languages go by meaning."""

import re
from dataclasses import dataclass
from typing import Literal

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.times import VIDEO, find_span
from videoevolve.core.retrieval.vocabulary import subject_words, trim

Form = Literal["summary", "times", "count", "when", "yes_no", "open"]
Channel = Literal["said", "written", "any"]
Relation = Literal["after", "before", "during"]

QUOTED = re.compile(r"\"([^\"]+)\"|[“„«]([^“”»]+)[”“»]|(?<!\w)['‘`](\S.*?)['’`](?!\w)|\[([^\]]+)\]")
MASK = "\ufffc"
FORMS: dict[Form, str] = {
    "times": r"\bhow (?:many times|often)\b|\bnumber of times\b|\bhow many (?:separate |different )?(?:scenes|instances)",
    "count": r"\bhow many\b|\bnumber of\b|^count\b",
    "summary": r"\bsummar|\b(?:overview|gist|synopsis|recap|tl;?dr|genre)\b|\bsum (?:\w+ )?up\b"
    rf"|\b(?:this|it|that|{VIDEO})(?: is)?(?: all| mainly| mostly| primarily)? about\W*$"
    r"|\b(?:main|central|overall|key) (?:topic|idea|point|theme|subject|message|content|takeaway)"
    rf"|\b(?:topic|subject|theme|purpose|point) of (?:the|this) {VIDEO}|\b(?:kind|sort|type) of {VIDEO}",
    "when": r"^\W*when (?:is|are|was|were|do|does|did|can|will)\b|\b(?:what|which) (?:time|point|moment|timestamp)\b(?! is it)"
    rf"|\bwhere in (?:the|this) {VIDEO}|^\W*(?:find|locate|show me|jump to|take me to)\b",
    "yes_no": r"^\W*(?:is|are|was|were|do|does|did|has|have|can (?!you (?:tell|say|desc)))\b(?!.*\b(?:or|what|which)\b)",
}
CHANNELS: dict[Channel, str] = {
    "written": r"\b(?:written|writing|printed|typed|spel[lt]\w*|text|titles?|headings?|headline|label\w*|credit\w*|url"
    r"|web ?(?:site|address)|slides?|signs?|banner|logo|code|lettering)\b|\bscreen (?:say|read)"
    r"|\b(?:words?|numbers?|names?|message|date|year|price|letters?)\b.*\b(?:shown?|shows|displayed|appears?|flash\w*|screen|visible)\b",
    "said": r"\b(?:says?|said|saying|speaks?|spoken|speaker|speech|narrat\w+|mention\w*|talk\w* about|tells|told|explain\w*"
    r"|discuss\w*|according to|hear\w*|asks?|claims?|repl(?:y|ies)|dialogue)\b",
}
OTHERS = r"(?:(?:all|any|each|every)(?:thing)? (?:of )?(?:the )?|the |its )(?:others?|rest|remaining|else|alternatives)(?: (?:two|three))?"
FIRST = (
    rf"\b(?:first|earliest|soonest|sooner|earlier|initially)\b|\b(?:before|ahead of|precedes?) {OTHERS}"
    r"|\b(?:closest|nearest|closer|nearer) (?:to )?the (?:start|beginning)"
)
LAST = (
    rf"\b(?:last|latest|later|final|finally)\b|\b(?:after|follows?) {OTHERS}"
    r"|\b(?:closest|nearest|closer|nearer) (?:to )?the end|\b(?:furthest|farthest) (?:in|into)\b"
)
NEGATION = r"\b(?:not|never|nowhere|absent|missing|except|omitted|excluded|cannot|incorrect|false|untrue)\b|n['’]t\b|\bleft out\b"
LATER = r"after(?:wards?)?|(?<!the )(?<!these )following|follows?|succeeds?|succeeding|subsequent(?:ly| to)?|next(?! to\b)|then|preceded by|replaces?"
EARLIER = r"before(?:hand)?|prior to|preced(?:es?|ing)|previous(?:ly)?|ahead of|lead(?:s|ing)? (?:up |in)?to|(?:followed|succeeded|replaced) by|gives? way to"
RELATION = re.compile(
    rf"\b(?:(?P<before>{EARLIER})|(?P<after>{LATER}|once|(?:cut|switch|move|turn|go|change|transition)(?:e?s)? (?:on )?to(?= what| which| from|\W*$))"
    r"|(?P<during>when|while|during|as soon as))\b",
    re.IGNORECASE,
)
ADVERB = r"next|then|afterward|beforehand|previous|subsequent|\w+ing\b|\w+ (?:that|this|it)\b|(?!lead|give|prior)\w+ (?:on )?to\b"
LOOKS = (
    r"\b(?:colou?r\w*|wear\w*|dressed|hold\w*|carr(?:y|ies|ying)|doing|looks? like|shape|visible|seen|see|shown|appears?"
    r"|background|weather|sit\w*|stand\w*|rid(?:es?|ing)|animals?|creature|vehicles?|objects?|furniture|room|hair|setting)\b"
)
OVER = r"\b(?:ends|ended|finishes|finished|concludes|stops|is over|is done|wraps up)\W*$"
ASKING = re.compile(
    r"\b(?:what|which(?<!in which))\b|(?:^|[,;:.!—-])\s*(?:who|where|how|why|name|pick|choose|select|identify)\b", re.I
)


@dataclass(frozen=True, slots=True)
class Wording:
    """The answer lies in `span`, or `relation` to the moment that `anchor` describes, and concerns `topic`."""

    form: Form = "open"
    channel: Channel = "any"
    span: Span | None = None
    relation: Relation | None = None
    anchor: str = ""
    topic: str = ""
    extreme: Literal["first", "last"] | None = None
    negated: bool = False
    pictured: bool = False
    """Whether it asks how something looks."""

    @property
    def whole(self) -> bool:
        """Whether the answer is a claim about all of the video."""
        return self.form in ("summary", "times", "count") or self.negated


def read_wording(question: Question, duration: float) -> Wording:
    """Words in quotation marks are only ever something to look for."""
    quotes: list[str] = []

    def mask(found: re.Match[str]) -> str:
        quotes.append(found[found.lastindex or 0])
        return f"{MASK}{len(quotes) - 1}{MASK}"

    def unmask(text: str) -> str:
        return re.sub(rf"{MASK}(\d+){MASK}", lambda found: quotes[int(found[1])], text)

    def phrase(text: str) -> str:
        return unmask(" ".join(re.findall(rf"{MASK}\d+{MASK}", text))) or trim(text)

    span, text = find_span(QUOTED.sub(mask, " ".join(question.text.replace(MASK, " ").split())), duration)
    ranked = re.sub(rf"(?:{FIRST}|{LAST})", lambda found: "_" * len(found[0]), text, flags=re.I)
    relation, anchor, asked = _relation(text, ranked, span is not None)
    forms = [form for form, pattern in FORMS.items() if re.search(pattern, asked, re.I)]
    channel = next((channel for channel, pattern in CHANNELS.items() if re.search(pattern, asked, re.I)), "any")
    topic = phrase(re.sub(rf"{FIRST}|{LAST}|{NEGATION}|{FORMS['times']}", " ", asked, flags=re.I))
    ranks = {
        found.start(): name
        for name, rank in (("first", FIRST), ("last", LAST))
        if (found := re.search(rank, asked, re.I))
    }
    extreme = ranks[min(ranks)] if ranks else None
    if not (forms or topic or span or relation or extreme or question.options or channel == "written"):
        forms = ["summary"]
    return Wording(
        form=forms[0] if forms else "open",
        channel=channel,
        span=span,
        relation=relation,
        anchor=phrase(anchor),
        topic=topic,
        extreme=extreme,
        negated=bool(re.search(NEGATION, asked, re.I)),
        pictured=channel == "any" and bool(re.search(LOOKS, asked, re.I)),
    )


def _relation(text: str, ranked: str, timed: bool) -> tuple[Relation | None, str, str]:
    """The relation, the clause that it refers to, and the rest of the text. `ranked` has "before all" and its like blanked."""
    for found in sorted(RELATION.finditer(ranked), key=lambda found: found.lastgroup == "during"):
        relation: Relation = "before" if found["before"] else "after" if found["after"] else "during"
        head, tail = text[: found.start()], text[found.end() :]
        if relation == "during" and re.search(FORMS["when"], text[found.start() :], re.I) and not subject_words(head):
            continue
        asking = ASKING.search(tail) if not ASKING.search(head) else None
        clause, rest = (tail[: asking.start()], tail[asking.start() :]) if asking else (tail, "")
        if relation == "during" and re.search(OVER, clause, re.I):
            relation = "after"
        if subject_words(clause):
            return relation, clause, f"{head} {rest}".strip()
        if timed:
            return relation, "", f"{head} {tail}"
        if relation == "during":
            continue
        # The anchor comes first: "X. What comes next?", or as the subject in "X comes before what?".
        cut = max((asking.start() for asking in ASKING.finditer(head)), default=len(head))
        apart = cut < len(head) and bool(subject_words(head[:cut]))
        clause, rest = (head[:cut], head[cut:]) if apart else (head, "")
        if subject_words(clause):
            if not apart and not re.match(ADVERB, text[found.start() :], re.I):
                relation = "after" if relation == "before" else "before"
            return relation, clause, f"{rest} {tail}".strip()
    return None, "", text
