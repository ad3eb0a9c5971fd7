"""Search for people: by words, by an exact phrase, by a picture and by a video's name."""

import asyncio
import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from videoevolve.core.answering.library.videos import LibraryVideo, name_words
from videoevolve.core.answering.matching import matches_well
from videoevolve.core.answering.times import quotations
from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.limits import MAX_PICTURE_BYTES, MAX_PIXELS, MAX_QUESTION_CHARS, MAX_TOP_K
from videoevolve.core.ports import Tools
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.terms import exact_words, key_terms, share_held
from videoevolve.core.videos import Video
from videoevolve.library.live.wall_times import with_wall_times
from videoevolve.library.served import ServedVideos
from videoevolve.library.views import SearchResult, VideoHits

QUERY_PICTURE_EDGE = 896
LOOKALIKE = 0.7
"""The cosine of two pictures from which they show the same kind of scene, for the default image model."""


class Searches:
    """A `video_id` of None means the whole library."""

    def __init__(self, tools: Tools, served: ServedVideos) -> None:
        self._tools, self._served = tools, served

    async def search(self, video_id: str | None, query: str, top_k: int) -> SearchResult:
        """Words in quotation marks are an exact phrase. Every hit has one of the query's phrases."""
        if not query.strip():
            raise InputError("the query is empty")
        if len(query) > MAX_QUESTION_CHARS:
            raise TooLarge(f"the query is longer than {MAX_QUESTION_CHARS} characters")
        _check_top_k(top_k)
        phrases = tuple(filter(exact_words, quotations(query)))

        async def find(videos: Sequence[LibraryVideo]) -> tuple[Hit, ...]:
            versions = tuple(video.version_id for video in videos)
            if versions and phrases:
                return await self._with_phrases(versions, query, phrases, top_k)
            return await self._tools.search(versions, query, top_k) if versions else ()

        hits, covered = await self._served.run([video_id] if video_id else [], find)
        hits = with_wall_times(hits, covered.videos)
        named = [] if video_id else [video for video in covered.videos if _name_matches(query, video.name)][:top_k]
        strong = {hit.video_id for hit in hits if phrases or matches_well(query, hit)}
        return SearchResult(hits, covered.unseen, not strong, _by_video(hits, covered.videos, named, strong))

    async def search_picture(self, video_id: str | None, picture: bytes, top_k: int) -> SearchResult:
        _check_top_k(top_k)
        jpeg = await asyncio.to_thread(as_query_picture, picture)

        async def find(videos: Sequence[LibraryVideo]) -> tuple[Hit, ...]:
            versions = tuple(video.version_id for video in videos)
            return await self._tools.search_picture(versions, jpeg, top_k) if versions else ()

        hits, covered = await self._served.run([video_id] if video_id else [], find)
        hits = with_wall_times(hits, covered.videos)
        strong = {hit.video_id for hit in hits if (hit.visual or 0.0) >= LOOKALIKE}
        return SearchResult(hits, covered.unseen, not strong, _by_video(hits, covered.videos, [], strong))

    async def _with_phrases(
        self, versions: tuple[str, ...], query: str, phrases: tuple[str, ...], top_k: int
    ) -> tuple[Hit, ...]:
        """The videos take turns, so that one cannot fill the list. Hits with more of the query's other words lead."""
        others = key_terms(query) - set.intersection(*map(key_terms, phrases))
        most = MAX_TOP_K if others else top_k
        found = await self._tools.mentions(versions, phrases, most, most)
        in_turns = filter(None, chain.from_iterable(zip_longest(*(video.hits for video in found))))
        scored = [replace(hit, score=1 + share_held(others, hit.text)) for hit in in_turns]
        return tuple(sorted(scored, key=lambda hit: -hit.score)[:top_k])


def as_query_picture(data: bytes) -> bytes:
    """A user's picture file as an upright JPEG of a keyframe's size, with anything transparent on white."""
    from PIL import Image, ImageOps

    if len(data) > MAX_PICTURE_BYTES:
        raise TooLarge(f"the picture is larger than {MAX_PICTURE_BYTES // 2**20} MB")
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")) as opened:
            opened.draft("RGB", (QUERY_PICTURE_EDGE, QUERY_PICTURE_EDGE))  # a large JPEG then decodes at a small size
            if opened.width * opened.height > MAX_PIXELS:
                raise TooLarge("the picture is larger than 8K")
            upright = ImageOps.exif_transpose(opened)
            if upright.mode.startswith("I;16"):  # converting 16-bit grey would clip it to white, and not scale it
                upright = upright.convert("I").point(lambda value: value / 256)
            upright = upright.convert("RGBA")
    except Image.DecompressionBombError:
        raise TooLarge("the picture is larger than 8K") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(
            "the picture cannot be read; use a whole JPEG, PNG, WebP, GIF, BMP, TIFF or AVIF file"
        ) from None
    upright.thumbnail((QUERY_PICTURE_EDGE, QUERY_PICTURE_EDGE))
    jpeg = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB").save(
        jpeg, "JPEG", quality=92
    )
    return jpeg.getvalue()


def _check_top_k(top_k: int) -> None:
    if not 1 <= top_k <= MAX_TOP_K:
        raise InputError(f"top_k must be from 1 to {MAX_TOP_K}")


def _name_matches(query: str, name: str) -> bool:
    """Whether the name has every word of the query."""
    return share_held(key_terms(" ".join(name_words(query))), " ".join(name_words(name))) == 1


def _by_video(
    hits: Sequence[Hit], videos: Sequence[Video], named: Sequence[Video], strong: set[str]
) -> tuple[VideoHits, ...]:
    """`strong` has the ids of the videos with a hit that matches well."""
    names = {video.id: video.name for video in videos}
    places: dict[str, list[int]] = {video.id: [] for video in named}
    for place, hit in enumerate(hits):
        places.setdefault(hit.video_id, []).append(place)
    matching = {video.id for video in named}
    return tuple(
        VideoHits(each, names[each], each in matching, tuple(own), each not in strong) for each, own in places.items()
    )
