"""A small news site in front of `pyrec serve`. docs/tutorial.md says how to run it."""

import argparse
import hmac
import json
import logging
import os
import secrets
from collections.abc import Callable
from hashlib import sha256
from http.client import HTTPException as BrokenReply
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as Call

import uvicorn
from jinja2 import Template
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from pyrec.tables import read_articles

Form = dict[str, str]

PAGE = Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
SLATE = 5
LOGGED_IN = "member-"  # begins a member's cookie, so a login that the site has forgotten is known for one
NOTICES = {
    "erased": "Your data has been erased.",
    "partly-erased": "Your login has ended, so only what you read as a visitor was erased. Log in to erase the rest.",
    "not-erased": "Nothing was erased, because a part of the site is down. Please try again later.",
    "no-login": "You could not be logged in. Give a name of up to 100 characters, or try again later.",
    "logged-out": "You have logged out.",
    "disliked": "You will see less like that.",
    "not-disliked": "That could not be noted. Please try again later.",
}


class Site:
    def __init__(self, articles: str, pyrec_url: str) -> None:
        read = read_articles(articles, text_columns=["headline"])
        self.headlines = dict(zip(read.ids, read.texts, strict=True))
        self.ids = {str(item): item for item in read.ids}  # a URL cannot tell 7 from "7"
        dates = dict(zip(read.ids, map(str, read.table.get("published_at", ())), strict=False))
        self.newest = sorted(read.ids, key=lambda item: dates.get(item, ""))[::-1][:SLATE]
        self.pyrec_url = pyrec_url.rstrip("/")
        self.direct = build_opener(ProxyHandler({}))  # or the token would go to any http_proxy
        self.members: dict[str, str] = {}  # names by cookie

    def front_page(self, request: Request) -> Response:
        cursor, notice = request.query_params.get("cursor"), NOTICES.get(request.query_params.get("notice", ""))
        slate = self.listing(request, "/recommend", k=SLATE, diversity=0.3, cursor=cursor, include=["because"])
        if cursor and not slate:  # it may only have expired
            return RedirectResponse("/", 303)
        if not slate or not slate["items"]:
            ran_out = slate and "There is nothing more for you just now, so here are the newest articles."
            return self.page(request, "Newest articles", {"items": self.newest}, notice=notice or ran_out)
        next_page = slate["cursor"] and f"/?{urlencode({'cursor': slate['cursor']})}"
        return self.page(request, "Front page", slate, notice=notice, next_page=next_page)

    def seen(self, request: Request, form: Form) -> Response:
        seen = int(places) if (places := form.get("seen", "")[:3]).isdecimal() else None
        self.report(type="view", slate_id=form.get("slate"), seen=seen)
        return Response(status_code=204)

    def article(self, request: Request) -> Response:
        if (item := self.ids.get(request.query_params.get("id", ""))) is None:
            return self.not_found(request)
        slate_id, proof = request.query_params.get("slate", ""), request.query_params.get("proof", "")
        if hmac.compare_digest(proof.encode(), self.proof(request, slate_id).encode()):
            self.report(type="click", item_id=item, slate_id=slate_id)
        else:
            self.report(type="click", item_id=item, user_id=self.reader(request), context=context_of(request))
        related = self.listing(request, "/similar", item_id=item, k=3)
        return self.page(request, self.headlines[item], related or {}, heading="Related")

    def search(self, request: Request) -> Response:
        words = request.query_params.get("q", "")
        found = self.listing(request, "/search", text=words, k=SLATE) if words.strip() else None
        if not found or not found["items"]:
            cause = "Nothing was found" if found or not words.strip() else "Search is unavailable"
            notice = f"{cause}, so here are the newest articles."
            return self.page(request, f"Search: {words}", {"items": self.newest}, notice=notice)
        return self.page(request, f"Search: {words}", found)

    def not_found(self, request: Request, _: Exception | None = None) -> Response:
        response = self.page(request, "No such page", {"items": self.newest}, heading="Newest articles")
        response.status_code = 404
        return response

    def dislike(self, request: Request, form: Form) -> Response:
        is_noted = self.report(type="dislike", user_id=self.reader(request), item_id=self.ids.get(form.get("id", "")))
        return to_front_page("disliked" if is_noted else "not-disliked", self.cookie(request))

    def log_in(self, request: Request, form: Form) -> Response:
        """Anyone may take any name here. A real site checks a password first."""
        name, reader = form.get("name", "").strip(), self.reader(request)
        # Only /users brings back someone who was erased. It answers 409 if they are there already.
        if not 0 < len(name) <= 100 or not self.pyrec("/users", harmless=409, user_id=f"member:{name}"):
            return to_front_page("no-login", self.cookie(request))
        if reader.startswith("visitor:") and not self.pyrec("/users/merge", user_id=reader, into=f"member:{name}"):
            return to_front_page("no-login", self.cookie(request))
        self.members.pop(self.cookie(request), None)
        self.members[cookie := LOGGED_IN + secrets.token_urlsafe()] = name
        return to_front_page(None, cookie)

    def log_out(self, request: Request, _: Form) -> Response:
        self.members.pop(self.cookie(request), None)
        return to_front_page("logged-out", secrets.token_hex())

    def erase(self, request: Request, _: Form) -> Response:
        cookie = self.cookie(request)
        if not self.pyrec("/users/remove", harmless=404, user_id=self.reader(request)):
            return to_front_page("not-erased", cookie)
        if (name := self.members.get(cookie)) is None and cookie.startswith(LOGGED_IN):
            return to_front_page("partly-erased", LOGGED_IN + secrets.token_urlsafe())
        self.members = {other: owner for other, owner in self.members.copy().items() if owner != name}
        return to_front_page("erased", secrets.token_hex())

    def cookie(self, request: Request) -> str:
        return request.cookies.get("reader") or request.scope.setdefault("new_cookie", secrets.token_hex())

    def reader(self, request: Request) -> str:
        """The user's id in pyrec. It is kept in pyrec's files, so it must not give the cookie away."""
        cookie = self.cookie(request)
        name = self.members.get(cookie)
        return f"member:{name}" if name else f"visitor:{sha256(cookie.encode()).hexdigest()[:32]}"

    def proof(self, request: Request, slate_id: str) -> str:
        """Ties a link to the browser that was shown it, so that a shared link counts for whoever opens it."""
        return hmac.new(self.cookie(request).encode(), slate_id.encode(), sha256).hexdigest()[:32]

    def listing(self, request: Request, route: str, **body: Any) -> Any:
        return self.pyrec(route, user_id=self.reader(request), context=context_of(request), **body)

    def report(self, **event: Any) -> bool:
        reply = self.pyrec("/events", events=[event])
        return bool(reply) and "rejected" not in reply

    def pyrec(self, route: str, harmless: int | None = None, **body: Any) -> Any:
        """The service's reply, or None. The cause of a failure is for the site's log, and not for its visitors."""
        call = Call(self.pyrec_url + route, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if token := os.environ.get("PYREC_TOKEN"):
            call.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            # The first search loads the encoder.
            with self.direct.open(call, timeout=30 if route == "/search" else 5) as reply:
                return json.load(reply)
        except HTTPError as error:
            with error:
                if error.code == harmless:
                    return {"ok": True}
                logging.warning("pyrec answered %s to %s: %r", error.code, route, error.read(500))
        except (OSError, BrokenReply, ValueError) as error:
            logging.warning("pyrec did not answer %s: %s", route, error)
        return None

    def page(self, request: Request, title: str, listing: dict[str, Any], **parts: Any) -> Response:
        slate_id, items = listing.get("slate_id", ""), listing.get("items", [])
        source = {"slate": slate_id, "proof": self.proof(request, slate_id)} if slate_id else {}
        rows = [
            {
                "id": item,
                "title": self.headlines[item],
                "link": f"/article?{urlencode({'id': item, **source})}",
                "because": self.headlines.get(cause),
            }
            for item, cause in zip(items, listing.get("because", [None] * len(items)), strict=True)
            if item in self.headlines
        ]
        cookie = self.cookie(request)
        html = PAGE.render(title=title, member=self.members.get(cookie), rows=rows, slate_id=slate_id, **parts)
        return with_cookie(HTMLResponse(html), cookie)


def context_of(request: Request) -> dict[str, str]:
    device = "phone" if "Mobi" in request.headers.get("user-agent", "") else "desktop"
    return {"device": device, "language": request.headers.get("accept-language", "")[:2].lower()}


def to_front_page(notice: str | None, cookie: str) -> Response:
    return with_cookie(RedirectResponse(f"/?notice={notice}" if notice else "/", 303), cookie)


def with_cookie(response: Response, cookie: str) -> Response:
    response.set_cookie("reader", cookie, httponly=True, samesite="lax")
    response.headers["Cache-Control"] = "no-store"  # so that Back asks again
    return response


def posted(path: str, handle: Callable[[Request, Form], Response]) -> Route:
    async def with_form(request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        return await run_in_threadpool(handle, request, form)

    return Route(path, with_form, methods=["POST"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", help="the file that the model was built from, with a column of headlines")
    parser.add_argument("--pyrec", default="http://127.0.0.1:8000", metavar="URL")
    parser.add_argument("--port", type=int, default=8080)
    arguments = parser.parse_args()
    site = Site(arguments.articles, arguments.pyrec)
    routes = [
        Route("/", site.front_page),
        Route("/article", site.article),
        Route("/search", site.search),
        posted("/seen", site.seen),
        posted("/dislike", site.dislike),
        posted("/login", site.log_in),
        posted("/logout", site.log_out),
        posted("/erase", site.erase),
    ]
    app = Starlette(routes=routes, exception_handlers={404: site.not_found})
    uvicorn.run(app, port=arguments.port, access_log=False)


if __name__ == "__main__":
    main()
