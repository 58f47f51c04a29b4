"""Runs the tutorial's commands as they are written, but for the port."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_tutorial_ends_in_a_measured_lift(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").replace("8000", port)
    files, replay, serve, ask, visit, lift, evaluate = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    place = {"cwd": tmp_path, "text": True, "env": {**os.environ, "PATH": path, "PYREC_TOKEN": "", "no_proxy": "*"}}

    def run(block):
        return subprocess.check_output(["bash", "-ec", block], **place)

    assert "published_at" in run(files)
    assert "recent popularity" in run(replay)
    with subprocess.Popen(["bash", "-c", f"exec {serve}"], stdout=subprocess.PIPE, **place) as server:
        try:
            assert server.stdout.readline().startswith("Serving")
            slate, related = map(json.loads, run(ask).replace("}{", "}\n{").splitlines())
            assert len(slate["tags"]) == 5
            assert set(related["items"]) < set(range(30))  # sport, as article 0 is
            run(visit)
            result = json.loads(run(lift))
            assert sum(arm["slates"] for arm in result["arms"].values()) > 2000
            assert result["verdict"] == "pyrec gets more clicks"
            assert "doubly robust" in run(evaluate).lower()
        finally:
            server.terminate()
    assert server.returncode == 0

    def contents():
        return {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}

    before = contents()
    assert "Kept articles.csv and clicks.csv" in run(files)
    again = subprocess.run(["bash", "-ec", replay], capture_output=True, **place)
    assert again.returncode == 1
    assert "news.pyrec has been served" in again.stderr
    assert contents() == before
