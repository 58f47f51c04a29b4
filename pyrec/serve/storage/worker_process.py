"""The server's side of the snapshot worker: starting it, giving it orders and ending it."""

import json
import os
import selectors
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_LOOKS, _LOOK_SECONDS = 10, 0.2  # over which a process is judged to be starved
_LEAST_SHARE = 0.1  # of a core


class Starved(Exception):
    """A worker that runs only on idle cores has found none. Without privileges its priority cannot be raised."""


class SnapshotWorker:
    """All but `interrupt` block, and belong in one thread."""

    def __init__(self, when_idle: bool) -> None:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", "pyrec.serve.storage.worker"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        assert self._process.stdout
        self._answers = selectors.PollSelector()
        self._answers.register(self._process.stdout, selectors.EVENT_READ)
        self._when_idle = False
        with suppress(OSError):  # short of memory, Linux would end the larger of the two, which may be the server
            Path(f"/proc/{self._process.pid}/oom_score_adj").write_text("1000")
        # A merely nice process still keeps a slate waiting for the rest of its time slice.
        if when_idle and sys.platform == "linux":
            with suppress(OSError):  # some sandboxes have no such priority
                os.sched_setscheduler(self._process.pid, os.SCHED_IDLE, os.sched_param(0))
                self._when_idle = True

    def order(self, name: str, *arguments: Any) -> Any:
        """Raises OSError with the cause of any failure."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
            self._process.stdin.flush()
        ticks: list[int] = []  # of the CPU, at each of the latest looks that found it wanting more
        while self._when_idle and not self._answers.select(_LOOK_SECONDS):
            state, *fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
            ticks = [*ticks[-_LOOKS:], int(fields[10]) + int(fields[11])] if state == "R" else []
            least = _LEAST_SHARE * _LOOKS * _LOOK_SECONDS * os.sysconf("SC_CLK_TCK")
            if len(ticks) > _LOOKS and ticks[-1] - ticks[0] < least:
                raise Starved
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
