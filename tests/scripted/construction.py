"""A Base with no file behind it, and the three ports that augmentation uses."""

from types import SimpleNamespace

from tests.scripted.engine import ScriptedEngine
from tests.scripted.writer import ScriptedWriter
from videoevolve.core.media import Frame, Media, Sampling, Transcript
from videoevolve.core.memory.hierarchy import assemble, macro_spans, make_macro
from videoevolve.core.memory.records import Event, Keyframe, Notes, Recipe
from videoevolve.services.policy.service import PolicyService


def made_up_base(duration, summary="A grey room.", cues=(), pictures=True):
    macros = [
        make_macro(
            span,
            Notes(summary=summary, narrative=summary, events=(Event("e0", summary, span.start, span.end),)),
            (Keyframe(f"k{span.start}", span.start),) * pictures,
        )
        for span in macro_spans(duration)
    ]
    media = Media("video", duration, 64, 64, False, "video/mp4", 1)
    return assemble("key", media, Recipe(Sampling(), "scripted"), Transcript(cues), macros)


class EvenFrames:
    """A grey video of `fps` frames a second; with none, a damaged one."""

    def __init__(self, fps):
        self.fps = fps

    async def frames_at(self, video_id, times, span, long_edge):
        shown = {max(int(time * self.fps) / self.fps, span.start) for time in times if self.fps}
        return tuple(Frame(f"f{time}", time, 64, 64, b"grey") for time in sorted(shown))


class ObservingWriter(ScriptedWriter):
    def __init__(self, observe):
        super().__init__()
        self._observe = observe

    async def observe(self, video_id, observation):
        self.calls.append(("observe", video_id, observation))
        return self._observe(observation)


def construction_services(controller=None, observe=None, fps=25):
    return SimpleNamespace(
        frames=EvenFrames(fps),
        writer=ObservingWriter(observe) if observe else ScriptedWriter(),
        policy=PolicyService({"controller": controller or ScriptedEngine()}),
    )


def saying(*replies, **card):
    """A Controller that gives these replies in turn, and then stops."""
    left = list(replies)
    return ScriptedEngine(lambda prompt: left.pop(0) if left else prompt.constraint.choices[-1], **card)
