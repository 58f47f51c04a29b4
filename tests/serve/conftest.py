import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver

from pyrec import Recommender
from pyrec.serve.cluster.local import LocalPartition
from pyrec.serve.settings import Settings
from pyrec.serve.storage.layout import arrange, state_folder

ROOT = Path(__file__).parents[2]


class Server:
    """A real `pyrec serve` on a free port of loopback."""

    def __init__(self, model, *options, env=None, program=("-m", "pyrec.run")):
        command = [sys.executable, *program, "serve", "--model", model, "--port", "0", *options]
        env = {
            **os.environ,
            "PYREC_TOKEN": "",
            "PYREC_FEED_TOKEN": "",
            "PYREC_JOURNAL": "",
            "OPENBLAS_NUM_THREADS": "1",
            **(env or {}),
        }
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=ROOT)

    def wait_until_listening(self):
        for line in self.process.stdout:
            if found := re.search(r"^Serving .* at http://127.0.0.1:(\d+)", line):
                self.port = int(found[1])
                return self
        raise AssertionError("the server did not start")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def send(self, method, path, body=None, headers=None):
        connection = self.connect()
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
            reply = connection.getresponse()
            text = reply.read().decode()
            return reply.status, json.loads(text) if "json" in reply.getheader("content-type") else text
        finally:
            connection.close()

    def post(self, path, **body):
        return self.send("POST", path, body)

    def ok(self, path, **body):
        status, reply = self.post(path, **body)
        assert status == 200, reply
        return reply

    def health(self):
        return self.send("GET", "/health")[1]

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (.*)", self.send("GET", "/metrics")[1], re.MULTILINE)[1])

    def eligible(self, user):
        """Every item that the user has not clicked."""
        return set(self.ok("/recommend", user_id=user, k=1000, exact=True)["items"])

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def children(self):
        tasks = Path(f"/proc/{self.process.pid}/task")
        return [int(pid) for children in tasks.glob("*/children") for pid in children.read_text().split()]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(120) == 0


def write_model(path):
    vectors = np.random.default_rng(0).normal(size=(60, 8))
    ids = [*range(58), "7", "a/b é"]
    Recommender(vectors, ids, tags=["even", "odd"] * 30, times=range(60)).save(path)
    return path


def split(model, shards):
    """A service that has been split serves its partitions without Ray too."""
    if not state_folder(model).exists():
        state_folder(model).mkdir()
        LocalPartition(arrange(model, 1)[0], Settings()).unlock()
    return arrange(model, shards)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "news.pyrec")


@pytest.fixture
def start():
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1].wait_until_listening()

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(write_model(tmp_path_factory.mktemp("served") / "news.pyrec"))
    try:
        yield server.wait_until_listening()
    finally:
        server.kill()


FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1240,1500"
)


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:  # given a driver, it downloads none
        yield browser


def check_widths(browser, name):
    """Nothing needs sideways scrolling, on a desktop or a phone. PYREC_SCREENSHOTS names a folder for pictures."""
    overflowing = """return [...document.querySelectorAll("html, body *")].filter(own =>
        own.getBoundingClientRect().right > innerWidth ||
        (own.matches("html, section") && own.scrollWidth > own.clientWidth)
    ).map(own => own.outerHTML.slice(0, 200))"""
    for width in 390, 1240:
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        assert (browser.execute_script("return innerWidth"), browser.execute_script(overflowing)) == (width, [])
        if folder := os.environ.get("PYREC_SCREENSHOTS"):
            metrics["height"] = browser.execute_script("return document.documentElement.scrollHeight")
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
            browser.save_screenshot(Path(folder, f"{name}-{width}.png"))
