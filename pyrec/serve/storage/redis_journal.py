"""The journal as a Redis stream, which any number of replicas append to and follow. Redis alone decides the order.

Commit n has the id 0-n. It carries a random lineage, and that of the commit before it. So a replica can tell whether
the next commit follows from what it has, whatever has been trimmed, lost or started from another model.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import json
from redis import Redis, RedisError, ResponseError
from redis.backoff import NoBackoff
from redis.retry import Retry

from pyrec.serve.errors import Diverged, Unavailable
from pyrec.serve.messages import Write
from pyrec.serve.settings import Stream
from pyrec.serve.storage.file_journal import decode_writes
from pyrec.serve.storage.journal import Appended, Position
from pyrec.serve.storage.layout import VERSION

KEYS = STREAM, HEAD, HOLDS = "pyrec:journal", "pyrec:head", "pyrec:holds"
DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
_PATIENCE = 3  # seconds
_AT_ONCE = 64  # commits

# Returns the head, the next commits, and whether it appended. It appends only if those commits reach the head.
# The first replica to find no head starts the stream at its own position. One that gives no key only reads.
_APPEND = """
local commits, lineage, token_key, most, new_lineage, version, writes = unpack(ARGV)
if redis.call('EXISTS', KEYS[2]) == 0 then
  if token_key == '' then return redis.error_reply('ERR it has lost the journal') end
  redis.call('DEL', KEYS[1], KEYS[3])
  redis.call('HSET', KEYS[2], 'commits', commits, 'lineage', lineage, 'token_key', token_key, 'first', commits)
end
local head = redis.call('HMGET', KEYS[2], 'commits', 'lineage', 'token_key', 'first')
local entries = redis.call('XRANGE', KEYS[1], '(0-' .. commits, '+', 'COUNT', most)
local follows = head[1] == commits and head[2] == lineage
if entries[1] then follows = entries[1][1] == string.format('0-%d', commits + 1) and entries[1][2][2] == lineage end
if not follows then return {head, false, 0} end
if not writes or #entries == tonumber(most) then return {head, entries, 0} end
local number = string.format('%d', head[1] + 1)
redis.call('XADD', KEYS[1], '0-' .. number, 'after', head[2], 'lineage', new_lineage,
  'version', version, 'writes', writes)
redis.call('HSET', KEYS[2], 'commits', number, 'lineage', new_lineage)
return {head, entries, 1}
"""

# A hold keeps the commits after a snapshot until it lapses. Each replica renews that of its latest snapshot, unless the
# trim has passed it. The removal comes first, since a full Redis lets only a script that has begun to write add to it.
_HOLD_AND_TRIM = """
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', now)
local trimmed = tonumber(redis.call('HGET', KEYS[2], 'first'))
if not trimmed or tonumber(ARGV[1]) < trimmed then return end
redis.call('ZADD', KEYS[3], 'GT', now + ARGV[2], ARGV[1])
local first = math.huge
for _, commits in ipairs(redis.call('ZRANGE', KEYS[3], 0, -1)) do first = math.min(first, tonumber(commits)) end
redis.call('XTRIM', KEYS[1], 'MINID', string.format('0-%d', first + 1))
redis.call('HSET', KEYS[2], 'first', string.format('%d', first))
"""


class RedisJournal:
    def __init__(self, stream: Stream, position: Position, token_key: str = "") -> None:
        self.position = position
        self.token_key = token_key  # after the first call, that of the replica which started the stream
        self._may_start = bool(token_key)
        self._keep, self._client = stream.keep, connect(stream.url)
        self._append, self._hold_and_trim = map(self._client.register_script, (_APPEND, _HOLD_AND_TRIM))
        self._saved, self._renewal = position.commits, 0.0
        self.covers_snapshot = True
        self._read = self._covered = 0  # bytes
        self._read_by_mark: dict[Position, int] = {}

    @property
    def size(self) -> int:
        return self._read - self._covered

    def replay(self, through: int | None = None) -> Iterator[Write]:
        while (most := _AT_ONCE if through is None else min(through - self.position.commits, _AT_ONCE)) > 0:
            before = self.position.commits
            yield from self._exchange([], most).earlier
            if self.position.commits - before < most:
                return

    def append(self, writes: list[Write]) -> Appended:
        """With no writes, it only fetches the others'."""
        self.renew_hold()
        return self._exchange(writes, _AT_ONCE)

    def renew_hold(self) -> None:
        if (now := time.monotonic()) >= self._renewal:
            with _reaching_redis():
                self._hold_and_trim(KEYS, [self._saved, self._keep])
            self._renewal = now + min(self._keep / 4, 60)

    def _exchange(self, writes: list[Write], most: int) -> Appended:
        (lineage, n), new_lineage = self.position, secrets.token_hex(8)
        own, key = json.encode(writes), self.token_key if self._may_start else ""
        payload = [new_lineage, VERSION, own] if writes else []
        with _reaching_redis():
            head, entries, has_appended = self._append(KEYS, [n, lineage, key, most, *payload])
        if entries is None:
            raise Diverged(self._divergence(int(head[0])))
        earlier, size = [], 0
        for _, (_, _, _, own_lineage, _, version, _, content) in entries:
            if int(version) > VERSION:
                raise Diverged(f"the journal has the service's format {int(version)}; upgrade this replica's pyrec")
            earlier += decode_writes(content)
            lineage, n, size = own_lineage.decode(), n + 1, size + len(content)
        if has_appended:
            lineage, n, size = new_lineage, n + 1, size + len(own)
        self.position, self.token_key = Position(lineage, n), head[2].decode()
        self._read += size
        self.covers_snapshot = self._saved >= int(head[3])
        return Appended(earlier, size, bool(has_appended) if writes else len(entries) < most)

    def _divergence(self, n_commits: int) -> str:
        with _reaching_redis():
            first = n_commits - self._client.xlen(STREAM) + 1
        n, remedy = self.position.commits, "start it from a backup of a replica that is serving"
        if n + 1 < first:
            return (
                f"this replica has fallen behind the journal: it has {n:,} commits, and the stream has been trimmed "
                f"through commit {first - 1:,}; {remedy}"
            )
        return (
            f"the journal in Redis is another model's, or has lost writes: it has {n_commits:,} commits, and this "
            f"replica has {n:,}; {remedy}. If none is, delete the keys {', '.join(KEYS)}, and start the replica "
            "with the most commits first"
        )

    def mark(self) -> Position:
        self._read_by_mark = {self.position: self._read}
        return self.position

    def note_saved(self, position: Position) -> None:
        self._covered = self._read_by_mark.get(position, self._covered)
        self._saved, self._renewal = position.commits, 0.0


def connect(url: str) -> Any:
    """It never retries, since a commit whose answer was lost may be in the stream."""
    options = {"socket_timeout": _PATIENCE, "socket_connect_timeout": _PATIENCE, "retry": Retry(NoBackoff(), 0)}
    return Redis.from_url(url, protocol=2, **options)


def durability_warning(url: str) -> str | None:
    """Raises Unavailable if Redis does not answer."""
    with _reaching_redis(), connect(url) as client:
        client.ping()
        try:
            found = {name: client.config_get(name).get(name) for name in DURABLE}
        except ResponseError:
            found = dict.fromkeys(DURABLE, "hidden")
    faults = [
        f"{name} is {found[name]}, and should be {right}" for name, right in DURABLE.items() if found[name] != right
    ]
    return f"Redis may lose writes that it has acknowledged: {'; '.join(faults)}" if faults else None


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise Unavailable(f"the journal in Redis cannot be used: {error}") from None
