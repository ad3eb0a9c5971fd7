"""Footage written by hand. A picture is the name of its colour, and a sample is taken every two seconds."""

import pytest

from tests.scripted.embedding import HashEmbedding, bags_of_words
from tests.scripted.engine import ScriptedEngine, text_of
from tests.scripted.reading import intent
from videoevolve.core.alerts.checker import AlertChecker, CheckingState
from videoevolve.core.alerts.footage import Footage, SampledPicture
from videoevolve.core.alerts.types import Alert
from videoevolve.core.codec import dumps, loads
from videoevolve.core.media import Frame, Span
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports import Services
from videoevolve.services.policy.service import PolicyService


class NamedFrames:
    async def keyframes(self, video_id, ids):
        return tuple(Frame(name, 0.0, 1, 1, name.partition("@")[0].encode()) for name in ids)


class ScriptedWatch:
    """`shown` has, for each picture, the words to which the vision model says yes."""

    def __init__(self):
        self.models, self.engine, self.shown, self.alerts = HashEmbedding(), ScriptedEngine(scores=self._agree), {}, []
        self.services = Services(
            NamedFrames(), None, self.models, None, None, PolicyService({"retrieval": self.engine})
        )
        self.version = Version("v", "video", "b", "k", None, self.models.embedders)

    def alert(self, text, medium="seen", **read):
        self.models.intents[text] = intent(medium=medium, **read)
        self.alerts.append(Alert(text, text))

    def _agree(self, messages, prefill, choices):
        picture = messages[0].parts[0].jpeg.decode()
        return [3.0 if any(words in text_of(messages) for words in self.shown.get(picture, ())) else -3.0, 0.0]

    async def events(self, pictures=(), cues=(), texts=(), step=4, still=False, has_sound=True):
        """Each step gets a new checker and a state that was stored, as it would after a restart."""
        samples = []
        for place, name in enumerate(pictures):
            repeats = still and place and name == pictures[place - 1]
            keyframe_id = samples[-1].keyframe_id if repeats else f"{name}@{place}"
            samples.append(SampledPicture(2.0 * place, keyframe_id, bags_of_words([name])[0]))
        found, stored = [], dumps(CheckingState())
        for start in range(0, int(max([2 * len(pictures), *(each.end for each in (*cues, *texts))])) + 1, step):
            end, state, checker = start + step, loads(stored, CheckingState), AlertChecker(self.services, 0.5)
            footage = Footage(
                self.version,
                Span(start, end),
                tuple(each for each in samples if start <= each.time < end),
                tuple(cue for cue in cues if start < cue.end <= end),
                tuple(text for text in texts if text.start < end and text.end >= start),
                has_sound,
            )
            await checker.prepare(self.alerts, state, self.version.embedders)
            found += await checker.check(self.alerts, state, footage)
            stored = dumps(state)
        return found

    async def starts(self, *arguments, **options):
        return [event.start for event in await self.events(*arguments, **options)]


@pytest.fixture
def watch():
    return ScriptedWatch()
