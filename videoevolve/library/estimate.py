"""What adding a video would send, and about what it would cost, from its length and size alone."""

import math
from dataclasses import replace
from urllib.parse import urlsplit

from videoevolve.core.media import SAMPLE_RATE, Media
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.library.views import Estimate, Transfer
from videoevolve.settings import Settings

# Rules of thumb. They count every sampled frame, so a video with still stretches costs less.
JPEG_BYTES_PER_PIXEL = 0.15
PIXELS_PER_TOKEN = 32 * 32
TEXT_TOKENS_PER_MACRO = 1200
DOCUMENT_TOKENS_PER_MACRO = 500
BYTES_PER_TOKEN = 4
INDEX_BYTES_PER_MACRO = 100_000
MACROS_PER_GROUPING = 40
FRAMES_PER_OBSERVATION = 8
SECONDS_PER_CALL = 20.0
LOCAL_SHARE_OF_DURATION = 0.3
SPEECH_SHARE_OF_DURATION = 0.03
SECONDS_PER_CLIP = 30


def estimate(settings: Settings, media: Media, has_subtitles: bool, strategy: Strategy) -> Estimate:
    """The time, the disk space and the data sent to each server, for adding a video under these settings."""
    macros = math.ceil(media.duration / MACRO_SECONDS)
    frames = math.ceil(media.duration / settings.sampling.interval) if media.width else 0
    extra = settings.augment.frames_for(media.duration) if frames and strategy != "none" else 0
    looks = extra // FRAMES_PER_OBSERVATION
    pixels = media.width * media.height * min(1.0, settings.sampling.long_edge / max(media.width, media.height, 1)) ** 2

    def transfer(urls: list[str], what: str, calls: int, pictures: int, words: int) -> Transfer:
        """What goes to one model's servers: so many pictures, and `words` tokens of text."""
        # Base64 makes each JPEG a third larger.
        encoded = pictures * pixels * JPEG_BYTES_PER_PIXEL * 4 / 3 + words * BYTES_PER_TOKEN
        tokens = words + round(pictures * pixels / PIXELS_PER_TOKEN)
        hosts = ", ".join(urlsplit(url).netloc.rpartition("@")[2] for url in urls)
        return Transfer(hosts, what, calls, tokens, round(encoded / 1e6, 1))

    transfers = []
    writer = settings.models.writer
    seconds = media.duration * LOCAL_SHARE_OF_DURATION if frames else 0.0
    if writer.url and settings.writer.style != "text":
        whole = macros + math.ceil(macros / MACROS_PER_GROUPING) + looks
        calls = whole if settings.writer.style == "records" else frames + extra
        what = "frames and the transcript" if frames else "the transcript"
        transfers.append(transfer(writer.urls, what, calls, frames + extra, whole * TEXT_TOKENS_PER_MACRO))
        seconds = math.ceil(calls / writer.concurrency / len(writer.urls)) * SECONDS_PER_CALL
    words = macros * DOCUMENT_TOKENS_PER_MACRO
    if strategy == "learned" and settings.models.controller.url:
        transfers.append(
            transfer(settings.models.controller.urls, "the memory's summaries", 2 * looks, 0, looks * words)
        )
    if settings.embedding.url:
        transfers.append(transfer([settings.embedding.url], "the memory's text", math.ceil(macros / 4), 0, words))
    if media.has_sound and settings.writer.speech_model and settings.writer.speech_url:
        what = "the speech, as far as the subtitles do not cover it" if has_subtitles else "the speech"
        sound = transfer([settings.writer.speech_url], what, math.ceil(media.duration / SECONDS_PER_CLIP), 0, 0)
        transfers.append(replace(sound, megabytes=round(media.duration * SAMPLE_RATE * 2 / 1e6, 1)))
    if media.has_sound and not has_subtitles and settings.writer.speech_model:
        seconds += media.duration * SPEECH_SHARE_OF_DURATION
    disk = frames * pixels * JPEG_BYTES_PER_PIXEL + macros * INDEX_BYTES_PER_MACRO
    return Estimate(media.duration, frames, round(seconds / 60, 1), round(disk / 1e6, 1), tuple(transfers))
