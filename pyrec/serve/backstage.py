"""The server's side of an understudy: starting it, giving it orders and ending it."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from pyrec.serve.layout import Place

_NICENESS = 10


class Understudy:
    """All but `interrupt` block, and belong in one thread."""

    def __init__(self, place: Place) -> None:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", "pyrec.serve.understudy"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        os.setpriority(os.PRIO_PROCESS, self._process.pid, _NICENESS)
        self._place = place

    def open(self) -> None:
        self.order("open", os.fspath(self._place.model), self._place.low, self._place.high)

    def order(self, name: str, *arguments: Any) -> Any:
        """Raises OSError with the cause of any failure."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
            self._process.stdin.flush()
        if not (line := self._process.stdout.readline()):
            raise OSError(f"its process ended with status {self._process.wait()}; is there memory for a second model?")
        answer = json.loads(line)
        if "error" in answer:
            raise OSError(answer["error"])
        return answer["result"]

    def interrupt(self) -> None:
        self._process.kill()

    def dismiss(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self.interrupt()
