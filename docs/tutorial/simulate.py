"""Stands in for a news site in the tutorial: it makes up articles, and readers who each prefer one section."""

import argparse
import csv
import json
import random
import time
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

SUBJECTS = {
    "sport": ["The football league", "A tennis champion", "The cycling team", "The marathon", "The rugby squad"],
    "business": ["The central bank", "The stock market", "A large retailer", "An oil company", "A mortgage lender"],
    "science": ["A space telescope", "The physics lab", "A fossil survey", "The genome project", "A Mars rover"],
    "culture": ["The film festival", "An opera house", "The art museum", "A jazz orchestra", "The theatre company"],
}
STORIES = ["sets a record", "faces a setback", "has new plans", "surprises experts", "has a hard year", "starts anew"]
ARTICLES = [(f"{who} {what}", section) for section in SUBJECTS for who, what in product(SUBJECTS[section], STORIES)]
READERS, DAY = 300, 86400


def choose(reader: int, slate: list[int], chance: random.Random) -> int | None:
    """The article that a reader clicks, if any."""
    favourite = list(SUBJECTS)[reader % len(SUBJECTS)]
    odds = [0.4 if ARTICLES[item][1] == favourite else 0.03 for item in slate]
    return chance.choices([*slate, None], [*odds, 1])[0]


def write_files(chance: random.Random) -> None:
    """A week of a site that shows articles at random."""
    start = time.time() - 7 * DAY
    with open("articles.csv", "w", newline="", encoding="utf-8") as file:
        published = datetime.fromtimestamp(start, UTC).isoformat(timespec="seconds")
        rows = ((item, *article, published) for item, article in enumerate(ARTICLES))
        csv.writer(file).writerows([("id", "headline", "category", "published_at"), *rows])
    with open("clicks.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow(["user_id", "item_id", "time"])
        for moment in range(60, 7 * DAY, 120):
            reader = chance.randrange(READERS)
            if (item := choose(reader, chance.sample(range(len(ARTICLES)), 5), chance)) is not None:
                csv.writer(file).writerow([reader, item, round(start + moment)])


def visit(url: str, chance: random.Random) -> None:
    """Each reader sees ten slates."""
    direct = build_opener(ProxyHandler({}))  # whatever http_proxy says

    def post(path: str, body: dict[str, Any]) -> Any:
        with direct.open(url + path, json.dumps(body).encode()) as reply:
            return json.load(reply)

    for reader in chance.sample(list(range(READERS)) * 10, READERS * 10):
        page = post("/recommend", {"user_id": reader})
        events = [{"type": "view", "slate_id": page["slate_id"]}]
        if (item := choose(reader, page["items"], chance)) is not None:
            events.append({"type": "click", "slate_id": page["slate_id"], "item_id": item})
        post("/events", {"events": events})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visit", metavar="URL", help="send readers to this server (default: write the two files)")
    if url := parser.parse_args().visit:
        visit(url, random.Random(1))
    elif found := [name for name in ("articles.csv", "clicks.csv") if Path(name).exists()]:
        print(f"Kept {' and '.join(found)}, and wrote nothing. For new ones, first move or delete those.")
    else:
        write_files(random.Random(0))
