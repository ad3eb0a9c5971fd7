"""What accuracy is left when a question is a follow-up, has an unrelated turn before it, or names no video.

TALKS names a folder of sound files with subtitles, with `questions.jsonl` and `follow-ups.jsonl`. All its recordings
go into one library, which is kept between runs. An answer from the library is right only if its first citation is in
the question's own recording.
"""

from collections import Counter

from benchmarks.chapters import TALKS
from benchmarks.harness import Row, inputs_folder
from videoevolve import Client
from videoevolve.core.retrieval.answers import ChatTurn, CitedSpan
from videoevolve.evaluation.grading import grade
from videoevolve.evaluation.journal import Trace
from videoevolve.evaluation.questions import read_questions
from videoevolve.settings import load_settings


def graded(item, answer, video_id):
    cites_another = bool(answer.citations) and answer.citations[0].video_id != video_id
    trace = Trace(answer=answer.answer, abstained=answer.abstained, citations=answer.citations, valid=not cites_another)
    return grade(item, trace)


def as_turn(item):
    """A question with its right answer and evidence, as an earlier turn."""
    cited = (CitedSpan(item.evidence.start, item.evidence.end),) if item.evidence else ()
    return ChatTurn(item.question.text, item.short_answers[0], cited)


def row(name, grades):
    counts = Counter(grades)
    total = counts.total()
    return Row(
        name, [100 * counts["right"] / total], "% right", f"{100 * counts['wrong'] / total:.0f}% wrong, of {total}"
    )


def measure() -> list[Row]:
    if not TALKS.is_dir():
        print(f"| Conversations | skipped | {TALKS} is absent; set TALKS |")
        return []
    items = read_questions(TALKS / "questions.jsonl").items
    follow_ups = read_questions(TALKS / "follow-ups.jsonl").items
    with Client(settings=load_settings(home=inputs_folder() / "talks", profile="local")) as client:
        ids = {path: client.add(path).id for path in sorted({item.video for item in items + follow_ups})}

        def of_its_video(item, history=()):
            return graded(item, client.ask(ids[item.video], item.question.text, history=history), ids[item.video])

        def of_the_library(item):
            return graded(item, client.ask_library(item.question.text), ids[item.video])

        rows = [row("Follow-ups", [of_its_video(item, item.question.history) for item in follow_ups])]
        for capability in ("reading", "dialogue"):
            chosen = [item for item in items if capability in item.capabilities]
            rows.append(row(f"{capability}: of its own recording", map(of_its_video, chosen)))
            rows.append(row(f"{capability}: of the whole library", map(of_the_library, chosen)))
            if capability == "reading":
                half = len(chosen) // 2
                others = [(as_turn(other),) for other in chosen[half:] + chosen[:half]]
                rows.append(row(f"{capability}: after another question", map(of_its_video, chosen, others)))
    return rows
