"""The process that makes a part's snapshots and refits.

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

from pyrec.recommender import Id
from pyrec.serve.journal import Journal
from pyrec.serve.layout import Place
from pyrec.serve.state import State

_SYNCED_BYTES = 2**19  # the most that a commit to the journal can find ahead of it on the way to the disk


class Orders:
    def open(self, model: str, low: int, high: int) -> None:
        place = Place(Path(model), low, high)
        self._state = State(place)
        self._journal = Journal(place, self._state.lineage, self._state.position)

    def replay(self, position: int) -> None:
        for kind, body in self._journal.replay(position):
            self._state.apply(kind, body)
        if self._journal.position != position:
            raise ValueError(f"the journal ends at commit {self._journal.position}, and not at {position}")

    def refit(self) -> bool:
        from pyrec.fit import refit

        self._state.learning.unfitted = 0
        return bool(refit(self._state.recommender))

    def warm(self, users: list[Id]) -> None:
        """Opens these users' searches, which would otherwise all fall to the server at once."""
        for _ in range(2):
            self._state.recommender.recommend_many(users, threads=1)

    def save(self, path: str, delivered: int) -> None:
        self._state.learning.exchange.drop_before(delivered)
        notes = json.dumps(self._state.stamped(self._journal.position).metadata)
        source, sink = os.pipe()
        with ThreadPoolExecutor(1) as pool:
            copying = pool.submit(_copy_gently, source, path)
            try:
                self._state.recommender._save(b"/dev/fd/%d" % sink, notes)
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
        except (OSError, ValueError, RuntimeError, MemoryError) as error:
            answer = {"error": getattr(error, "strerror", None) or str(error) or repr(error)}
        try:
            print(json.dumps(answer), file=answers, flush=True)
        except BrokenPipeError:  # the server was killed
            os._exit(0)


if __name__ == "__main__":
    main()
