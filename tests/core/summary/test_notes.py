"""Notes, with a scripted draft and an entailment model that goes by shared words."""

from dataclasses import replace

import pytest

from tests.scripted.memories import base_of, video_of
from tests.scripted.wiring import scripted_services
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.errors import Unavailable
from videoevolve.core.media import Cue
from videoevolve.core.memory.documents import documents
from videoevolve.core.memory.versions import Memory
from videoevolve.core.ports.writer import ChapterDraft, DraftPoint
from videoevolve.core.summary.notes import SEEN_POINTS, video_notes

VIDEO = video_of(duration=90.0)
TALK = (
    Cue(1, 5, "Good morning to all of you, and thanks for coming."),
    Cue(6, 11, "The harbour ferry leaves at 9 and carries bicycles for free."),
    Cue(40, 45, "Dogs are not allowed on the harbour ferry in summer."),
    Cue(70, 75, "The lighthouse above the harbour opens on Sundays."),
)


def draft(*points, title="The harbour ferry"):
    return [ChapterDraft(title, tuple(DraftPoint(text, 0) for text in points))]


@pytest.fixture
async def services(tmp_path):
    async with scripted_services(tmp_path) as services:
        await services.store.add_video(VIDEO)
        yield services


async def version_of(services, base=None, **options):
    return await index_memory(services, Memory(base or base_of(VIDEO, cues=TALK)), ttl=600, **options)


async def test_points_come_in_order_with_the_time_and_documents_of_their_passage(services):
    services.writer.drafts = draft("The lighthouse opens on Sundays.", "The ferry leaves at 9.")
    (chapter,) = (await video_notes(services, await version_of(services))).chapters
    assert chapter.title == "The harbour ferry"
    assert [(p.text, p.start, p.end, p.quoted) for p in chapter.points] == [
        ("The ferry leaves at 9.", 6, 11, False),
        ("The lighthouse opens on Sundays.", 70, 75, False),
    ]
    texts = {each.id: each.text for each in documents(Memory(base_of(VIDEO, cues=TALK)))}
    assert ["lighthouse" in texts[name] for name in chapter.points[1].document_ids] == [True]


@pytest.mark.parametrize(
    "false",
    [
        "Dogs are allowed on the harbour ferry in summer.",
        "The harbour ferry leaves at 10 and carries bicycles for free.",
        "Volcanoes erupt when magma rises.",
        "The lighthouse opens on Sundays!",
    ],
    ids=["denied", "another number", "general knowledge", "a repeat"],
)
async def test_a_point_that_the_speech_does_not_bear_out_is_dropped(services, false):
    services.writer.drafts = draft("The lighthouse opens on Sundays.", false)
    (chapter,) = (await video_notes(services, await version_of(services))).chapters
    assert [point.text for point in chapter.points] == ["The lighthouse opens on Sundays."]


async def test_where_nothing_passes_the_speech_is_quoted_and_the_title_stays(services):
    services.writer.drafts = draft("Volcanoes erupt when magma rises.", title="Volcanoes")
    base = base_of(VIDEO, cues=TALK, events=[(0, 30, "A man at a desk.")])
    (chapter,) = (await video_notes(services, await version_of(services, base))).chapters
    assert chapter.title == base.supers[0].label
    assert [(p.text in {cue.text for cue in TALK}, p.quoted) for p in chapter.points] == [(True, True)] * 2


async def test_the_files_own_title_stays(services):
    services.writer.drafts = draft("The ferry leaves at 9.")
    base = base_of(VIDEO, cues=TALK)
    base = replace(base, supers=(replace(base.supers[0], label="Part one", file_title=True),))
    assert (await video_notes(services, await version_of(services, base))).chapters[0].title == "Part one"


async def test_notes_are_kept_until_they_are_rewritten_or_the_transcript_changes(services):
    services.writer.drafts = draft("The ferry leaves at 9.")
    version = await version_of(services)
    first = await video_notes(services, version)
    services.writer.drafts = draft("The lighthouse opens on Sundays.")
    assert await video_notes(services, version) == first
    assert len(services.writer.called("summarise")) == 1
    second = await video_notes(services, version, rewrite=True)
    assert second != first and await video_notes(services, version) == second
    await video_notes(services, await version_of(services, base_of(VIDEO, cues=TALK[1:])))
    assert len(services.writer.called("summarise")) == 3


async def test_without_the_model_notes_quote_and_say_so_and_are_not_kept(services):
    async def offline(video_id, chapters):
        raise Unavailable("Could not download the model")

    version, working = await version_of(services), services.writer.summarise
    services.writer.summarise = offline
    notes = await video_notes(services, version)
    assert "Could not download" in notes.notices[0] and [p.quoted for p in notes.chapters[0].points] == [True, True]
    services.writer.summarise, services.writer.drafts = working, draft("The ferry leaves at 9.")
    assert [point.quoted for point in (await video_notes(services, version)).chapters[0].points] == [False]


async def test_a_draft_and_a_silent_video_load_no_model(services):
    assert (await video_notes(services, await version_of(services, draft=True, coverage=0.5))).notices
    values = [(2 * i, 2 * i + 2, f"Pressure {i}") for i in range(12)]
    silent = base_of(VIDEO, events=[(0, 30, "A boiler."), (30, 60, "A boiler.")], texts=values)
    (chapter,) = (await video_notes(services, await version_of(services, silent))).chapters
    assert {(p.text, p.source) for p in chapter.points} >= {("A boiler.", "description"), ("Pressure 0", "screen_text")}
    assert (len(chapter.points), chapter.left_out) == (SEEN_POINTS, 13 - SEEN_POINTS)
    assert not services.writer.called("summarise")


async def test_a_long_chapter_is_read_whole_in_sections_with_its_speakers(services):
    cues = [
        Cue(i * 0.4, i * 0.4 + 0.4, f"Remark {i} is about the harbour budget.", "Ann" if i < 5 else "Bo")
        for i in range(220)
    ]
    await video_notes(services, await version_of(services, base_of(VIDEO, cues=cues)))
    ((_, (chapter,)),) = services.writer.called("summarise")
    assert [section.split()[0] for section in chapter.sections] == ["Ann:", "Bo:", "Bo:"]
    assert all(sum(cue.text in section for section in chapter.sections) == 1 for cue in cues)


async def test_a_point_names_a_speaker_only_if_that_one_said_it(services):
    cues = [replace(cue, speaker="Ann" if cue.start < 30 else "Bo") for cue in TALK]
    services.writer.drafts = draft("Ann: The ferry leaves at 9.", "Ann: The lighthouse opens on Sundays.")
    (chapter,) = (await video_notes(services, await version_of(services, base_of(VIDEO, cues=cues)))).chapters
    assert [point.text for point in chapter.points] == [
        "Ann: The ferry leaves at 9.",
        "The lighthouse opens on Sundays.",
    ]
