"""A reader for each kind of question file: our own, and those of six public benchmarks.

Each reader turns a row into an Item. It returns None for a benchmark's open-ended question, which is not scored.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from math import isfinite
from typing import Any
from urllib.parse import unquote

from videoevolve.core.errors import InputError
from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import ChatTurn, CitedSpan, Question
from videoevolve.core.rewards import LETTERS, bare_options, match_option, split_label
from videoevolve.evaluation.folders import Folders
from videoevolve.evaluation.items import Item, QuestionGroup
from videoevolve.evaluation.rows import QuestionRow

OWN = "videoevolve"
GOLD_FIELDS = ("answer", "answers", "answerable", "evidence")
OWN_FIELDS = ("id", "video", "question", "options", "capability", "subtitles", "history", *GOLD_FIELDS)
TURN_FIELDS = ("question", "answer", "evidence", "citations")
LOGIC_STRUCTURES = ("[1,2,3,4]", "[1,[2,3],4]", "[[1,2],3,4]")
"""The orders in which Video-MME-v2's four questions on a video may depend on each other."""
MLVU_FOLDERS = {
    "plotQA": "1_plotQA",
    "needle": "2_needle",
    "ego": "3_ego",
    "count": "4_count",
    "order": "5_order",
    "anomaly_reco": "6_anomaly_reco",
    "topic_reasoning": "7_topic_reasoning",
}
"""The folder that holds the videos of each of MLVU's tasks."""


@dataclass(frozen=True, slots=True)
class QuestionFormat:
    """How to recognise and read one kind of question file."""

    marks: tuple[str, ...]
    """A file is of this format if a row has one of these fields."""
    read: Callable[[QuestionRow, Folders], Item | None]
    labels: Callable[[QuestionRow], tuple[Sequence[str], str]]
    """Gives a row's capabilities and its video's length class, by which scores are broken down."""


def _own(row: QuestionRow, folders: Folders) -> Item:
    """Reads a row of our own format. A field that looks like a misspelling of a known one is an error."""
    _refuse_misspellings(row, OWN_FIELDS)
    options = row.texts("options") if row.get("options", list, []) else []
    question = _question(row, row.text("question"), options, "options", may_be_open=True)
    answerable = row.get("answerable", bool, True)
    subtitles = row.text("subtitles", "")
    evidence = _evidence(row)
    return Item(
        row.text("id"),
        folders.root / row.text("video"),
        _with_history(row, question),
        _gold(row, question) if options and answerable else (),
        subtitles=row.path.parent / subtitles if subtitles else None,
        evidence=Span(*evidence) if evidence else None,
        short_answers=_short_answers(row, bool(evidence)) if answerable and not options else (),
        answerable=answerable,
    )


def _refuse_misspellings(row: QuestionRow, known: Sequence[str]) -> None:
    absent = [name for name in known if name not in row.fields]
    for name in row.fields:
        if name not in known and (meant := get_close_matches(name.lower(), absent, 1, 0.85)):
            raise row.error(name, f"is unknown; did you mean '{meant[0]}'?")


def _evidence(row: QuestionRow) -> list[float]:
    evidence = row.get("evidence", list[float], [])
    if evidence and not (len(evidence) == 2 and 0 <= evidence[0] <= evidence[1] and isfinite(evidence[1])):
        raise row.error("evidence", "must be [start, end] in seconds, with start at most end")
    return list(evidence)


def _with_history(row: QuestionRow, question: Question) -> Question:
    turns = tuple(
        _turn(replace(row, place=f"{row.place}, turn {number} of 'history'", fields=fields))
        for number, fields in enumerate(row.get("history", list[dict[str, Any]], []), 1)
    )
    try:
        return replace(question, history=turns)
    except InputError as error:
        raise row.error("history", str(error)) from None


def _turn(row: QuestionRow) -> ChatTurn:
    """One earlier turn. What its answer cited is its `evidence`, or `citations` as REST takes them."""
    _refuse_misspellings(row, TURN_FIELDS)
    citations = row.get("citations", list[dict[str, Any]], [])
    spans = [row.fields.get("evidence"), *([each.get("start"), each.get("end")] for each in citations)]
    checked = (_evidence(replace(row, fields={"evidence": span})) for span in spans)
    cited = [CitedSpan(span[0], span[1]) for span in checked if span]
    answer = row.fields.get("answer")
    return ChatTurn(
        row.text("question"), str(answer) if type(answer) is float else row.text("answer", ""), tuple(cited)
    )


def _short_answers(row: QuestionRow, has_evidence: bool) -> tuple[str, ...]:
    """The accepted answers to an open question. There may be none where the evidence alone is scored."""
    if row.fields.get("answers") is not None:
        answers = tuple(answer.strip() for answer in row.texts("answers"))
        if not answers or not all(answers):
            raise row.error("answers", "must list at least one text, and no empty one")
        return answers
    if row.fields.get("answer") is not None:
        raise row.error("options", "is missing; an open question lists what is accepted in 'answers'")
    if not has_evidence:
        raise row.error("answers", "is missing; give it, or options, or evidence, or set 'answerable' to false")
    return ()


def _videomme(row: QuestionRow, folders: Folders) -> Item:
    name = row.text("videoID")
    question = _question(row, row.text("question"), row.texts("options"), "options")
    video, subtitles = folders.video_named(name), folders.subtitles(f"{name}.srt")
    return Item(row.text("question_id"), video, question, _gold(row, question), subtitles=subtitles)


def _videomme_v2(row: QuestionRow, folders: Folders) -> Item:
    name, question_id = row.text("video_id"), row.text("question_id")
    before, options = split_options(row.text("options"))
    if before:
        raise row.error("options", "must begin with option A")
    question = _question(row, row.text("question"), options, "options")
    structure = "".join(row.text("group_structure").split()) if row.text("group_type", "") == "logic" else ""
    if structure and structure not in LOGIC_STRUCTURES:
        raise row.error("group_structure", f"must be one of {', '.join(LOGIC_STRUCTURES)}")
    suffix = re.search(r"[0-9]{1,6}$", question_id)
    group = QuestionGroup(name, int(suffix[0]) if suffix else row.number, structure)
    video, subtitles = folders.video_named(name), folders.subtitles(f"{name}.jsonl")
    return Item(question_id, video, question, _gold(row, question), subtitles=subtitles, group=group)


def _longvideobench(row: QuestionRow, folders: Folders) -> Item:
    if "option0" in row.fields:  # five columns, of which the unused ones say N/A
        options = [row.text(f"option{number}", "N/A") for number in range(5)]
        while options and options[-1] == "N/A":
            options.pop()
    else:
        options = row.texts("candidates")
    question = _question(row, row.text("question"), options, "candidates")
    choice = row.get("correct_choice", int, -1)
    if not 0 <= choice < len(options):
        raise row.error("correct_choice", "names no candidate (the test split has no answers: use lvb_val.json)")
    name, offset = row.text("subtitle_path", ""), row.get("starting_timestamp_for_subtitles", float, 0.0)
    if not isfinite(offset):
        raise row.error("starting_timestamp_for_subtitles", "is not a number")
    return Item(
        row.text("id"),
        folders.video(row.text("video_path")),
        question,
        _letters_of(question, question.options[choice]),
        subtitles=(folders.subtitles(name) or folders.root / "subtitles" / name) if name else None,
        subtitle_offset=offset,
    )


def _lvbench(row: QuestionRow, folders: Folders) -> Item:
    text, options = split_options(row.text("question"))
    question = _question(row, text, options or row.texts("options"), "question")
    video = folders.video_named(row.text("key")) if "key" in row.fields else folders.video(row.text("video_path"))
    evidence = _time_reference(str(row.fields.get("time_reference")))
    return Item(row.text("uid", str(row.number)), video, question, _gold(row, question), evidence=evidence)


def _mlvu(row: QuestionRow, folders: Folders) -> Item | None:
    task = _mlvu_task(row)
    if task in ("subPlot", "summary"):
        return None
    if "video_name" in row.fields:  # lmms-eval's copy
        name, (text, options) = row.text("video_name"), split_options(row.text("question"))
        question = _question(row, text, options or row.texts("candidates"), "question")
        answers = _gold(row, question)
    else:
        name = row.text("video")
        question = _question(row, row.text("question"), row.texts("candidates"), "candidates")
        # The answer is an option's text, even where it looks like an index or a letter.
        if not (answers := _letters_of(question, row.text("answer"))):
            raise row.error("answer", f"{row.text('answer')!r} is none of the candidates")
    video = folders.video(f"{MLVU_FOLDERS.get(task, task)}/{name}", f"{task}/{name}", name)
    return Item(f"{row.path.stem}-{row.text('question_id', str(row.number))}", video, question, answers)


def _mlvu_task(row: QuestionRow) -> str:
    task = row.text("task_type" if "task_type" in row.fields else "question_type")
    return "needle" if task in ("findNeedle", "needleQA") else task


def _mmvu(row: QuestionRow, folders: Folders) -> Item | None:
    if row.text("question_type") == "open-ended":
        return None
    choices = {letter: text for letter, text in sorted(row.get("choices", dict[str, str]).items()) if text.strip()}
    if "".join(choices) != LETTERS[: len(choices)]:
        raise row.error("choices", "must be lettered from A on, with none left out")
    question = _question(row, row.text("question"), list(choices.values()), "choices")
    address = unquote(row.text("video_path" if "video_path" in row.fields else "video"))
    return Item(row.text("id"), folders.video("/".join(address.split("/")[-2:])), question, _gold(row, question))


def _question(
    row: QuestionRow, text: str, options: Sequence[str], options_field: str, may_be_open: bool = False
) -> Question:
    """The row's Question. An error names the field at fault, which is "question" or `options_field`."""
    field = "question"
    try:
        question = Question(text)
        field = options_field
        if not options and may_be_open:
            return question
        if not options:
            raise InputError("has no options, though this benchmark's questions are multiple choice")
        return replace(question, options=bare_options(options))
    except InputError as error:
        raise row.error(field, str(error)) from None


def _gold(row: QuestionRow, question: Question) -> tuple[str, ...]:
    """The letters of the right options, from the row's `answer`."""
    # A bare number is refused: it could be a position counted from 0 or from 1, or an option's text.
    answer = row.fields.get("answer") if type(row.fields.get("answer")) is int else row.text("answer")
    letter = match_option(answer, question.options) if isinstance(answer, str) else None
    if letter is None:
        raise row.error("answer", f"{answer!r} is not a letter from A to {LETTERS[len(question.options) - 1]}")
    option = question.options[LETTERS.index(letter)]
    # Options that were reordered or thinned out keep their old letters, so a letter can name two of them.
    labels = [label if rest else "" for label, rest in map(split_label, question.options)]
    elsewhere = all(labels) and letter in labels and split_label(option)[0] != letter
    if elsewhere and answer != option:
        raise row.error("answer", f"{answer!r} is ambiguous: the options' own letters do not run from A in order")
    return _letters_of(question, option)


def _letters_of(question: Question, text: str) -> tuple[str, ...]:
    """The letters of every option with this text. Some benchmarks list the same option twice."""
    return tuple(letter for letter, option in zip(LETTERS, question.options, strict=False) if option == text)


def split_options(text: str) -> tuple[str, list[str]]:
    """What comes before option A, and the options. Only the next letter, at the start of a line, opens one."""
    parts: list[list[str]] = [[]]
    for line in text.split("\n"):
        letter = LETTERS[len(parts) - 1 : len(parts)]
        if letter and line.lstrip().startswith((f"({letter})", f"{letter}.")):
            parts.append([])
        parts[-1].append(line)
    before, *options = ("\n".join(lines).strip() for lines in parts)
    return before, options


def _time_reference(text: str) -> Span | None:
    """The span of a time such as `12:05-12:40` or `1:16:00`. None for anything else, which is no error."""
    clocks = re.findall(r"(?:([0-9]{1,2}):)?([0-9]{1,4}):([0-9]{2})", text)
    times = [3600.0 * int(hours or 0) + 60 * int(minutes) + int(seconds) for hours, minutes, seconds in clocks]
    return Span(min(times), max(times)) if times else None


def question_rows(row: QuestionRow) -> Iterator[QuestionRow]:
    """The questions of a row. LVBench lists a video's questions under `qa`; any other row is one question."""
    questions = row.fields.get("qa")
    if not isinstance(questions, list):
        yield row
        return
    for number, fields in enumerate(questions, 1):
        inner = replace(row, place=f"{row.place}, question {number}")
        if isinstance(fields, dict):
            yield replace(inner, fields={"key": row.fields.get("key"), **fields})
        else:
            yield replace(inner, fields={}, problem="not a JSON object")


def _label(row: QuestionRow, name: str) -> list[str]:
    return row.texts(name) if isinstance(row.fields.get(name), list) else [row.text(name, "")]


def _lvb_length(row: QuestionRow) -> str:
    group = row.text("duration_group", "")
    return "long" if group == "3600" else group and f"{group} s"


def _mmvu_subject(row: QuestionRow) -> list[str]:
    return _label(replace(row, fields=row.get("metadata", dict, {})), "subject")


FORMATS = {
    "videomme": QuestionFormat(
        ("videoID",), _videomme, lambda row: (_label(row, "task_type"), row.text("duration", ""))
    ),
    "videomme-v2": QuestionFormat(("second_head",), _videomme_v2, lambda row: (_label(row, "second_head"), "")),
    "longvideobench": QuestionFormat(
        ("duration_group", "correct_choice"),
        _longvideobench,
        lambda row: (_label(row, "question_category"), _lvb_length(row)),
    ),
    "lvbench": QuestionFormat(("uid",), _lvbench, lambda row: (_label(row, "question_type"), "")),
    "mlvu": QuestionFormat(("candidates", "video_name"), _mlvu, lambda row: ([_mlvu_task(row)], "")),
    "mmvu": QuestionFormat(("youtube_url", "metadata"), _mmvu, lambda row: (_mmvu_subject(row), "")),
    OWN: QuestionFormat((), _own, lambda row: (_label(row, "capability"), "")),
}
