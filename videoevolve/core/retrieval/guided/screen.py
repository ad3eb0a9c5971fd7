"""Questions about what is written on screen. The answer is always text that was read there, never a model's guess."""

from videoevolve.core.media import Span
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import is_written
from videoevolve.core.retrieval.guided.quoting import distinct, listing
from videoevolve.core.retrieval.guided.revisit import unrecorded_text


async def answer_written(case: Case, span: Span | None) -> Verdict:
    records, _ = await case.read(span or case.everything, "written", 3)
    texts = distinct(filter(is_written, records)) or await unrecorded_text(case, span or case.everything)
    return Verdict(listing(texts[:6]), texts[:6], abstained=not texts)
