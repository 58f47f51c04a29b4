import gzip
from datetime import UTC, datetime

import pytest

from pyrec.tables import read_articles, read_table
from pyrec.tables.schemas.labels import Labels

RSS = """<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0"><channel><title>The Daily</title>
<item><guid isPermaLink="false">a1</guid><title>Rates &amp; rents</title>
<description><![CDATA[<p>They <b>h</b>old.</p><p>Caf&eacute;s don't.</p><script>track()</script>]]></description>
<category>Money</category><category>Homes</category><pubDate>Tue, 05 Mar 2024 14:00:00 GMT</pubDate></item>
<item><link>https://example.com/2</link><title>Crème for 2 &lt; 3</title>
<pubDate>Tue, 05 Mar 2024 10:00:00 EST</pubDate></item>
</channel></rss>
"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>The Daily</title>
<entry><id>a1</id><title type="html">Rates &amp;amp; &lt;i>rents&lt;/i></title>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>They hold.</p><p>Cafés don't.</p></div></content>
<category term="Money"/><category term="Homes"/>
<published>2024-03-05T14:00:00Z</published><updated>2024-04-01T00:00:00Z</updated></entry>
<entry><id>https://example.com/2</id><title>Crème for 2 &lt; 3</title>
<updated>2024-03-05T16:00:00+01:00</updated></entry>
</feed>
"""
FEEDS = {
    "rss.xml": RSS.encode(),
    "feed.atom": ATOM.encode(),
    "no_suffix": ATOM.encode("utf-8-sig"),
    "feed.rss.gz": gzip.compress(RSS.encode()),
    "latin.xml": RSS.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "wide.xml": RSS.replace("UTF-8", "UTF-16").encode("utf-16"),
    "sloppy.xml": ("\n" + RSS.replace("&amp;", "&")).encode(),
}


@pytest.mark.parametrize("name", FEEDS)
def test_a_feed_is_a_table_of_articles(tmp_path, name):
    (path := tmp_path / name).write_bytes(FEEDS[name])
    articles, labels = read_articles(path), Labels()
    assert articles.ids == ["a1", "https://example.com/2"]
    assert [text.strip() for text in articles.texts] == ["Rates & rents They hold. Cafés don't.", "Crème for 2 < 3"]
    labels.find_tags(table := read_table(path))
    labels.find_times(table, None)
    assert labels.tags == [["Money", "Homes"], []]
    assert labels.times == [datetime(2024, 3, 5, hour, tzinfo=UTC).timestamp() for hour in (14, 15)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'<?xml version="1.0"?><!-- <rss> --><urlset><url/></urlset>', "XML .* root is <urlset>"),
        (b"<!DOCTYPE html><html><body>Not found</body></html>", "root is <html>"),
        (b"other.xml", "no element"),
        (RSS[:-60].encode(), "cut off"),
        (RSS.encode("cp1252"), "encoding"),
        (b'<rss version="2.0"><channel/></rss>', "no rows"),
    ],
)
def test_other_xml_is_refused_by_name(tmp_path, data, cause):
    (path := tmp_path / "articles.xml").write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        read_articles(path)


def test_a_feed_reads_no_other_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("elsewhere")
    entity = f'<!DOCTYPE rss [<!ENTITY other SYSTEM "{other.as_uri()}">]>\n<rss'
    (path := tmp_path / "feed.xml").write_text(RSS.replace("<rss", entity).replace("rents", "&other;"), "utf-8")
    text = read_articles(path).texts[0]
    assert text.startswith("Rates")
    assert "elsewhere" not in text
