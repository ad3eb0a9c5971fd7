"""Creating a Qdrant Edge shard, checking one for damage, and salvaging what is left of a damaged one."""

import logging
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from videoevolve.core.errors import BrokenIndex, DiskFull, Unavailable, VideoEvolveError
from videoevolve.services.store import layout

log = logging.getLogger(__name__)

VECTOR = "full"
"""The name of a point's vector. Shards of format 1 also have a second, rounded one, which is no longer used."""
PAGE = 1024
EXHAUSTIVE = edge.SearchParams(exact=True)


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    """Turns Edge's errors into ours. It raises only plain exceptions and Rust panics, so their text is matched."""
    try:
        yield
    except (VideoEvolveError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        text = str(error)
        if "No space left" in text:
            raise DiskFull(f"the disk that holds {path} is full") from error
        if isinstance(error, OSError) or ("(os error" in text and "(os error 2)" not in text):
            raise Unavailable(f"{path}: {error}") from error
        raise BrokenIndex(f"the vectors in {path} are unusable ({error}); run `videoevolve reindex`") from error


def create(path: Path, dimensions: int | None, source: edge.EdgeShard | None = None) -> None:
    """Makes a shard in place of any that is there, copying the points of `source` that can still be read.

    `source` is closed. With no `dimensions` and no such points, no shard is left. The new shard is renamed into place
    last, so one that a crash interrupted is never loaded.
    """
    unfinished, discarded = path.with_suffix(".new"), path.with_suffix(".old")
    for leftover in (unfinished, discarded):
        shutil.rmtree(leftover, ignore_errors=True)
    shard = _new_shard(unfinished, dimensions) if dimensions else None
    if source:
        for ids in _pages_of_ids(source):
            if records := list(_readable_records(source, ids, path)):
                shard = shard or _new_shard(unfinished, len(_vector(records[0])))
                points = [point(record.id, _vector(record), record.payload) for record in records]
                shard.update(edge.UpdateOperation.upsert_points(points))
        with suppress(BrokenIndex), named_errors(path):
            source.close()
    if shard:
        shard.flush()
        shard.close()
    if path.exists():
        log.warning("replaced %s, which was damaged; `videoevolve reindex` restores the vectors that it lost", path)
        path.rename(discarded)
    if shard:
        unfinished.rename(path)
    shutil.rmtree(discarded, ignore_errors=True)


def point(id: Any, vector: list[float], payload: Any) -> edge.Point:
    vectors: Any = {VECTOR: vector}
    return edge.Point(id, vectors, payload)


def search(shard: edge.EdgeShard, vector: list[float], among: edge.Filter, limit: int) -> list[edge.ScoredPoint]:
    query = edge.Query.Nearest(vector, VECTOR)
    return shard.search(edge.SearchRequest(query, limit, filter=among, params=EXHAUSTIVE, with_payload=True))


def vectors(shard: edge.EdgeShard, ids: list[Any]) -> dict[int, list[float]]:
    return {int(record.id): _vector(record) for record in shard.retrieve(ids, with_payload=False, with_vector=[VECTOR])}


def intact(shard: edge.EdgeShard, ids: list[Any]) -> set[Any]:
    """Those of these ids whose vector and payload can both be read.

    They are tested by a search, which is cheaper than copying them out. A file that was cut short either fails that
    search or reads as zeros, and so gives a score of 0.
    """
    found = [record.id for record in shard.retrieve(ids, with_payload=False, with_vector=False)]
    if not found:
        return set()
    dimensions = len(_vector(shard.retrieve(found[:1], with_payload=False, with_vector=[VECTOR])[0]))
    probe = [math.sin(index + 1) for index in range(dimensions)]
    scored = search(shard, probe, edge.Filter(must=[edge.HasIdCondition(set(found))]), len(found))
    return {each.id for each in scored if each.payload and each.score != 0}


def check(shard: edge.EdgeShard) -> None:
    """Read every point, and raise if one is damaged."""
    for ids in _pages_of_ids(shard):
        if len(intact(shard, ids)) < len(ids):
            raise ValueError("some have been cut off")


def _new_shard(path: Path, dimensions: int) -> edge.EdgeShard:
    path.mkdir(parents=True)
    config = edge.EdgeConfig(
        # Cold vectors are read when a search needs them, so opening a shard does not cost more as it grows.
        vectors={VECTOR: edge.EdgeVectorParams(dimensions, edge.Distance.Dot, memory=edge.Memory.Cold)},
        optimizers=edge.EdgeOptimizersConfig(indexing_threshold=0, default_segment_number=1),
        max_search_threads=1,  # one segment is one task, and the other threads would only spin
        wal_enabled=False,
    )
    shard = edge.EdgeShard.create(str(path), config)
    shard.update(edge.UpdateOperation.create_field_index(layout.TENANT, edge.KeywordIndexParams(is_tenant=True)))
    shard.update(edge.UpdateOperation.create_field_index(layout.KIND, edge.KeywordIndexParams()))
    return shard


def _pages_of_ids(shard: edge.EdgeShard) -> Iterator[list[Any]]:
    offset = None
    while True:
        request = edge.ScrollRequest(offset=offset, limit=PAGE, with_payload=False, with_vector=False)
        records, offset = shard.scroll(request)
        yield [record.id for record in records]
        if offset is None:
            return


def _readable_records(shard: edge.EdgeShard, ids: list[Any], path: Path) -> Iterator[edge.Record]:
    for point_id in ids:
        with suppress(BrokenIndex), named_errors(path):
            (record,) = shard.retrieve([point_id], with_payload=True, with_vector=[VECTOR])
            if record.payload and any(_vector(record)):
                yield record


def _vector(record: Any) -> list[float]:
    return list(record.vector[VECTOR])
