"""Memories for questions, built as `add` builds them but in a namespace that users are not served from."""

from uuid import uuid4

from videoevolve.core.errors import Conflict
from videoevolve.core.media import Media, Transcript
from videoevolve.core.ports import Services
from videoevolve.core.videos import Job, Published
from videoevolve.library.ingest import Ingest
from videoevolve.settings import Settings


async def build_memory(
    services: Services, settings: Settings, media: Media, name: str, subtitles: Transcript | None, namespace: str
) -> Published:
    """Builds a video's memory in a namespace, unless it is there already. Macros saved in any namespace are reused."""
    ingest = Ingest(services, settings)
    await ingest.register(media, name, namespace)
    job = Job(uuid4().hex, media.id, namespace, subtitles=subtitles, strategy=settings.augment.strategy)
    if published := (await ingest.run(job)).published:
        return published
    raise Conflict(f"{name} was removed while its memory was built")
