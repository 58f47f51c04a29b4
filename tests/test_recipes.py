"""Runs the recipes from the page's text, in its order. Only ports, a join window and nginx's paths are changed."""

import ast
import json
import re
import shutil
import subprocess
import time

import pytest

from tests.test_tutorial import ROOT, Terminal, free_port

PORT, SPARE_PORT = free_port(), free_port()
PAGE = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
PAID = {"bonds", "coach", "genes", "shares"}


def blocks(heading, language):
    section = re.split(r"\n##+ ", PAGE.split(f"# {heading}\n")[1])[0]
    section = re.sub(r"\b800[01]\b", lambda port: PORT if port[0] == "8000" else SPARE_PORT, section)
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def values(output):
    return [ast.literal_eval(found) for found in re.findall(r"[\[{].*", output)]


class Site(Terminal):
    def python(self, heading):
        (example,) = blocks(heading, "python")
        (self.folder / "example.py").write_text(example)
        return self.run("python example.py")

    def call(self, route, port=PORT, token="$PYREC_TOKEN", **body):
        command = f'curl -sS localhost:{port}{route} -H "Authorization: Bearer {token}"'
        reply = self.run("source pyrec.env;" + command + (f" -d '{json.dumps(body)}'" if body else ""))
        return reply if route == "/metrics" else json.loads(reply)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("recipes"))
    site.run(blocks("Before you start", "sh")[0])
    (site.folder / "client.py").write_text(*blocks("Before you start", "python"))
    (site.folder / "pyrec.env").touch(0o600)
    return site


class TestWithoutTokens:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, built):
        with built.serving(blocks("Before you start", "sh")[1].strip() + " --join-window 0.2"):
            yield built

    def test_rails_share_no_article_and_each_gets_its_own_feedback(self, site):
        *rails, reply = values(site.python("A page with several rails"))
        related, for_you, most_read = rails
        assert len({"cup", *related, *for_you, *most_read}) == 10
        assert reply == values(*blocks("A page with several rails", "text"))[-1]
        deadline = time.monotonic() + 20
        while "\npyrec_feedback_total 0" in (metrics := site.call("/metrics")):
            assert time.monotonic() < deadline
        assert "\npyrec_feedback_total 1.0\n" in metrics  # of "For you" alone
        assert "\npyrec_clicks_total 1.0\n" in metrics
        ann = site.call("/users/export", user_id="ann")
        assert ann["clicked"] == [for_you[1]]
        assert {*ann["shown"], *ann["clicked"]} == {*related, *for_you[:2]}

    def test_a_paid_article_never_reaches_a_free_reader(self, site):
        output = site.python("A paywall")
        assert [output] == blocks("A paywall", "text")
        subscriber, free, pinned = map(set, values(output))
        assert subscriber >= PAID
        assert free == pinned == subscriber - PAID

        site.run(*blocks("A paywall", "sh"))
        assert set(values(site.python("A paywall"))[1]) == free - {"fossil"}
        lists = {"/similar": {"item_id": "rates"}, "/search": {"text": "bonds"}, "/rank": {"items": [*subscriber]}}
        for route, body in {**lists, "/trending": {}}.items():
            items = site.call(route, user_id="cy", k=12, exclude_tags=["access:paid"], **body)["items"]
            assert items and set(items) <= free - {"fossil"}
        teased = site.call("/recommend", user_id="cy", k=12, max_per_tag={"access:paid": 1})["items"]
        assert len(set(teased) & {*PAID, "fossil"}) == 1
        assert "warning" in site.call("/recommend", user_id="cy", exclude_tags=["access:payed"])

    def test_a_visitors_click_follows_them_to_their_account(self, site):
        clicked, account, again = site.python("Anonymous visitors").splitlines()
        assert values(account) == [[clicked.split()[-1]]]
        assert again == "offered to di again: False"

    def test_an_alert_goes_first_to_the_interested_and_not_to_who_has_read_it(self, site):
        (audience,) = values(site.python("Push alerts"))
        assert (audience[0], set(audience)) == ("eve", {"eve", "gus", "hal"})


def test_a_log_with_no_text_teaches_what_goes_together(tmp_path):
    site = Site(tmp_path)
    site.run(*blocks("A log with no text", "sh"))
    output = site.python("A log with no text")
    assert [output] == blocks("A log with no text", "text")
    assert values(output) == [["compass", "lantern", "stove"], ["apron", "scales", "whisk"]]


class TestInProduction:
    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, built):
        built.run(blocks("Set tokens", "sh")[0])
        return built

    @pytest.fixture
    def server(self, site):
        with site.serving(blocks("Set tokens", "sh")[1]) as server:
            yield server

    def test_tokens_sync_metrics_holdout_backup_and_restart(self, site):
        _, serve, ask = blocks("Set tokens", "sh")
        with site.serving(serve) as server:
            slate = json.loads(site.run(ask))
            assert "missing or wrong" in site.call("/recommend", token="", user_id="ann")["error"]
            assert "needs PYREC_TOKEN" in site.call("/metrics", token="$PYREC_FEED_TOKEN")

            site.run(*blocks("Keep the catalogue in sync", "sh"))
            items = {item["item_id"]: item for item in site.call("/items/list", start=0)["items"]}
            assert "budget" in items and "moon" not in items
            assert "access:free" in items["fossil"]["tags"]

            result = json.loads(site.run(*blocks("Keep a holdout", "sh")))
            assert (result["holdout"], result["interval"]) == (0.05, None)

            # The lift has an interval only once both arms have readers and clicks.
            events = [{"user_id": n, "slate": ["cup"], "clicked": "cup" if n % 2 else None} for n in range(1200)]
            site.call("/feedback/batch", events=events)
            watched = site.run(*blocks("Watch the metrics", "sh"))
            assert '"ready":true' in watched
            (rules,) = blocks("Watch the metrics", "yaml")
            assert set(re.findall(r"pyrec_\w+", rules)) <= set(re.findall(r"^pyrec_\w+", watched, re.MULTILINE))

            backup, restore = blocks("Take backups", "sh")
            site.run(backup)
            with site.serving(restore):
                assert site.call("/users/export", SPARE_PORT, user_id=1)["clicked"] == ["cup"]
            server.kill()

        with site.serving(serve):
            assert site.call("/users/export", user_id=1)["clicked"] == ["cup"]
            click = {"type": "click", "slate_id": slate["slate_id"], "item_id": slate["items"][0]}
            assert site.call("/events", events=[click])["counted"] == 1

    @pytest.mark.skipif(not shutil.which("nginx") or not shutil.which("openssl"), reason="needs nginx and openssl")
    def test_the_proxy_serves_over_tls(self, site, server):
        (conf,) = blocks("Put a TLS proxy in front", "nginx")
        conf = conf.replace("listen 443", f"listen 127.0.0.1:{SPARE_PORT}").replace("/etc/ssl/pyrec", str(site.folder))
        paths = "".join(f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        whole = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{access_log off; {paths} {conf}}}"
        (site.folder / "nginx.conf").write_text(whole)
        site.run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem")
        secure = f"--retry 5 --retry-connrefused --cacert cert.pem https://localhost:{SPARE_PORT}"
        with subprocess.Popen(["nginx", "-p", site.folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                assert json.loads(site.run(blocks("Set tokens", "sh")[2].replace(f"localhost:{PORT}", secure)))["items"]
            finally:
                proxy.terminate()


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
def test_prometheus_takes_the_rules(tmp_path):
    (tmp_path / "rules.yaml").write_text(*blocks("Watch the metrics", "yaml"))
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yaml"], check=True)
