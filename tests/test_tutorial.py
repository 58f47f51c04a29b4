"""Runs the tutorial's commands as they are written, but for the ports and the path of the source."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


class Terminal:
    """Runs a page's blocks of commands in a folder."""

    def __init__(self, folder):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        unset = dict.fromkeys(["PYREC_TOKEN", "PYREC_FEED_TOKEN", "PYREC_JOURNAL"], "")
        self.folder = folder
        self.place = {"cwd": folder, "text": True, "env": {**os.environ, **unset, "PATH": path, "no_proxy": "*"}}

    def run(self, block):
        return subprocess.check_output(["bash", "-ec", block], **self.place)

    @contextmanager
    def serving(self, block):
        """The block's last line starts a server."""
        *before, last = block.splitlines()
        command = ["bash", "-ec", "\n".join([*before, f"exec {last}"])]
        with subprocess.Popen(command, stdout=subprocess.PIPE, **self.place) as server:
            try:
                assert server.stdout.readline().startswith("Serving")
                yield server
            finally:
                server.terminate()


def blocks(language, port):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").replace("8000", port)
    return re.findall(rf"```{language}\n(.*?)```", page.replace("/path/to/pyrec", str(ROOT)), re.DOTALL)


def test_the_tutorial_ends_in_a_measured_lift(tmp_path):
    port = free_port()
    copy, files, replay, serve, ask, click, similar, visit, lift, evaluate, _, _ = blocks("sh", port)
    printed, replies = blocks("text", port), [json.loads(block) for block in blocks("json", port)]
    terminal = Terminal(tmp_path)
    run = terminal.run

    run(copy)
    assert "published_at" in run(files)
    table = run(replay)
    assert "recent popularity" in table
    assert set(printed[1].splitlines()[:4]) <= set(table.splitlines())
    with terminal.serving(serve) as server:
        slate, counted, related = (json.loads(run(block)) for block in (ask, click, similar))
        assert len(slate["tags"]) == 5
        assert set(related["items"]) < set(range(30))  # sport, as article 0 is
        assert counted == replies[1]
        run(visit)
        result = json.loads(run(lift))
        assert sum(arm["slates"] for arm in result["arms"].values()) > 2000
        assert result["verdict"] == "pyrec gets more clicks"
        assert [list(reply) for reply in (slate, counted, related, result)] == [list(reply) for reply in replies]
        assert "doubly robust" in run(evaluate).lower()
    assert server.returncode == 0

    def contents():
        return {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}

    before = contents()
    assert "Kept articles.csv and clicks.csv" in run(files)
    again = subprocess.run(["bash", "-ec", replay], capture_output=True, **terminal.place)
    assert again.returncode == 1
    assert "news.pyrec has been served" in again.stderr
    assert contents() == before


def test_the_example_site_starts(tmp_path):
    port, site_port = free_port(), free_port()
    *_, serve, site = blocks("sh", port)
    terminal = Terminal(tmp_path)
    with terminal.serving(serve.replace("\npyrec serve", " >/dev/null\npyrec serve")):
        command = ["bash", "-ec", "exec " + site.replace("8080", site_port)]
        with subprocess.Popen(command, **terminal.place) as process:
            try:
                assert "/article?" in terminal.run(f"curl -fs --retry 6 --retry-connrefused 127.0.0.1:{site_port}")
                assert "\npyrec_slates_total 1.0\n" in terminal.run(f"curl -fs localhost:{port}/metrics")
            finally:
                process.terminate()
