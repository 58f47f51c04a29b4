"""The site of docs/tutorial.md, as a browser uses it, in front of a real server."""

import csv
import os
import re
import socket
import subprocess
import sys
from base64 import urlsafe_b64decode
from contextlib import contextmanager
from html import unescape
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

import pytest
from selenium.common import WebDriverException
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.wait import WebDriverWait

from pyrec.run import main
from tests.serve.conftest import check_widths

EXAMPLE = Path(__file__).parents[2] / "docs/example_site"
ARTICLES = str(EXAMPLE / "articles.csv")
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
        self.fetch("/seen", urlencode({"slate": self.slate_id, "seen": 5}))


@pytest.fixture
def server(tmp_path, start):
    assert main(["build", ARTICLES, "--model", str(tmp_path / "news.pyrec"), "--no-progress"]) == 0
    return start(tmp_path / "news.pyrec", "--join-window", "0.2")


@contextmanager
def running_site(server, port=0):
    """Gives its address."""
    command = [sys.executable, EXAMPLE / "news_site.py", ARTICLES, "--pyrec", f"http://127.0.0.1:{server.port}"]
    # The site must not use a proxy, and this one refuses every connection.
    proxy = socket.socket()
    proxy.bind(("127.0.0.1", 0))
    env = {**os.environ, "http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": "", "PYREC_TOKEN": ""}
    with (
        proxy,
        subprocess.Popen([*command, "--port", str(port)], stderr=subprocess.PIPE, text=True, env=env) as process,
    ):
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
        finally:
            process.kill()


@pytest.fixture
def site(server):
    with running_site(server) as url:
        yield server, url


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
        pages.append(browser.open(unescape(browser.next_page)))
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
    assert browser.open("/?cursor=x") and "cursor:" not in browser.html
    with pytest.raises(HTTPError, match="404") as refusal:
        browser.open("/article?id=99")
    with refusal.value as reply:
        assert "Newest articles" in reply.read().decode()


def test_erasure_after_a_restart_asks_for_a_login_and_says_what_it_did(server):
    with running_site(server) as url:
        before = Browser(url)
        before.open("/login", name="ann")
        before.open("/article?id=1")
    with running_site(server) as url:
        browser = Browser(url, before.cookies)
        browser.open("/erase", sure="yes")
        assert "Log in to erase the rest" in browser.html
        assert server.ok("/users/export", user_id="member:ann")["clicked"] == [1]
        browser.open("/login", name="ann")
        browser.open("/erase", sure="yes")
        assert "Your data has been erased" in browser.html
        assert server.post("/users/export", user_id="member:ann")[0] == 404


def test_it_shows_the_newest_articles_when_they_run_out_and_when_pyrec_is_down(site):
    server, url = site
    with open(ARTICLES, newline="") as file:
        ids = [int(row["id"]) for row in sorted(csv.DictReader(file), key=lambda row: row["published_at"])]
    browser, newest = Browser(url), ids[::-1][:5]
    for item in ids:
        browser.open(f"/article?id={item}")
    assert list(browser.open("/")) == newest and "nothing more for you" in browser.html
    server.kill()
    assert list(browser.open("/")) == list(browser.open("/search?q=cup")) == newest
    assert "pyrec" not in browser.html
    browser.open("/article?id=1")
    browser.open("/erase", sure="yes")
    assert "Nothing was erased" in browser.html


def test_in_a_real_browser(site, browser):
    server, url = site

    def press(selector):
        (control := browser.find_element("css selector", selector)).click()
        WebDriverWait(browser, 60, 0.05, [WebDriverException]).until(staleness_of(control))

    def titles():
        return [link.text for link in browser.find_elements("css selector", "li a")]

    def kept():
        return server.ok("/users/export", user_id="member:ann")

    browser.get(url)
    browser.find_element("name", "name").send_keys("ann")
    press("[action='/login'] button")
    server.until(lambda: len(kept()["shown"]) >= 5)  # the browser has reported the view
    read = titles()[0]
    press("li a")
    check_widths(browser, "article")
    browser.back()
    server.until(lambda: titles() and read not in titles())
    assert f"Because you read “{read}”" in browser.find_element("tag name", "ol").text
    disliked = titles()[-1]
    press("li:last-child button")
    assert disliked not in titles() and len(kept()["disliked"]) == 1
    check_widths(browser, "front-page")
    assert all(field.accessible_name for field in browser.find_elements("css selector", "input, button"))

    press("[action='/logout'] button")
    assert "Reading as a visitor" in browser.page_source
    browser.find_element("name", "name").send_keys("ann")
    press("[action='/login'] button")
    press("[action='/erase'] button")
    browser.back()
    server.until(lambda: "Reading as a visitor" in browser.page_source)
    assert "Because you read" not in browser.page_source
