"""Copy a log of slates without some readers' lines, in another process, so that no request shares the GIL with it.

The first line on the process's standard input is the readers' keys. Each further one is an order, in JSON.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pyrec.serve.hashes import key_of

_USER = re.compile(rb'"user_id":\s*("(?:[^"\\]|\\.)*"|-?\d+)')
_SYNCED_BYTES = 2**19  # the most that a commit to the journal can find ahead of it on the way to the disk


class Sieve:
    """The server's side. All but `interrupt` block, and raise OSError for any failure."""

    def __init__(self, keys: Collection[int]) -> None:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", "pyrec.serve.experiment.sieve"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._send(list(keys))

    def finds(self, source: Path) -> bool:
        """Whether the file has any of their lines."""
        return self._order(source, None)

    def copy(self, source: Path, target: Path) -> None:
        self._order(source, target)

    def interrupt(self) -> None:
        self._process.kill()

    def dismiss(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self.interrupt()

    def _order(self, source: Path, target: Path | None) -> bool:
        assert self._process.stdout
        self._send([os.fspath(source), target and os.fspath(target)])
        if not (line := self._process.stdout.readline()):
            raise OSError(f"its process ended with status {self._process.wait()}")
        if isinstance(answer := json.loads(line), list):
            raise OSError(*answer, os.fspath(source))
        return answer

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal's Ctrl-C is for the server to act on
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that it ends quietly if the server has been killed
    keys = set(json.loads(sys.stdin.readline() or "[]"))

    @lru_cache(2**18)
    def is_erased(user: bytes) -> bool:
        try:
            return key_of(json.loads(user)) in keys
        except ValueError:  # a damaged line must not keep the others from being erased
            return False

    def is_caught(line: bytes) -> bool:
        return (found := _USER.search(line)) is not None and is_erased(found[1])

    def obey(source: str, target: str | None) -> bool:
        with open(source, "rb") as file:
            if target is None:
                return any(map(is_caught, file))
            with open(target, "r+b") as copy:
                while lines := file.readlines(_SYNCED_BYTES):
                    copy.writelines(line for line in lines if not is_caught(line))
                    copy.flush()
                    os.fsync(copy.fileno())
        return True

    for order in sys.stdin:
        try:
            answer: object = obey(*json.loads(order))
        except OSError as error:
            answer = [error.errno, error.strerror]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
