"""Reading and correcting the transcripts of the library's videos.

A correction is published within its own call, so it never waits in the queue behind another video's build.
"""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import msgspec

from videoevolve.core.codec import loads
from videoevolve.core.errors import Conflict, InputError, TooLarge
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.memory.versions import load_memory
from videoevolve.core.ports import Services
from videoevolve.core.text import decode_text
from videoevolve.core.transcripts.edits import (
    checked_cues,
    edited_transcript,
    restored_from_file,
    with_speakers_renamed,
)
from videoevolve.library.builds import Builds
from videoevolve.library.catalog import Catalog
from videoevolve.library.ingest import VERSION_TTL, publish, subtitles_id
from videoevolve.library.served import served_version
from videoevolve.library.subtitles import KeptSubtitles, SubtitleFile

JSON_OBJECT = re.compile(r'\s*\{\s*["}]')


@dataclass(frozen=True, slots=True)
class CueList:
    """A transcript as JSON. Whatever else `GET` returned with the cues is ignored."""

    cues: tuple[Cue, ...]


class Transcripts:
    def __init__(self, services: Services, catalog: Catalog, builds: Builds) -> None:
        self._services, self._store, self._catalog, self._builds = services, services.store, catalog, builds

    async def get(self, video_id: str) -> Transcript:
        """The served memory's transcript; while the first one is being built, as much as is finished."""
        version = await self._store.get_version(served_version(await self._catalog.stored(video_id)))
        return (await self._store.get_base(video_id, version.base_id)).transcript

    async def replace(self, video_id: str, file: SubtitleFile) -> Transcript:
        """Replace the transcript with a file's: JSON with `cues`, or any format that subtitles come in."""
        if len(file.data) > MAX_SUBTITLE_BYTES:
            raise TooLarge(f"{file.name} is larger than the {MAX_SUBTITLE_BYTES // 2**20} MB that a transcript may be")
        duration = (await self._catalog.stored(video_id)).media.duration
        text = await asyncio.to_thread(decode_text, file.data)
        if JSON_OBJECT.match(text):
            try:
                cues = checked_cues(loads(text, CueList).cues, duration)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(f"{file.name} is not a transcript in JSON: {error}") from None
            return await self._edit(video_id, lambda stored: edited_transcript(stored, cues))
        read = await self._services.frames.parse_subtitles(file.name, file.data, duration, video_id)

        def edit(stored: Transcript) -> Transcript:
            edited = edited_transcript(stored, restored_from_file(stored, read.cues, text))
            notices = tuple(dict.fromkeys([*edited.notices, *read.notices]))
            return stored if edited is stored else replace(edited, notices=notices)

        return await self._edit(video_id, edit)

    async def rename_speakers(self, video_id: str, names: Mapping[str, str]) -> Transcript:
        def edit(stored: Transcript) -> Transcript:
            return edited_transcript(stored, with_speakers_renamed(stored.cues, names))

        return await self._edit(video_id, edit)

    async def _edit(self, video_id: str, edit: Callable[[Transcript], Transcript]) -> Transcript:
        from videoevolve.core.construction.corrections import with_transcript
        from videoevolve.core.construction.indexing import index_memory

        if (await self._catalog.stored(video_id)).live:
            raise Conflict("the transcript of a live source cannot be corrected")
        async with self._catalog.arriving(video_id):
            video = await self._catalog.stored(video_id)
            if video.published is None or video_id in await self._builds.pending():
                raise Conflict(f"the memory of {video.name} is not finished; correct its transcript once it is")
            memory = await load_memory(self._store, await self._store.get_version(video.published.version_id))
            transcript = await asyncio.to_thread(edit, memory.base.transcript)
            if transcript != memory.base.transcript:
                memory = await with_transcript(self._services, video.media, memory, transcript)
                version = await index_memory(self._services, memory, ttl=VERSION_TTL)
                await publish(self._store, video, version, memory, subtitles_id(transcript))
                await KeptSubtitles(self._services.frames).keep(video, None, "given", "")
        return transcript
