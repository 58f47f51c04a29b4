"""Exports of analytics tools, shops and blogs. Those in tests/fixtures/exports, and those written here, are made up."""

import bz2
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyrec import Recommender
from pyrec.replay import replay, replay_files
from pyrec.run import main
from pyrec.tables import read_articles, read_log, read_users
from pyrec.tables.catalogue import CatalogueSource, load_catalogue

EXPORTS = Path(__file__).parents[1] / "fixtures/exports"
ITEMS = [1, 2, 3, 4]
T = 1712050000
APRIL_2, APRIL_3 = 1712044800, 1712131200


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv"):
        if not isinstance(content, str):
            content, name = json.dumps(content, indent=1), "a.json"
        (tmp_path / name).write_text(content, "utf-8")
        return tmp_path / name

    return save


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def catalogue(path, **flags):
    return load_catalogue(CatalogueSource(path, **flags), find_labels=True)


def pairs(log):
    return [(event.user, event.item) for event in log.events]


def kinds(column, *values):
    return f"user,item,time,{column}\n" + "".join(
        f"u,{row + 1},{T + row},{value}\n" for row, value in enumerate(values)
    )


def test_anonymous_users_are_their_sessions():
    users = [event.user for event in read_log(EXPORTS / "null-users.csv", ITEMS).events]
    assert users == [*(f"session_id:{session}" for session in (10, 10, 11, 11, 12)), 70]


@pytest.mark.parametrize("null", ["", "NULL", "null", "\\N", "None", "nan", "undefined", "(not set)", "anonymous", "0"])
def test_any_null_is_no_reader(save, null):
    rows = f"{null},a1,7,1,1\n{null},,7,2,2\n7.0,a1,7,3,3\n"
    log = read_log(save("userId,anonymousId,session,item,time\n" + rows), ITEMS)
    assert pairs(log) == [("a1", 1), ("session:7", 2), (7, 3)]


def test_a_null_with_no_stand_in_stops_with_the_cause(save):
    path = save("user,item,time,sess_key\n7,1,1,x\nNA,2,2,y\n")
    with pytest.raises(ValueError, match=r"line 3: user is missing, as 'NA'.*--session-column, such as sess_key"):
        read_log(path, ITEMS)
    assert pairs(read_log(path, ITEMS, session_column="sess_key")) == [(7, 1), ("y", 2)]
    with pytest.raises(ValueError, match="line 2: user is missing"):
        read_users(save("user,history\nNULL,1 2\n"))


def test_dislikes_are_not_clicks():
    log = read_log(EXPORTS / "dislikes.jsonl", ITEMS)
    assert log.events == [("u1", 1, ())]
    assert log.dislikes == [("u1", 2, 1, APRIL_2 + 60), ("u2", 2, 1, APRIL_2 + 120)]


@pytest.mark.parametrize(
    ("values", "events", "disliked"),
    [
        (("like", "dislike", "like"), [(1, ()), (3, ())], [2]),
        (("THUMBS_UP", "Thumbs Down", "not_interested"), [(1, ())], [2, 3]),
        (("read", "star", "scroll", "hidden"), [(1, ())], [4]),
        (("Product Viewed", "add_to_cart", "purchase"), [(1, ())], []),
        (("read", "not_read"), [(1, (1,)), (None, (2,))], []),
        (("clicks", "carts", "orders"), [(1, ())], []),
        (("article_impression", "article_clicked"), [(None, (1,)), (2, ())], []),
        (("clicked", "skipped"), [(1, (1,)), (None, (2,))], []),
    ],
)
def test_a_column_of_feedback_is_known_by_its_values(save, values, events, disliked):
    log = read_log(save(kinds("signal", *values)), ITEMS)
    assert ([event[1:] for event in log.events], [each.item for each in log.dislikes]) == (events, disliked)


@pytest.mark.parametrize("columns", ["event,feedback", "clicked,reaction"])
def test_a_dislike_beside_a_usual_column(save, columns):
    log = read_log(save(kinds(columns, "click,like", "click,dislike")), ITEMS)
    assert ([event.item for event in log.events], [each.item for each in log.dislikes]) == ([1], [2])


@pytest.mark.parametrize(
    ("column", "values"), [("feedback", ("helpful", "not_helpful")), ("rating", ("up", "down")), ("is_like", (1, 0))]
)
def test_opinions_in_unknown_words_stop_the_reader(save, column, values):
    with pytest.raises(ValueError, match=f"--outcome-column {column}"):
        read_log(save(kinds(column, *values)), ITEMS)


@pytest.mark.parametrize(
    "values", [("like", "dislike", "meh"), ("click", "odd", "report"), (1, -1, 1), ("view", "click", "view")]
)
def test_unclear_feedback_names_its_column(save, values):
    with pytest.raises(ValueError, match="signal"):
        read_log(save(kinds("signal", *values)), ITEMS)


@pytest.mark.parametrize(
    "values", [("display", "email", "cpc"), ("search", "detail", "cart"), ("Comment", "Watch", "show"), (1, 0, 1)]
)
def test_other_columns_are_not_feedback(save, values):
    assert pairs(read_log(save(kinds("medium", *values)), ITEMS)) == [("u", 1), ("u", 2), ("u", 3)]


def test_values_in_any_language_can_be_named(save):
    named = {"click_values": ["gelesen"], "shown_values": ["gezeigt"], "dislike_values": ["blöd"]}
    log = read_log(save(kinds("art", "gelesen", "gezeigt", "blöd", "geteilt")), ITEMS, outcome_column="art", **named)
    assert (log.events, [each.item for each in log.dislikes]) == ([("u", 1, ()), ("u", None, (2,))], [3])


def test_a_column_of_flags_for_dislikes(save):
    log = read_log(save(kinds("is_click,is_hate", "1,0", "0,1")), ITEMS)
    assert ([event.item for event in log.events], [each.item for each in log.dislikes]) == ([1], [2])


@pytest.mark.parametrize("options", [{"click_values": ["view"]}, {}])
def test_other_events_are_not_ignored_slates(options):
    assert read_log(EXPORTS / "likes.csv", ITEMS, **options).events == [("u1", 1, ()), ("u2", 2, ())]


def test_a_replay_learns_dislikes_as_dislikes(save):
    path = save(kinds("signal", "dislike", "like", "like", "dislike"))
    for result in replay_files(path), replay(pd.read_csv(path)):
        user = result.recommender.export_user("u")
        assert (sorted(user["disliked"]), sorted(user["clicked"])) == ([1, 4], [2, 3])


def test_personalizes_impressions_are_slates(save):
    assert [event.slate for event in read_log(EXPORTS / "impression.csv", ITEMS).events] == [
        (1, 2, 3),
        (4, 1, 3),
        (3, 4),
    ]
    assert read_log(save(kinds("impression", 7, 8)), ITEMS).events == [("u", 1, ()), ("u", 2, ())]


@pytest.mark.parametrize("wild", [0, 86_400, 978_307_200, 4_000_000_000, T * 1000])
def test_a_wild_time_dates_no_article(save, wild):
    times = [T, T + 60, wild, T + 120, T + 180]
    path = save(
        "user,item,time\n"
        + "".join(f"u{row},{item},{at}\n" for row, (item, at) in enumerate(zip([1, 2, 3, 3, 4], times, strict=True)))
    )
    assert read_log(path, ITEMS).times == [T, T + 60, T + 60, T + 120, T + 180]
    assert replay_files(path).recommender.get_item(3)["time"] == T + 60


def test_a_wild_time_given_in_python_dates_no_article():
    result = replay([(user, user % 3) for user in range(5)], np.eye(3), event_times=[5, T, T + 1, T + 2, T + 3])
    assert result.recommender.get_item(0)["time"] == T


def test_a_sparse_log_has_no_wild_times(save):
    times = (T + np.random.default_rng(0).exponential(3e6, 300).cumsum().astype(int) - 9 * 10**8).tolist()
    assert read_log(save("user,item,time\n" + "".join(f"u,1,{at}\n" for at in times)), ITEMS).times == times


@pytest.mark.parametrize(
    "cells",
    ["time\n2024-04-02 09.30", "time\n2024-04-02T09.30.00Z", "time\n2 Apr 2024 9h30", "date,time\n2024-04-02,09.30"],
)
def test_a_dot_between_hours_and_minutes(save, cells):
    header, row = cells.split("\n")
    assert read_log(save(f"user,item,{header}\nu,1,{row}\n"), ITEMS).times == [APRIL_2 + 5400]


def test_zero_dates(save):
    assert catalogue(EXPORTS / "zero-date.csv").times == [APRIL_2, APRIL_3, None]
    cells = ["2024-04-02T08:00:00Z", "0001-01-01T00:00:00Z", "0000-00-00", "NULL", "\\N"]
    path = save("id,title,date\n" + "".join(f"{row},a,{cell}\n" for row, cell in enumerate(cells)))
    assert catalogue(path).times == [APRIL_2, None, None, None, None]
    log = read_log(save("user,item,time\nu,1,2024-04-02 08:00:00\nu,2,0000-00-00 00:00:00\n"), ITEMS)
    assert log.times == [APRIL_2, APRIL_2]


def test_a_shops_tags_and_drafts():
    shop = catalogue(EXPORTS / "shop.csv")
    assert (shop.ids, shop.tags) == ([31, 32], [["Kitchen", "Gifts", "clay", "sale"], ["Bedroom", "sale"]])
    assert catalogue(EXPORTS / "shop.csv", status_column="").ids == [31, 32, 33]


@pytest.mark.parametrize(
    ("column", "cell", "tags"),
    [
        ("tags", "a,b; c", ["a", "b", "c"]),
        ("tags", "Pots\\, pans, Crime &amp; Courts", ["Pots, pans", "Crime & Courts"]),
        ("tags", '{a,"b, c"}', ["a", "b, c"]),
        ("tags", "[a, b]", ["a", "b"]),
        ("tags", "Washington, D.C.|politics", ["Washington, D.C.", "politics"]),
        ("tags", '[{"id": 3, "name": "a"}]', ["a"]),
        ("tags", "NULL", []),
        ("section", "Arts, Books", ["Arts, Books", "Arts", "Books"]),
    ],
)
def test_ways_to_write_tags(save, column, cell, tags):
    assert catalogue(save(pd.DataFrame({"id": [1], "title": "x", column: cell}).to_csv(index=False))).tags == [tags]


@pytest.mark.parametrize(
    ("column", "live", "draft"),
    [
        ("Status", "active", "Draft"),
        ("post_status", "publish", "trash"),
        ("Published", "TRUE", "FALSE"),
        ("published", "WAHR", "FALSCH"),
        ("status", "Live", "Trashed"),
        ("meta.status", "live", "draft"),
        ("draft", "false", "true"),
        ("Type", "variable", "variation"),
    ],
)
def test_ways_to_mark_a_draft(save, column, live, draft):
    assert read_articles(save(f"id,title,{column}\n1,a,{live}\n2,b,{draft}\n3,c,\n")).ids == [1, 3]


@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 2]])
def test_drafts_keep_vectors_in_line_and_their_clicks_are_skipped(save, tmp_path, rows):
    np.save(tmp_path / "v.npy", np.eye(3)[rows])
    articles = save("id,title,status\n1,a,live\n2,b,archived\n3,c,live\n", "articles.csv")
    assert catalogue(articles, vectors=tmp_path / "v.npy").vectors().argmax(1).tolist() == [0, 2]
    result = replay_files(save(kinds("x", "a", "b", "c")), articles, vectors=tmp_path / "v.npy")
    assert (sorted(result.recommender.item_ids), result.clicks, result.skipped_rows) == ([1, 3], 2, 1)


def test_variants(save):
    shop = catalogue(EXPORTS / "variants.csv", id_column="Handle")
    assert (shop.ids, shop.texts[0], shop.tags[0]) == (
        ["clay-teapot", "wool-blanket"],
        "Clay teapot Holds one litre",
        ["clay", "sale"],
    )
    assert read_articles(save("id,title,size,price\n1,a,S,5\n1,a,M,6\n")).ids == [1]
    with pytest.raises(ValueError, match="duplicate id 1"):
        read_articles(save("id,title,tags\n1,a,free\n1,,paid\n"))


def test_json_feed():
    feed = catalogue(EXPORTS / "feed.json")
    assert (feed.ids, feed.tags, feed.times) == (["p1", "p2"], [["roads"], ["food"]], [APRIL_2, APRIL_3])
    assert (feed.texts[0], feed.reading.is_feed) == ("Harbour bridge reopens Traffic is back.", True)


def test_wordpress_posts_as_json_and_as_a_spreadsheet(save):
    posts = json.loads((EXPORTS / "wp-posts.json").read_text())
    flat, printed = pd.json_normalize(posts).to_csv(index=False), pd.DataFrame(posts).to_csv(index=False)
    for path in EXPORTS / "wp-posts.json", save(flat), save(printed, "b.csv"):
        found = catalogue(path, timezone="Asia/Tokyo")
        assert (found.ids, found.times, found.tags[0]) == ([21, 22], [APRIL_2, APRIL_3], ["3", "7"])
        assert (found.texts[0], found.titles[0]) == (
            "The mayor\u2019s bridge Traffic is back.",
            "The mayor\u2019s bridge",
        )


POSTS = [{"id": "a", "title": "One"}, {"id": "b", "title": "Two"}]
TAGS = [{"id": str(n), "name": "Tag", "description": "About"} for n in range(3)]


@pytest.mark.parametrize(
    "document",
    [
        {"entries": POSTS, "photographs": TAGS},
        {"posts": POSTS, "meta": {"page": 1}},
        {"id": "site", "title": "Town Notes", "description": "Local", "items": POSTS},
        {"db": [{"data": {"tags": TAGS, "posts": POSTS}}]},
        {"hits": {"total": 2, "hits": [{"_id": post["id"], "_source": {"title": post["title"]}} for post in POSTS]}},
        {
            "data": [
                {"id": post["id"], "author": {"name": "x"}, "attributes": {"title": post["title"]}} for post in POSTS
            ]
        },
        {"data": {"blog": {"edges": [{"cursor": "x", "node": post} for post in POSTS]}}},
        [{"page": 1, "results": POSTS[:1]}, {"page": 2, "results": POSTS[1:]}],
        [{"_id": {"$oid": post["id"]}, "title": {"en": post["title"]}, "tags": TAGS} for post in POSTS],
        {post["id"]: {"title": post["title"]} for post in POSTS},
        *(json.loads(pd.DataFrame(POSTS).to_json(orient=orient)) for orient in ("columns", "split", "table", "index")),
    ],
)
def test_rows_inside_json(save, document):
    for path in save(document), save(json.dumps(document), "b.json"):
        articles = read_articles(path)
        assert (articles.ids, articles.texts) == (["a", "b"], ["One", "Two"])


def test_an_articles_tags_are_not_its_rows(save):
    with pytest.raises(ValueError, match="--id-column"):
        read_articles(save([{"key": "a", "title": "One", "tags": TAGS}]))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<figure><img src='a'><figcaption>Photo</figcaption></figure><p>A<br>b&nbsp;&amp; c</p>", "A b & c"),
        ("&lt;b&gt;Escaped&lt;/b&gt; once more", "Escaped once more"),
        ('[caption id="1"]<img src="a"> Photo[/caption]Words', "Words"),
        *((plain, plain) for plain in ("2 < 3 > 1", "Why <div> and List<B> differ", "AT&T ?a=1&copy=2")),
    ],
)
def test_markup_goes_and_text_stays(save, cell, text):
    assert read_articles(save([{"id": 1, "title": cell}])).texts == [text]


def test_a_stray_entity_and_a_caption_change_nothing_else():
    feed = catalogue(EXPORTS / "stray-entity.xml")
    assert (feed.ids[0], feed.tags[0]) == ("https://news.example/?a=1&b=2", ["Crime & Courts"])
    assert feed.texts == ["Trial opens The jury is seated.", "Fish prices rise "]


def test_a_sloppy_feed_with_a_draft(save):
    items = (
        "<item><guid>1</guid><media:title>Photo</media:title><title>R&D &bogus; \x0b</title>"
        "<description>One<br>two</description><source><title>Wire</title></source></item>"
        "<item><guid>2</guid><title>Soon</title><wp:status>draft</wp:status></item>"
    )
    articles = read_articles(save(f"<rss><channel>{items}</channel></rss>", "a.xml"))
    assert (articles.ids, articles.texts) == (["1"], ["R&D &bogus; One two"])


@pytest.mark.parametrize(
    "rows",
    [
        [json.loads(line) for line in (EXPORTS / "sessions.jsonl").read_text().splitlines()],
        [
            {"user": 5, "date": "2020-01-01", "clicks": [{"id": 1, "ts": T}, {"id": 2, "ts": T + 60}]},
            {"user": 6, "date": "2020-01-01", "clicks": [{"id": 3, "ts": T + 30}]},
        ],
        [{"user": 5, "items": [1, 2], "timestamps": [T, T + 60]}, {"user": 6, "items": [3], "timestamps": [T + 30]}],
        [
            {"user": {"id": user, "name": "x"}, "timestamp": T + at, "properties": {"article_id": item}}
            for user, item, at in ((5, 1, 0), (5, 2, 60), (6, 3, 30))
        ],
    ],
)
def test_a_line_for_each_session_or_user_in_three_formats(save, tmp_path, rows):
    (frame := pd.DataFrame(rows)).to_parquet(tmp_path / "a.parquet")
    for log in (
        save(lines(*rows), "a.jsonl"),
        save(frame.to_csv(index=False)),
        tmp_path / "a.parquet",
        pd.read_parquet(tmp_path / "a.parquet"),
    ):
        read = read_log(log, ITEMS)
        assert (read.events, read.times) == ([(5, 1, ()), (6, 3, ()), (5, 2, ())], [T, T + 30, T + 60])


def test_lists_of_clicks_with_no_times_are_in_order(save):
    log = read_log(save("session,items\n5,2 1\n6,3\n"), ITEMS)
    assert (pairs(log), log.times) == ([(5, 2), (5, 1), (6, 3)], None)


def test_a_fault_inside_a_line_names_its_entry(save):
    rows = [{"session": n, "events": [{"aid": 1, "ts": T}, {"aid": item, "ts": T}]} for n, item in enumerate([2, 9])]
    with pytest.raises(ValueError, match="line 2, entry 2 of events: item 9"):
        read_log(save(lines(*rows), "a.jsonl"), ITEMS)


def test_google_analytics(save):
    def event(name, at, page):
        parameters = [{"key": "page_location", "value": {"string_value": page, "int_value": None}}]
        return {
            "event_name": name,
            "event_timestamp": (T + at) * 10**6,
            "user_id": None,
            "user_pseudo_id": "9.1",
            "event_params": parameters,
        }

    rows = (
        event("session_start", 0, None),
        event("page_view", 1, "https://a.example/x?gclid=1"),
        event("scroll", 2, "https://a.example/x"),
    )
    log = read_log(save(lines(*rows), "a.jsonl"), None)
    assert (log.events, log.times) == ([("9.1", "https://a.example/x", ())], [T + 1])


def test_ebnerds_histories():
    assert read_users(EXPORTS / "history.parquet", item_ids=ITEMS) == {1: [3, 4], 2: [1]}


def test_compressed_files(tmp_path):
    assert pairs(read_log(EXPORTS / "clicks.csv.zip", ITEMS)) == [(1, 1), (2, 2)]
    frame = pd.read_csv(EXPORTS / "clicks.csv.zip")
    (tmp_path / "a.csv.bz2").write_bytes(bz2.compress(frame.to_csv().encode()))
    (tmp_path / "a.jsonl.xz").write_bytes(lzma.compress(frame.to_json(orient="records", lines=True).encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "export/a.parquet", "__MACOSX/export/._a.parquet", "README.txt":
            archive.writestr(name, frame.to_parquet())
    for name in "a.csv.bz2", "a.jsonl.xz", "a.zip":
        assert pairs(read_log(tmp_path / name, ITEMS)) == [(1, 1), (2, 2)]
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(ValueError, match=r"one table, and it has 'export/a.parquet', 'b.csv'"):
        read_log(tmp_path / "a.zip", ITEMS)


@pytest.mark.parametrize("name", ["article_id", None])
@pytest.mark.parametrize("ids", [pd.RangeIndex(5, 7), [9, 2], ["a", "b"]])
def test_an_id_in_a_pandas_index(tmp_path, name, ids):
    frame = pd.DataFrame({"title": ["One", "Two"]}, pd.Index(ids, name=name))
    frame.to_parquet(tmp_path / "a.parquet")
    assert read_articles(tmp_path / "a.parquet").ids == read_articles(frame).ids == list(ids)


def test_an_unnamed_index_yields_to_a_likely_column():
    with pytest.raises(ValueError, match="--id-column sku"):
        read_articles(pd.DataFrame({"sku": ["x", "y"], "title": ["One", "Two"]}, [9, 2]))


@pytest.mark.parametrize("articles", [EXPORTS / "url-articles.csv", None])
def test_addresses_lose_their_tracking(articles):
    log = read_log(EXPORTS / "url-clicks.csv", articles and read_articles(articles).ids)
    assert [event.item.split("/")[3] for event in log.events] == ["bridge", "bridge", "bakers", "trains", "bakers"]
    assert len(log.item_ids) == 3


def test_an_address_that_is_an_id_stays_and_other_parameters_count(save):
    ids = ["https://a.example/?p=1", "https://a.example/?p=1&utm_source=x", "https://a.example/", "https://a.example/é"]
    rows = [
        ids[1],
        ids[0],
        "http://www.a.example?utm_medium=y",
        "/%C3%A9/",
        "https://a.example/?p=2",
        "https://b.example/é",
    ]
    log = read_log(save("user,url,time\n" + "".join(f"u,{row},1\n" for row in rows)), ids, skip_unknown=True)
    assert ([event.item for event in log.events], log.skipped_rows) == ([ids[1], ids[0], ids[2], ids[3]], 2)


def test_a_log_of_addresses_finds_articles_by_their_links(save, tmp_path):
    np.save(tmp_path / "v.npy", np.eye(2))
    articles = save("id,title,link\n7,a,https://a.example/a\n8,b,https://a.example/b\n", "articles.csv")
    result = replay_files(save("user,page_path,time\nu,/b?fbclid=1,1\n"), articles, vectors=tmp_path / "v.npy")
    assert result.recommender.export_user("u")["clicked"] == [8]


def test_a_missing_column_names_its_flag_and_the_likeliest(save):
    assert pairs(read_log(EXPORTS / "click-names.csv", ITEMS)) == [(1, 1), (2, 2)]
    with pytest.raises(ValueError, match=r"--item-column seen_doc.*--time-column moment"):
        read_log(save(f"user,os,seen_doc,moment\n1,7,1,{T}\n"), ITEMS)
    with pytest.raises(ValueError, match=r"no column named membr.*--user-column member"):
        read_log(save("member,item,time\n1,1,1\n"), ITEMS, user_column="membr")
    with pytest.raises(ValueError, match="--text-column rubrik"):
        read_articles(save("id,n,rubrik\n1,5,Broen åbner igen\n"))
    with pytest.raises(ValueError, match="--users-history-column gelesen"):
        read_users(save("user,gelesen\n1,1 2\n"))


@pytest.mark.parametrize(
    ("log", "clicks"),
    [
        ("null-users.csv", 6),
        ("dislikes.jsonl", 1),
        ("likes.csv", 2),
        ("impression.csv", 3),
        ("sessions.jsonl", 3),
        ("clicks.csv.zip", 2),
    ],
)
def test_the_logs_go_through_replay(log, clicks, tmp_path, capsys):
    np.save(tmp_path / "v.npy", np.eye(4))
    files = ["--items", EXPORTS / "articles.csv", "--vectors", tmp_path / "v.npy", "--model", tmp_path / "m"]
    assert main(["replay", *map(str, [EXPORTS / log, *files]), "--no-progress"]) == 0
    assert f"of {clicks} clicks scored" in capsys.readouterr().out
    assert Recommender.load(tmp_path / "m").n_items == 4


def test_a_placeholder_is_no_session_and_a_name_is_no_null(save):
    log = read_log(save("user,session_id,device_id,item,time\n,-1,a,1,1\n,-1,b,2,2\nNan,5,c,3,3\n"), ITEMS)
    assert pairs(log) == [("a", 1), ("b", 2), ("Nan", 3)]


def test_a_session_and_a_slate_may_be_nested(save):
    row = {
        "user_id": None,
        "item_id": 1,
        "time": T,
        "context": {"session_id": "s"},
        "properties": {"impressions": [1, 2]},
    }
    assert read_log(save([row]), ITEMS).events == [("s", 1, (1, 2))]


def test_an_odd_cell_among_flags_keeps_only_its_article_back(save):
    assert read_articles(save("id,title,published\n1,a,1\n2,b,0\n3,c,#REF!\n")).ids == [1]


def test_each_article_has_the_first_description_that_it_has(save):
    rows = [{"id": 1, "title": "A", "content_text": "one"}, {"id": 2, "title": "B", "content_html": "<p>two</p>"}]
    assert read_articles(save(rows)).texts == ["A one", "B two"]


def test_lists_of_numbers_need_no_brackets(save):
    log = read_log(save(f'session,item_ids,timestamps\n1,"214,215",{T} {T + 9}\n2,216,{T + 5}\n'), None)
    assert pairs(log) == [(1, 214), (2, 216), (1, 215)]
    assert pairs(read_log(save('session,item_ids\n1,"214,215"\n'), None)) == [(1, 214), (1, 215)]


def test_a_parameter_that_names_a_product_is_no_tracking(save):
    ids, rows = ["https://a.example/p?ref=1", "https://a.example/q"], ["p?ref=2", "q?ref=home"]
    log = read_log(save("user,url,time\n" + "".join(f"u,/{row},1\n" for row in rows)), ids, skip_unknown=True)
    assert pairs(log) == [("u", ids[1])]


def test_a_feed_in_the_larger_form_of_its_encoding(tmp_path):
    feed = '<?xml version="1.0" encoding="ISO-8859-1"?><feed><entry><title>\u201cA\u201d</title></entry></feed>'
    (tmp_path / "a.xml").write_bytes(feed.encode("cp1252"))
    assert read_articles(tmp_path / "a.xml").ids == ["\u201cA\u201d"]


def test_an_address_beside_marked_slates_is_the_page_unless_it_is_named_as_the_item(save):
    assert read_log(save("user,url,time,slate\nu,/home,1,1-0 2-1\n"), ITEMS).events == [("u", 2, (1, 2))]
    log = read_log(save("user,item,time,slate,label\nu,/b,1,/a /b,1\n"), ["/a", "/b"])
    assert log.events == [("u", "/b", ("/a", "/b"))]
