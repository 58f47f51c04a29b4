"""A small news site in front of `pyrec serve`. docs/example-site.md says how to run it."""

import argparse
import hmac
import json
import os
import secrets
from hashlib import sha256
from html import escape
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as Call

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from pyrec.tables import read_articles

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<p><a href="/">Front page</a> · Reading as {name}</p>
<form action="/search"><input name="q" aria-label="Words" required> <button>Search</button></form>
<form action="/login" method="post"><input name="name" aria-label="Name" required> <button>Log in</button></form>
<form action="/erase" method="post"><button>Erase my data</button></form>
<h1>{title}</h1>
{content}"""
# The browser reports the view, so a page that is fetched and never shown is no miss.
REPORT_VIEW = '<script>navigator.sendBeacon("/seen", document.querySelector("ol").dataset.slate)</script>'


class Site:
    def __init__(self, articles: str, pyrec_url: str) -> None:
        table = read_articles(articles, text_columns=["headline"])
        self.headlines = dict(zip(table.ids, table.texts, strict=True))
        self.ids = {str(item): item for item in table.ids}  # a URL cannot tell 7 from "7"
        self.pyrec_url = pyrec_url.rstrip("/")
        self.direct = build_opener(ProxyHandler({}))  # or the token would go to any http_proxy
        self.members: dict[str, str] = {}  # names by cookie

    def front_page(self, request: Request) -> Response:
        cursor = request.query_params.get("cursor")
        slate = self.pyrec("/recommend", user_id=self.reader(request), k=5, diversity=0.3, cursor=cursor)
        content = self.links(slate["items"], slate["slate_id"], self.proof(request, slate["slate_id"])) + REPORT_VIEW
        if slate["cursor"]:
            content += f'<a rel="next" href="/?{urlencode({"cursor": slate["cursor"]})}">Next page</a>'
        return self.page(request, "Front page", content)

    async def seen(self, request: Request) -> Response:
        view = {"type": "view", "slate_id": (await request.body()).decode(errors="replace")}
        await run_in_threadpool(self.pyrec, "/events", events=[view])
        return Response(status_code=204)

    def article(self, request: Request) -> Response:
        item, reader = self.ids.get(request.query_params.get("id", "")), self.reader(request)
        if item is None:
            raise HTTPException(404, "No such article")
        slate_id, proof = request.query_params.get("slate", ""), request.query_params.get("proof", "")
        is_own = hmac.compare_digest(proof.encode(), self.proof(request, slate_id).encode())
        source = {"slate_id": slate_id} if is_own else {"user_id": reader}
        self.pyrec("/events", events=[{"type": "click", "item_id": item, **source}])
        related = self.pyrec("/similar", item_id=item, user_id=reader, k=3)
        return self.page(request, self.headlines[item], "<h2>Related</h2>" + self.links(related["items"]))

    def search(self, request: Request) -> Response:
        words = request.query_params.get("q", "")
        found = self.pyrec("/search", text=words, k=5)["items"] if words.strip() else []
        return self.page(request, f"Search: {words}", self.links(found))

    async def log_in(self, request: Request) -> Response:
        """Anyone may take any name here. A real site checks a password first."""
        name = parse_qs((await request.body()).decode(errors="replace")).get("name", [""])[0].strip()
        if not name:
            raise HTTPException(400, "Give a name")
        member, reader = f"member:{name}", self.reader(request)
        # Only /users brings back someone who was erased. It answers 409 if they are there already.
        await run_in_threadpool(self.pyrec, "/users", harmless=409, user_id=member)
        if reader.startswith("visitor:"):
            await run_in_threadpool(self.pyrec, "/users/merge", user_id=reader, into=member)
        self.members.pop(self.cookie(request), None)
        self.members[cookie := secrets.token_urlsafe()] = name
        return with_cookie(RedirectResponse("/", 303), cookie)

    def erase(self, request: Request) -> Response:
        self.pyrec("/users/remove", harmless=404, user_id=self.reader(request))
        name = self.members.get(self.cookie(request))
        self.members = {cookie: other for cookie, other in self.members.copy().items() if other != name}
        return with_cookie(RedirectResponse("/", 303), secrets.token_urlsafe())

    def cookie(self, request: Request) -> str:
        return request.cookies.get("reader") or request.scope.setdefault("new_cookie", secrets.token_urlsafe())

    def reader(self, request: Request) -> str:
        """The user's id in pyrec. It is kept in pyrec's files, so it must not give the cookie away."""
        cookie = self.cookie(request)
        name = self.members.get(cookie)
        return f"member:{name}" if name else f"visitor:{sha256(cookie.encode()).hexdigest()[:32]}"

    def proof(self, request: Request, slate_id: str) -> str:
        """Ties a link to the browser that was shown it, so that a shared link counts for whoever opens it."""
        return hmac.new(self.cookie(request).encode(), slate_id.encode(), sha256).hexdigest()[:32]

    def pyrec(self, route: str, harmless: int | None = None, **body: Any) -> Any:
        """The service's reply. Its refusals become the site's, but for the `harmless` status."""
        call = Call(self.pyrec_url + route, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if token := os.environ.get("PYREC_TOKEN"):
            call.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            with self.direct.open(call, timeout=30) as reply:
                return json.load(reply)
        except HTTPError as error:
            if error.code != harmless:
                raise HTTPException(error.code, json.load(error)["error"]) from None
            return None
        except OSError:
            raise HTTPException(503, "pyrec does not answer") from None

    def links(self, items: list[int | str], slate_id: str = "", proof: str = "") -> str:
        source = {"slate": slate_id, "proof": proof} if slate_id else {}
        rows = (
            f'<li><a href="/article?{escape(urlencode({"id": item, **source}))}">{escape(headline)}</a>'
            for item in items
            if (headline := self.headlines.get(item))
        )
        return f'<ol data-slate="{escape(slate_id)}">{"".join(rows)}</ol>'

    def page(self, request: Request, title: str, content: str) -> Response:
        cookie = self.cookie(request)
        html = PAGE.format(title=escape(title), name=escape(self.members.get(cookie, "a visitor")), content=content)
        return with_cookie(HTMLResponse(html), cookie)


def with_cookie(response: Response, cookie: str) -> Response:
    response.set_cookie("reader", cookie, httponly=True, samesite="lax")
    return response


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="the file that the model was built from, with a column of headlines")
    parser.add_argument("--pyrec", default="http://127.0.0.1:8000", metavar="URL")
    parser.add_argument("--port", type=int, default=8080)
    arguments = parser.parse_args()
    site = Site(arguments.articles, arguments.pyrec)
    routes = [
        Route("/", site.front_page),
        Route("/seen", site.seen, methods=["POST"]),
        Route("/article", site.article),
        Route("/search", site.search),
        Route("/login", site.log_in, methods=["POST"]),
        Route("/erase", site.erase, methods=["POST"]),
    ]
    uvicorn.run(Starlette(routes=routes), port=arguments.port, access_log=False)


if __name__ == "__main__":
    main()
