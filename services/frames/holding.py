"""Reports on the state of one video's files, and repairs those that are damaged."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from videoevolve.core.errors import Damaged, InputError, NotFound, Unavailable, UnknownFormat
from videoevolve.core.ports.frames import Holding, SuppliedSubtitles
from videoevolve.library.views import valid_text
from videoevolve.services.frames import keyframes
from videoevolve.services.frames.library import MediaFolder
from videoevolve.services.frames.ownership import own_files
from videoevolve.services.frames.segments import SegmentFolders
from videoevolve.services.frames.supplied import changed_sidecar, read_supplied, write_supplied


def inspect(media: MediaFolder, segments: SegmentFolders, video_id: str, thorough: bool) -> Holding:
    """The state of a video's files. Damage is reported and not raised, so one video never stops a listing of all."""
    try:
        folder = media.folder(video_id)
    except InputError as error:
        return Holding(video_id, 0, 0, str(error))
    holding = Holding(video_id, 0, 0)
    try:
        holding = replace(holding, own_bytes=_own_bytes(folder))
        if segments.is_live(video_id):
            holding = replace(holding, own_bytes=holding.own_bytes + segments.size(video_id))
        else:
            path, stamp = media.locate(video_id)
            media.probed(video_id)
            if thorough:
                media.load(video_id, path, stamp)
    except (InputError, UnknownFormat) as error:
        holding = replace(holding, problem=str(error))
    except (Damaged, OSError) as error:
        holding = replace(holding, problem=str(error), damage=str(error))
    try:
        holding = _with_links(media, holding)
        holding = replace(holding, keyframes=keyframes.count(folder, thorough))
    except NotFound:
        pass  # the video is being deleted
    except (Damaged, Unavailable, OSError) as error:
        holding = replace(holding, damage=str(error))
    return holding


def own_file(media: MediaFolder, video_id: str) -> Path | None:
    """The newest file of the user's that still has the video's bytes."""
    for link in media.links.of(video_id):
        with suppress(InputError):
            media.check(video_id, link)
            return link.file
    return None


def repair(media: MediaFolder, video_id: str) -> None:
    """Writes a video's damaged files again. Damaged keyframes are deleted, so that the next build samples them."""
    media.probe_again(video_id)
    folder = media.folder(video_id)
    try:
        read_supplied(folder)
    except Damaged:
        write_supplied(folder, SuppliedSubtitles(), own_file(media, video_id))
    try:
        keyframes.count(folder, thorough=True)
    except Damaged:
        with suppress(InputError):  # without the video, what is left of its keyframes is all that there is
            media.locate(video_id)
            keyframes.discard(folder)


def _with_links(media: MediaFolder, holding: Holding) -> Holding:
    """Add what the user has done with their own files: renamed them, replaced them, or changed their subtitles."""
    video_id = holding.video_id
    links = media.links.of(video_id)
    if not links:
        return holding
    file = own_file(media, video_id)
    if file is None:
        successors = {media.links.last_added_from(link.path) for link in links} - {None, video_id}
        return replace(holding, replaced=bool(successors))
    try:
        media.check(video_id, links[-1])
    except InputError:
        holding = replace(holding, new_name=valid_text(file.name))
    sidecar = changed_sidecar(media.folder(video_id), file)
    return replace(holding, changed_subtitles=valid_text(str(sidecar)) if sidecar else None)


def _own_bytes(folder: Path) -> int:
    total = 0
    for path in own_files(folder):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total
