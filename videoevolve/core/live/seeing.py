"""The picture tracks of a live source: keyframes and screen text for every step, and notes where there is time."""

from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.construction.base import MAX_FRAMES, at_most
from videoevolve.core.live.pacing import Pace
from videoevolve.core.media import Cue, Span, Window
from videoevolve.core.memory.records import Notes, OCRText, Recipe, ScreenText
from videoevolve.core.ports import Services

LONG_VIDEO_SECONDS = 3600.0
"""The duration that the Writer is told, since it describes a short video more closely than can be kept up."""


async def sample(
    services: Services, video_id: str, recipe: Recipe, span: Span, pace: Pace, *, opens_macro: bool
) -> Window:
    """As in a file's memory, the first frame of a Macro is never a repeat."""
    sampling = replace(recipe.sampling, interval=recipe.sampling.interval * pace.stride)
    (window,) = [window async for window in services.frames.sample(video_id, sampling, (span,))]
    if opens_macro and window.frames:
        return replace(window, frames=(replace(window.frames[0], repeat=False, ticks=False), *window.frames[1:]))
    return window


async def read_screen(services: Services, video_id: str, window: Window, before: Sequence[OCRText]) -> ScreenText:
    """The text on screen in a window. `before` is that of the last window, which stays until the picture changes."""
    changed = next((place for place, frame in enumerate(window.frames) if frame.ticks or not frame.repeat), None)
    start = window.end if changed is None else window.frames[changed].time if changed else window.start
    lasting = [text for text in before if text.end > window.start - window.interval] if start > window.start else []
    kept = tuple(replace(text, start=min(text.end, window.start), end=start) for text in lasting)
    if changed is None:
        return ScreenText(kept)
    read = await services.writer.read_screen(video_id, replace(window, start=start, frames=window.frames[changed:]))
    return replace(read, texts=(*kept, *read.texts))


async def describe(services: Services, video_id: str, window: Window, cues: tuple[Cue, ...]) -> Notes:
    shown = replace(window, frames=at_most(window.frames, MAX_FRAMES))
    return await services.writer.write_macro(video_id, shown, cues, LONG_VIDEO_SECONDS)


def one_scene(window: Window) -> Window:
    """The middle one of a window's different pictures, for as long as it lasts. Describing it takes one caption."""
    distinct = [place for place, frame in enumerate(window.frames) if not frame.repeat]
    if len(distinct) < 2:
        return window
    first, *later = distinct[len(distinct) // 2 :]
    end = window.frames[later[0]].time if later else window.end
    return replace(window, start=window.frames[first].time, end=end, frames=window.frames[first : (*later, None)[0]])
