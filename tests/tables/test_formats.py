import gzip

import pytest

from pyrec.tables import read_table
from pyrec.tables.formats import streams
from pyrec.tables.values.ids import id_column


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.csv", 'Clicks\n\nuser,item\n1,"x\ny"\n\n2,z\n', [4, 7]),
        ("a.jsonl", '\n{"user": 1}\n\n{"user": 2}\n', [2, 4]),
        ("a.json", '\n[\n{"user":\n1},\n\n{"user": 2}]', [3, 6]),
    ],
)
def test_rows_know_their_lines(tmp_path, name, content, lines):
    (tmp_path / name).write_text(content)
    table = read_table(tmp_path / name)
    assert id_column(table, table.column("USER")) == [1, 2]
    assert [str(table.error(row, "bad")) for row in (0, 1)] == [f"{tmp_path / name}, line {n}: bad" for n in lines]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"a": 1}\n\n{"a": 2\n{"a": 3}\n', "line 3: malformed JSON"),
        ("a.json", b'{"a": 1} {"a": 2}', "line 1: malformed JSON"),
        ("a.json", b'{"a": 1}\n5\n', r"line 2: malformed JSON \(found 5"),
        ("a.json", b'[{"a": 1},\n{"a":\n}]', "line 3: malformed JSON"),
        ("a.json", b'[{"a": 1},\n{"a": 2}', "line 2: malformed JSON"),
        ("a.json", b'[{"a": 1}]\n[{"a": 2}]', "line 2: malformed JSON"),
        ("a.json", b'{"a": ' + b"[" * 5000, "line 1: malformed JSON"),
        ("a.json", b'{"a": 1, "a": 2}', "line 1: .*two fields are named 'a'"),
        ("a.json", b'{"a": 1, "A": 2}', "line 1: two fields are named 'a'"),
        ("a.csv", b"id,ID\n1,2\n", "line 1: two columns are named 'ID'"),
        ("a.csv", b"a,b\n1,2\n1,2,3\n", r"line 3: 3 cell\(s\) under a header of 2"),
        ("a.csv", b"a,b\n1,2\nExported today\n", "line 3: .*Exported today"),
        ("a.csv", b'a,b\n1,"open\n2,x\n', "line 2: unbalanced quotes"),
        ("a.csv", "a,b\n1,café\n".encode("cp1252"), "line 2: byte 0xe9 is not UTF-8"),
        ("a.csv", "a,b\n1,2\n".encode("utf-16-le"), "line 1: a NUL byte is not UTF-8"),
        ("a.csv", b"", "no rows"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.json", b"[]", "no rows"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-10], "damaged gzip"),
        ("a.xlsx", b"PK", "save the sheet as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_line_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_table(tmp_path / name)


def test_a_cell_may_be_as_long_as_a_book(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1," + "word " * 100_000)
    assert read_table(tmp_path / "a.csv").frame["text"].tolist() == ["word " * 100_000]


def test_the_size_limit_counts_text_after_unzipping(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_TEXT_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 1000))
    with pytest.raises(ValueError, match="more than 1,000 bytes"):
        read_table(tmp_path / "a.csv.gz")


def test_parquet_keeps_large_integers_beside_a_gap(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path = tmp_path / "a.parquet"
    parquet.write_table(arrow.table({"Clicked": [2**62 + 1, None], "slate": [[1, 2], [3]]}), path)
    table = read_table(path)
    assert table.frame.to_dict("list") == {"clicked": [2**62 + 1, None], "slate": [[1, 2], [3]]}
    with pytest.raises(ValueError, match="row 2: clicked is missing"):
        id_column(table, "clicked")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="not a readable Parquet file"):
        read_table(path)
