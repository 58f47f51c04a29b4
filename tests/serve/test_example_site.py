"""The site of docs/example-site.md, as a browser uses it, in front of a real server."""

import csv
import os
import re
import socket
import subprocess
import sys
from base64 import urlsafe_b64decode
from html import unescape
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

import pytest

from pyrec.run import main

EXAMPLE = Path(__file__).parents[2] / "docs/example_site"
MARKUP = '<b onclick="x">Ann & co'


class Browser:
    def __init__(self, url, cookies=()):
        self.cookies = CookieJar()
        for cookie in cookies:
            self.cookies.set_cookie(cookie)
        self._url, self._opener = url, build_opener(HTTPCookieProcessor(self.cookies))

    def fetch(self, path, body=None):
        with self._opener.open(self._url + path, body and body.encode(), timeout=120) as reply:
            return reply.read().decode()

    def open(self, path, **form):
        """Returns the page's links to articles, by id."""
        self.html = self.fetch(path, urlencode(form) or None)
        self.slate_id = re.search(r'data-slate="(.*?)"', self.html)[1]
        self.next_page = next(iter(re.findall(r'rel="next" href="(.*?)"', self.html)), None)
        links = re.findall(r'href="(/article\?id=(\d+).*?)"', self.html)
        return {int(item): unescape(link) for link, item in links}

    def report_view(self):
        self.fetch(re.search(r'sendBeacon\("(.*?)"', self.html)[1], self.slate_id)


@pytest.fixture
def site(tmp_path, start, monkeypatch):
    """The server, and the address of the site."""
    monkeypatch.delenv("PYREC_TOKEN", raising=False)
    articles, model = str(EXAMPLE / "articles.csv"), str(tmp_path / "news.pyrec")
    assert main(["build", articles, "--model", model, "--no-progress"]) == 0
    server = start(model, "--join-window", "0.2")
    options = ["--pyrec", f"http://127.0.0.1:{server.port}", "--port", "0"]
    command = [sys.executable, EXAMPLE / "news_site.py", articles, *options]
    # The site must not use a proxy, and this one refuses every connection.
    proxy = socket.socket()
    proxy.bind(("127.0.0.1", 0))
    env = {**os.environ, "http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": ""}
    with proxy, subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield server, next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
        finally:
            process.kill()


def test_a_shared_link_names_nobody_and_counts_for_whoever_opens_it(site):
    server, url = site
    ann, bob = Browser(url), Browser(url)
    ann.open("/login", name="annabel")
    bob.open("/login", name="bob")
    (shared, link), (own, own_link), *_ = ann.open("/").items()
    assert b"annabel" not in urlsafe_b64decode(ann.slate_id + "==")
    bob.open(link)
    ann.open(own_link)
    kept = {name: server.ok("/users/export", user_id=f"member:{name}") for name in ("annabel", "bob")}
    assert (kept["annabel"]["clicked"], kept["bob"]["clicked"]) == ([own], [shared])
    assert len(kept["annabel"]["events"][0]["slate"]) == 5


def test_a_reader_from_the_front_page_to_erasure(site):
    server, url = site
    browser, member = Browser(url), f"member:{MARKUP}"

    pages = [browser.open("/")]
    while browser.next_page:
        pages.append(browser.open(browser.next_page))
    assert list(map(len, pages)) == [5, 5, 5, 3]
    with open(EXAMPLE / "articles.csv", newline="") as file:
        assert {item for page in pages for item in page} == {int(row["id"]) for row in csv.DictReader(file)}
    missed = list(pages[-1])
    browser.report_view()

    first = next(iter(pages[0]))
    browser.open(pages[0][first])
    found = browser.open("/search?q=comets+in+the+night+sky")
    assert next(iter(found)) == 13
    related = browser.open(found[13])
    assert len(related) == 3
    assert {11, 12} & set(related)
    assert 13 not in related

    assert not {first, 13} & set(browser.open("/login", name=MARKUP))
    assert MARKUP not in browser.html
    assert f"Reading as {MARKUP}" in unescape(browser.html)
    assert server.health()["users"] == 1

    def learned():
        return server.ok("/users/export", user_id=member)

    assert set(learned()["clicked"]) == {first, 13}
    server.until(lambda: (missed, []) in [(event.get("slate"), event.get("clicked")) for event in learned()["events"]])

    late_click = next(iter(browser.open("/").values()))
    on_its_way = Browser(url, browser.cookies)
    browser.open("/erase", sure="yes")
    assert "Reading as a visitor" in browser.html
    on_its_way.open(late_click)
    assert server.post("/users/export", user_id=member)[0] == 404
    browser.open("/login", name=MARKUP)
    assert learned()["clicked"] == []

    browser.open("/search?" + urlencode({"q": MARKUP}))
    assert MARKUP not in browser.html
    browser.open("/article?id=15")
    assert "CO2 &lt; 350" in browser.html
    for path, status in ("/article?id=99", 404), ("/?cursor=x", 422):
        with pytest.raises(HTTPError, match=str(status)) as refusal:
            browser.open(path)
        refusal.value.close()
