"""Records in Redis: a hash for each table, and the queue on a stream with one consumer group."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from videoevolve.core.errors import DiskFull, InputError, Unavailable
from videoevolve.services.store.backends import Change

T = TypeVar("T")

PREFIX = "videoevolve:"
REVISION, STREAM = PREFIX + "revision", PREFIX + "queue"

COMMIT = """
if (redis.call('GET', KEYS[1]) or '0') ~= ARGV[1] then return false end
local at = 2
while at <= #ARGV do
    redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
    at = at + ARGV[at] + 1
end
return #ARGV == 1 or redis.call('INCR', KEYS[1])
"""
"""A Lua script that runs a list of commands atomically, unless the revision has changed.

Its first argument is the revision that was read. Each command follows as its number of words, then the words.
"""
TAKE = """
if redis.call('XLEN', KEYS[1]) == 0 then return false end
if #redis.call('XINFO', 'GROUPS', KEYS[1]) == 0 then redis.call('XGROUP', 'CREATE', KEYS[1], 'builders', 0) end
local silent = redis.call('XPENDING', KEYS[1], 'builders', 'IDLE', ARGV[2], '-', '+', 1)[1]
if silent then return redis.call('XCLAIM', KEYS[1], 'builders', ARGV[1], 0, silent[1], 'JUSTID')[1] end
local new = redis.call('XREADGROUP', 'GROUP', 'builders', ARGV[1], 'COUNT', 1, 'STREAMS', KEYS[1], '>')
return new and new[1][2][1][1]
"""
"""A Lua script that gives a worker a job whose lease has run out, or else the next new one."""
RENEW = """
local held = redis.pcall('XPENDING', KEYS[1], 'builders', ARGV[2], ARGV[2], 1, ARGV[1])[1]
return held and #redis.call('XCLAIM', KEYS[1], 'builders', ARGV[1], 0, ARGV[2], 'JUSTID')
"""
"""A Lua script that renews a job's lease, if this worker still holds it."""
SIZE = """
local total = 0
for _, key in ipairs(redis.call('HKEYS', KEYS[1])) do total = total + redis.call('HSTRLEN', KEYS[1], key) end
return total
"""
"""A Lua script that adds up the bytes of a table's values."""


class RedisRecords:
    """The `Records` backend that several processes can share.

    Transactions are optimistic: each checks and advances one revision counter, and is planned again if that has moved.
    """

    def __init__(self, url: str) -> None:
        try:
            # The one retry replaces a pooled connection that a restart of Redis has broken.
            self._client: Any = redis.Redis.from_url(
                url, socket_connect_timeout=2, socket_timeout=30, retry=Retry(NoBackoff(), 1, (redis.ConnectionError,))
            )
        except ValueError as error:
            raise InputError(f"store.redis_url: {error}") from None
        self._writing = threading.Lock()

    def get(self, table: str, key: str) -> bytes | None:
        with _translated():
            value: bytes | None = self._client.hget(PREFIX + table, key)
        return value

    def has(self, table: str, key: str) -> bool:
        with _translated():
            return bool(self._client.hexists(PREFIX + table, key))

    def rows(self, table: str, after: str = "", limit: int | None = None) -> dict[str, bytes]:
        with _translated():
            keys = sorted(key for key in self._client.hkeys(PREFIX + table) if key > after.encode())[:limit]
            values = self._client.hmget(PREFIX + table, keys) if keys else []
        return {key.decode(): value for key, value in zip(keys, values, strict=True) if value is not None}

    def size(self, table: str) -> int:
        with _translated():
            return int(self._client.eval(SIZE, 1, PREFIX + table))

    def transact(self, plan: Callable[[Change], T]) -> T:
        with self._writing, _translated():
            while True:
                revision = self._client.get(REVISION) or 0
                change = Change()
                result = plan(change)
                words = [word for command in _commands(change) for word in (len(command), *command)]
                if self._client.eval(COMMIT, 1, REVISION, revision, *words):
                    return result

    def take(self, worker: str, lease: float) -> int | None:
        with _translated():
            entry = self._client.eval(TAKE, 1, STREAM, worker, int(lease * 1000))
        return int(entry.split(b"-")[0]) if entry else None

    def renew(self, worker: str, ticket: int) -> bool:
        with _translated():
            return bool(self._client.eval(RENEW, 1, STREAM, worker, f"{ticket}-0"))

    def scrub(self) -> bool:
        """Asks Redis to rewrite its append-only file, which holds every deleted value. False if it is busy."""
        with _translated():
            state = self._client.info("persistence")
            if state.get("aof_rewrite_in_progress"):
                return False
            if state.get("aof_enabled"):
                with suppress(redis.ResponseError):  # hosted services keep this command to themselves
                    self._client.bgrewriteaof()
        return True

    def problems(self) -> tuple[str, ...]:
        with _translated():
            state = self._client.info()
            with suppress(redis.ResponseError):
                state |= self._client.config_get("appendfsync")
        faults = {
            "Redis may evict records; set maxmemory-policy to noeviction": state["maxmemory_policy"] != "noeviction",
            "Redis would lose records in a crash; set appendonly to yes": not state["aof_enabled"],
            "Redis may lose its last writes in a crash; set appendfsync to always": state["aof_enabled"]
            and state.get("appendfsync", "always") != "always",
            "Redis cannot write its append-only file": state.get("aof_last_write_status", "ok") != "ok",
        }
        return tuple(message for message, found in faults.items() if found)

    def close(self) -> None:
        self._client.close()


def _commands(change: Change) -> Iterator[tuple[str | bytes, ...]]:
    """The Redis commands that make a change.

    Deletions come first. A full Redis refuses a script only if its first write adds data, so it can still be emptied.
    """
    for table in change.dropped_tables:
        yield "DEL", PREFIX + table
    for ticket in change.dequeued:
        yield "XACK", STREAM, "builders", f"{ticket}-0"
        yield "XDEL", STREAM, f"{ticket}-0"
    for (table, key), value in sorted(change.rows.items(), key=lambda row: row[1] is not None):
        yield ("HDEL", PREFIX + table, key) if value is None else ("HSET", PREFIX + table, key, value)
    for ticket in change.queued:
        yield "XADD", STREAM, f"{ticket}-0", "job", ""


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        if "maxmemory" in str(error):
            raise DiskFull("Redis is full: it has reached its maxmemory") from error
        if "MISCONF" in str(error):
            raise DiskFull(f"Redis cannot write to its disk: {error}") from error
        hint = " (it stops when its disk is full)" if "refused" in str(error) else ""
        raise Unavailable(f"Redis did not answer{hint}: {error}") from error
