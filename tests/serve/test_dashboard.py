"""GET /dashboard, in a real browser and without one."""

import asyncio
import html
import json
import re
import time
from base64 import b64encode
from unittest.mock import Mock
from urllib.parse import urlencode

import numpy as np
import pytest
from selenium.webdriver.support.wait import WebDriverWait

from pyrec import Recommender
from pyrec.serve.cluster.feed import Feed
from pyrec.serve.cluster.router import Router
from pyrec.serve.dashboard.chart import chart
from pyrec.serve.dashboard.latency import latency
from pyrec.serve.dashboard.words import counted, lead
from pyrec.serve.errors import Unavailable
from pyrec.serve.experiment.arms import arm_of
from pyrec.serve.http.metrics import Metrics, RouteMetrics
from pyrec.serve.http.routes.dashboard import DashboardRoutes
from tests.serve.conftest import check_widths

TOKENS = {"PYREC_TOKEN": "full:token", "PYREC_FEED_TOKEN": "feed"}
FULL = {"Authorization": "Bearer full:token"}
ITEM, TAG = "</td><script>document.title='run'</script>", "<img src=x onerror=alert(1)>&amp;"
READER = "\"'><b id=injected>é &x=1#"


def basic(password):
    return {"Authorization": "Basic " + b64encode(f"anyone:{password}".encode()).decode()}


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


def page(server, **query):
    status, markup = server.send("GET", "/dashboard?" + urlencode(query))
    assert status == 200
    return markup


def slate_in(markup):
    found = re.findall('<dt>id</dt><dd><bdi class="id">(.*?)</bdi>', markup.partition('id="slate"')[2])
    return [json.loads(html.unescape(item)) for item in found]


def test_a_browser_shows_every_panel_and_keeps_text_as_text(tmp_path, start, browser):
    vectors = np.random.default_rng(0).normal(size=(30, 8))
    Recommender(vectors, [ITEM, *range(29)], tags=[TAG] * 30).save(tmp_path / "news.pyrec")
    server = start(tmp_path / "news.pyrec", "--holdout", "0.5", env=TOKENS)
    events = [{"user_id": n, "slate": [ITEM, 1], "clicked": None if n % 3 else ITEM} for n in range(200)]
    events.append({"user_id": READER, "clicked": 2})
    assert server.send("POST", "/feedback/batch", {"events": events}, FULL)[0] == 200
    caption = {"item_id": ITEM, "title": TAG + ITEM, "link": "javascript:alert(1)"}
    assert server.send("POST", "/items/update", {"items": [caption]}, FULL)[0] == 200
    result = server.send("GET", "/experiment", None, FULL)[1]

    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)"
        return browser.execute_script(script, selector)

    # The browser answers the challenge with these, as it would with what is typed into its prompt.
    browser.get(f"http://anyone:full%3Atoken@127.0.0.1:{server.port}/dashboard")
    assert texts(".figure") == [f"{arm['click_rate']:.2%}" for arm in result["arms"].values()]
    assert "{:+.1%} and {:+.1%}".format(*result["interval"]) in texts(".lead")[0]
    assert texts(".chart .pyrec circle") and texts(".chart .most_read circle")
    assert "/feedback/batch" in texts("#latency code")
    assert (texts("#trending .title")[0], texts("#trending .tag")[0], texts("#trending a")) == (TAG + ITEM, TAG, [])

    browser.find_element("name", "reader").send_keys(READER)
    browser.find_element("tag name", "button").click()
    WebDriverWait(browser, 60, 0.05).until(lambda _: texts("#slate .latest + *, #slate .latest li"))
    assert [json.loads(text) for text in texts(".reader .id")] == [READER]
    assert browser.find_element("name", "reader").get_property("value") == READER
    served = server.send("POST", "/recommend", {"user_id": READER}, FULL)[1]["items"]
    assert [json.loads(text) for text in texts("#slate details .id")] == served
    terms = server.send("POST", "/explain", {"user_id": READER, "item_id": served[0]}, FULL)[1]["terms"]
    names, values = (texts(f".slate li:first-child {part}")[1:] for part in ("dt", "dd"))
    shown, expected = dict(zip(names, map(float, values), strict=True)), {"score": sum(terms.values()), **terms}
    assert {**dict.fromkeys(terms, 0), **shown} == pytest.approx(expected, abs=0.1)

    assert (browser.title, texts("script, img, #injected")) == ("pyrec dashboard", [])
    assert browser.find_element("tag name", "main").value_of_css_property("display") == "grid"
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
    browser.execute_script(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'document.title = 1'}))"
    )
    assert browser.title == "pyrec dashboard"


def test_only_the_full_token_opens_it_and_a_password_opens_nothing_else(model, start):
    server = start(model, env=TOKENS)
    garbled = [{"Authorization": given} for given in ("Basic", "Basic a", "Basic é", "Bearer wrong")]
    for headers in {}, basic(""), basic("full"), basic("feed"), *garbled:
        status, markup = server.send("GET", "/dashboard?token=full:token", None, headers)
        assert status == 401 and "<h2>The dashboard needs a password" in markup
    assert server.send("GET", "/dashboard", None, {"Authorization": "Bearer feed"})[0] == 403
    for headers in FULL, basic("full:token"):
        assert server.send("GET", "/dashboard", None, headers)[0] == 200
    for method, path in ("GET", "/metrics"), ("POST", "/snapshot"):
        assert server.send(method, path, None, basic("full:token"))[0] == 401


def test_without_a_token_it_opens_under_no_other_name(server):
    for host, status in ("localhost:80", 200), ("[::1]", 200), ("localhost.example", 403), ("1.example:80", 403):
        assert server.send("GET", "/dashboard", None, {"Host": host})[0] == status


def test_it_explains_what_is_missing_and_tells_integers_from_strings(server):
    for remark in "There is no holdout", "No feedback on slates", "Nothing has been clicked":
        assert remark in page(server)
    for user in "7", 8, "8":
        server.ok("/users", user_id=user, history=[1])
    for reader, kind, expected in (
        ("7", "either", 'Reader "7" gets'),
        ("7", "integer", "Reader 7 is not known"),
        ("8", "either", "Reader 8 gets"),
        ("8", "string", 'Reader "8" gets'),
        ("008", "either", 'Reader "008" is not known'),
        ("\0", "either", 'Reader "\\u0000" is not known'),
        (2**63, "integer", "not a 64-bit integer"),
        ("9" * 5000, "either", "at most 1,024 bytes"),
    ):
        assert expected in text_of(page(server, reader=reader, kind=kind))
    status, markup = server.send("GET", "/dashboard?span=year")
    assert status == 422 and "span must be one of hour, day, week" in markup


def test_a_look_shows_the_readers_arm_and_leaves_no_trace(model, start, tmp_path):
    server = start(model, "--holdout", "0.5", "--log", tmp_path / "slates.jsonl")
    held, fed = (next(n for n in range(99) if arm_of(n, 0.5) == arm) for arm in ("most_read", "pyrec"))
    clicks = [9, 9, 9, 8, 8, 6]
    server.ok("/feedback/batch", events=[{"user_id": f"u{n}", "clicked": item} for n, item in enumerate(clicks)])
    names = "slates_total", "feedback_total", "users", "journal_bytes", 'arm_slates{arm="pyrec"}'
    before = [server.metric(f"pyrec_{name}") for name in names]
    box, feed = page(server, reader=held), page(server, reader=fed)
    assert slate_in(box)[:3] == [9, 8, 6] and "is held out" in box
    assert slate_in(feed) and "drawn at random" in feed
    assert [server.metric(f"pyrec_{name}") for name in names] == before
    assert server.ok("/recommend", user_id=held)["items"] == slate_in(box)
    server.stop()
    assert [json.loads(line)["user_id"] for line in (tmp_path / "slates.jsonl").read_text().splitlines()] == [held]


def test_it_stands_while_a_shard_is_down(tmp_path):
    async def restarting(*_):
        raise Unavailable("shard 0 is restarting")

    router, metrics = Router([Mock(status=restarting, inspect=restarting, read=restarting)]), Metrics(None)
    metrics.routes["/recommend"].observe(503, 0.001)
    text = asyncio.run(DashboardRoutes(router, Feed(router), metrics).dashboard(b"reader=1")).body.decode()
    assert text.count("shard 0 is restarting") == 4
    assert "0 of 1" in text and "would lack its readers" in text and "/recommend" in text


def test_a_week_of_minutes_is_pooled_into_few_points():
    random, first = np.random.default_rng(0), 180 * 160_000
    counts = random.integers([50, 0, 5, 0], [100, 30, 10, 3], size=(7 * 24 * 60, 4))
    minutes = {-(10**12): [1] * 4, **dict(enumerate(counts.tolist(), first)), 10**9: [1] * 4}
    drawn = chart(minutes, len(counts), (first + len(counts) - 1) * 60)
    pooled = counts.reshape(-1, 180, 4).sum(axis=1)
    for arm, (slates, clicks) in ("pyrec", pooled.T[:2]), ("most_read", pooled.T[2:]):
        assert [(point.rate, point.slates) for point in drawn.lines[arm]] == list(
            zip(clicks / slates, slates, strict=True)
        )


@pytest.mark.parametrize(("counts", "rate"), [([5, 0, 0, 0], 0), ([1, 3, 0, 1], 1)])
def test_one_minute_with_no_clicks_or_late_ones_is_drawn(counts, rate):
    assert [point.rate for points in chart({100: counts}, 60, 6000).lines.values() for point in points] == [rate]


def test_latency_gives_the_bounds_of_its_quantiles():
    route = RouteMetrics()
    for status, seconds in [(200, 0.0004)] * 98 + [(503, 40.0)] * 2:
        route.observe(status, seconds)
    rows = latency({"/recommend": route, "/idle": RouteMetrics()})
    assert rows == [["/recommend", "100", "2", "800.39", "≤ 0.5", "> 30,000"]]


@pytest.mark.parametrize(
    ("lift", "interval", "opening"),
    [
        (3.0, None, "Too early to tell whether pyrec wins: each group needs 30 readers."),
        (0.2, [-0.1, 0.5], "Too early to name a winner"),
        (0.2, [0.1, 0.3], "pyrec wins: its click rate is 20.0% higher"),
        (-0.2, [-0.3, -0.1], "pyrec loses: its click rate is 20.0% lower"),
    ],
)
def test_the_lead_says_who_wins_and_gives_no_figure_too_early(lift, interval, opening):
    outcome = {"since": 0, "lift": lift, "interval": interval, "verdict": "too early: each arm needs 30 readers"}
    assert lead(outcome | {"significant": bool(interval) and interval[0] * interval[1] > 0}).startswith(opening)
    assert [counted(number, "reader") for number in (1, 0, 1999.6)] == ["1 reader", "0 readers", "2,000 readers"]


def test_an_editor_reads_it_on_a_desktop_and_a_phone(tmp_path, start, browser):
    random, now, subjects = np.random.default_rng(0), time.time(), ["culture", "sport", "politics", "science"]
    vectors = random.normal(size=(4, 16))[np.arange(80) % 4] + 0.4 * random.normal(size=(80, 16))
    ages = 1800 * (1 + np.arange(80))
    Recommender(vectors, tags=subjects * 20, times=now - ages).save(tmp_path / "news.pyrec")
    server = start(tmp_path / "news.pyrec", "--holdout", "0.3")
    titles = [f"A made-up story about {subjects[n % 4]}, which is number {n} of the week" for n in range(80)]
    server.ok(
        "/items/update",
        items=[{"item_id": n, "title": titles[n], "link": f"https://example.org/{n}"} for n in range(80)],
    )
    shown = []
    for _ in range(5):
        slates = server.ok("/recommend/batch", user_ids=list(range(200)))["slates"]
        shown += slates
        liked = [
            [item for item in slate[:3] if item % 4 == user % 4 and random.random() < 0.6][:1]
            for user, slate in enumerate(slates)
        ]
        server.ok(
            "/feedback/batch", events=[{"user_id": n, "slate": slates[n], "clicked": liked[n]} for n in range(200)]
        )
    user = next(n for n in range(200) if liked[n] and arm_of(n, 0.3) == "pyrec")

    for path in "/", "/dashboard/":
        browser.get(f"http://127.0.0.1:{server.port}{path}?reader={user}")
        assert browser.current_url == f"http://127.0.0.1:{server.port}/dashboard?reader={user}"

    def text(selector):
        return browser.find_element("css selector", selector).text

    assert text(".lead").startswith("pyrec wins")
    assert text(".latest .title") == titles[liked[user][0]]
    assert ", which they read" in text(".slate") and "logits" not in text(".slate")
    assert browser.find_element("css selector", "#trending a").get_property("href").startswith("https://example.org/")
    figures, latest = (
        [cell.text for cell in browser.find_elements("css selector", "#health dd")],
        np.array(shown[-500:]),
    )
    assert float(figures[1][:-1]) == pytest.approx(100 * np.mean(ages[latest] < 86400), abs=1)
    assert figures[2] == str(len(np.unique(latest)))
    assert len(browser.find_elements("css selector", ".attention tr")) == 5
    browser.find_element("tag name", "summary").click()
    assert "logits" in text(".slate")
    check_widths(browser, "dashboard")
