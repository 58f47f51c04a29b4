"""The commands of the Dockerfile and the compose file, run without a container and on loopback."""

import json
import os
import re
import subprocess
import sys

import yaml

from tests.serve.conftest import ROOT, Server
from tests.serve.test_replicas import RedisServer, pytestmark  # noqa: F401

DOCKERFILE = (ROOT / "Dockerfile").read_text()
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def command(instruction):
    return json.loads(re.search(rf"^{instruction}.*?(\[.*)", DOCKERFILE, re.MULTILINE)[1])


class Container(Server):
    def __init__(self, folder, environment):
        folder.mkdir(exist_ok=True)
        line = [word.replace("0.0.0.0 --port 8000", "127.0.0.1 --port 0") for word in command("CMD")]
        assert "0.0.0.0" not in str(line)
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        environment = {**os.environ, "PATH": path, **environment}
        self.process = subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=folder, env=environment)


def test_two_replicas_start_from_the_seed_and_keep_their_own_snapshots(model, tmp_path, capfd):
    redis, seed, containers = RedisServer(tmp_path), model.read_bytes(), []
    program, *options = SERVICES["redis"]["command"]
    assert program == "redis-server"
    assert SERVICES["one"]["environment"]["PYREC_JOURNAL"] == SERVICES["two"]["environment"]["PYREC_JOURNAL"]
    environment = {"SEED": str(model), "PYREC_JOURNAL": redis.url, "PYREC_TOKEN": "sesame", "PYREC_FEED_TOKEN": ""}
    redis.start(*options)
    try:
        _, client, *arguments = SERVICES["redis"]["healthcheck"]["test"]
        subprocess.run([client, "-p", str(redis.port), *arguments], check=True, capture_output=True)
        for name, expected in ("one", 200), ("two", 409), ("one", 409):
            containers.append(container := Container(tmp_path / name, environment))
            port = container.wait_until_listening().port
            health = [sys.executable, *(word.replace(":8000", f":{port}") for word in command("HEALTHCHECK")[1:])]
            subprocess.run(health, check=True)
            assert container.send("POST", "/users", {"user_id": 1}, {"Authorization": "Bearer sesame"})[0] == expected
            container.stop()
            assert subprocess.run(health, capture_output=True).returncode == 1
    finally:
        for server in *containers, redis:
            server.kill()
    assert model.read_bytes() == seed != (tmp_path / "one" / "model.pyrec").read_bytes()
    assert "Redis may lose" not in capfd.readouterr().err


def test_the_image_gets_every_file_that_the_build_reads():
    kept = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    needed = {line.split()[1] for line in (ROOT / "MANIFEST.in").read_text().splitlines()}
    assert kept >= needed | {"LICENSE", "README.md", "pyproject.toml", "pyrec", "setup.py"}
    assert all((ROOT / name).exists() for name in kept)
