"""The process that makes a partition's snapshots and refits.

It loads the last snapshot and replays the journal, as a restart would. So the server copies nothing, and shares neither
a lock nor the GIL with this work. An order is a line of JSON on standard input, and its answer one on standard output.
"""

import json
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from pyrec.base.ids import Id
from pyrec.serve.errors import Refusal
from pyrec.serve.settings import Stream
from pyrec.serve.storage.file_journal import FileJournal
from pyrec.serve.storage.journal import Journal
from pyrec.serve.storage.layout import PartitionFiles
from pyrec.serve.storage.snapshot_file import Snapshot, stamp

_SYNCED_BYTES = 2**19  # the most that a commit to the journal can find ahead of it on the way to the disk


class Orders:
    def open(self, model: str, low: int, high: int, url: str | None) -> None:
        snapshot = Snapshot(files := PartitionFiles(Path(model), low, high))
        self._state, self._is_replica = snapshot.state, url is not None
        self._journal: Journal = FileJournal(files, snapshot.position)
        if url is not None:
            from pyrec.serve.storage.redis_journal import RedisJournal

            self._journal = RedisJournal(Stream(url), snapshot.position)

    def replay(self, commits: int) -> None:
        for write in self._journal.replay(commits):
            self._state.apply(write)
        if self._journal.position.commits != commits:
            raise ValueError(f"the journal ends at commit {self._journal.position.commits}, and not at {commits}")

    def refit(self) -> bool:
        self._state.learning.unfitted = 0
        return bool(self._state.recommender.refit())

    def warm(self, users: list[Id]) -> None:
        """Opens these users' searches, which would otherwise all fall to the server at once."""
        for _ in range(2):
            self._state.recommender.recommend_many(users, threads=1)

    def save(self, path: str, delivered: int, swept: int) -> None:
        """No journal says how much of the outbox has been delivered, or how many erasures have reached the log."""
        self._state.learning.outbox.drop_before(delivered)
        self._state.learning.erasures.drop_before(swept)
        stamp(self._state, self._journal.position, self._is_replica)
        recommender = self._state.recommender
        source, sink = os.pipe()
        with ThreadPoolExecutor(1) as pool:
            copying = pool.submit(_copy_gently, source, path)
            try:
                recommender.hosting.write_to(f"/dev/fd/{sink}", json.dumps(recommender.metadata))
            finally:
                os.close(sink)
            copying.result()


def _copy_gently(descriptor: int, path: str) -> None:
    with open(descriptor, "rb") as source:
        try:
            with open(path, "r+b") as target:
                while chunk := source.read(_SYNCED_BYTES):
                    target.write(chunk)
                    target.flush()
                    os.fsync(target.fileno())
        finally:
            while source.read(_SYNCED_BYTES):  # or the writer would wait for ever
                pass


def _orders() -> Iterator[Any]:
    """The process ends with its input, so it cannot outlive a server that is killed."""
    lines = SimpleQueue[str]()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    while True:
        yield json.loads(lines.get())


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal's Ctrl-C is for the server to act on
    answers, sys.stdout = sys.stdout, sys.stderr
    orders = Orders()
    for name, arguments in _orders():
        try:
            answer = {"result": getattr(orders, name)(*arguments)}
        except (OSError, ValueError, RuntimeError, MemoryError, Refusal) as error:
            answer = {"error": getattr(error, "strerror", None) or str(error) or repr(error)}
        try:
            print(json.dumps(answer), file=answers, flush=True)
        except BrokenPipeError:  # the server was killed
            os._exit(0)


if __name__ == "__main__":
    main()
