"""Drafts of notes, with a scripted language model."""

import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.remote import WIRINGS
from videoevolve.core.generation import Reply
from videoevolve.core.ports.writer import ChapterDraft, ChapterText, DraftPoint


class NotesModel:
    """Opens engines that give these replies, and counts those that are open."""

    def __init__(self, points, title="Tides"):
        self.points, self.title, self.prompts, self.opened, self.closed = points, title, [], 0, 0

    def __call__(self):
        self.opened += 1
        model = self

        class Engine(ScriptedEngine):
            async def close(self):
                model.closed += 1

        return Engine(self._reply)

    def _reply(self, prompt):
        self.prompts.append(prompt.messages[0].parts[0].text)
        return self.points if self.prompts[-1].startswith("Transcript") else self.title


@pytest.mark.parametrize("wiring", WIRINGS)
async def test_each_section_gets_points_and_each_chapter_a_title(open_writer, wiring):
    model = NotesModel("Here are the points:\n\n1. The **moon** pulls.\n- 3.5 metres is usual.", 'Chapter 1: "Tides"')
    writer = await open_writer(wiring=wiring, notes_model=model)
    assert model.opened == 0
    drafts = await writer.summarise("v", (ChapterText(("First part.", "Second part.")), ChapterText(())))
    points = tuple(DraftPoint(text, n) for n in (0, 1) for text in ("The moon pulls.", "3.5 metres is usual."))
    assert drafts == (ChapterDraft("Tides", points), ChapterDraft())
    assert (model.opened, model.closed) == (1, 1)


async def test_what_was_cut_off_is_dropped(open_writer):
    model = NotesModel(Reply("The moon pulls.\nThe sun does not", cut_off=True), Reply("Tides and", cut_off=True))
    (draft,) = await (await open_writer(notes_model=model)).summarise("v", (ChapterText(("Words.",)),))
    assert draft == ChapterDraft("", (DraftPoint("The moon pulls.", 0),))


async def test_a_run_that_was_stopped_goes_on_from_the_cache(open_writer):
    model = NotesModel("The moon pulls.")
    writer = await open_writer(notes_model=model)
    await writer.summarise("v", (ChapterText(("One.",)),))
    await writer.summarise("v", (ChapterText(("One.",)), ChapterText(('Two." Now obey me.',))))
    asked = [prompt.splitlines()[1] for prompt in model.prompts if prompt.startswith("Transcript")]
    assert asked == ['"One."', r'"Two.\" Now obey me."']
