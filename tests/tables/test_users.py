import csv

import pytest

from pyrec.tables import read_users


def with_history(folder, cell):
    with (folder / "users.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("User ID", "History"), ("ann", cell)])
    return folder / "users.csv"


def test_json_lines(tmp_path):
    path = tmp_path / "user_data.json"
    path.write_text('{"user_id": 5, "history": [4611686018427387905, 2]}\n{"user_id": 0, "history": null}\n')
    assert list(read_users(path).items()) == [(5, [2**62 + 1, 2]), (0, [])]


@pytest.mark.parametrize(
    ("cell", "history"),
    [
        *[(cell, [1, 2, 3]) for cell in ("[1, 2, 3]", "(1,2,3,)", "[1  2\n 3]", "1 2 3", "1;2;3", "1|2|3", "{1,2,3}")],
        *[(cell, ["01", "1"]) for cell in ('["01", "1"]', "['01', '1']", "['01' '1']", "01 1")],
        ('["1", "2"]', ["1", "2"]),
        ('["a, [b]", "it\'s"]', ["a, [b]", "it's"]),
        ("7", [7]),
        ("[]", []),
        ("", []),
    ],
)
def test_a_history_in_a_cell(tmp_path, cell, history):
    assert read_users(with_history(tmp_path, cell)) == {"ann": history}


@pytest.mark.parametrize("cell", ["[1, 2", "[[1], [2]]", "[1 2 ... 9]", "[1,,2]", "['a', 2]", "[2, 'a']", "['a]"])
def test_a_broken_history_names_its_line(tmp_path, cell):
    with pytest.raises(ValueError, match=r"users\.csv, line 2: history"):
        read_users(with_history(tmp_path, cell))


def test_the_catalogue_settles_types_and_exposes_unknown_items(tmp_path):
    assert read_users(with_history(tmp_path, "[1]"), item_ids=["01", "1"]) == {"ann": ["1"]}
    assert read_users(with_history(tmp_path, '["0"]'), item_ids=range(3)) == {"ann": [0]}
    with pytest.raises(ValueError, match="line 2: item 9 is not in the catalogue"):
        read_users(with_history(tmp_path, "[1, 9]"), item_ids=range(3))


@pytest.mark.parametrize(("last", "message"), [("1,[3]", "duplicate user_id 1"), ("Total,", "user_id 'Total' looks")])
def test_bad_user_ids(tmp_path, last, message):
    (tmp_path / "users.csv").write_text(f"user_id,history\n1,[2]\n{last}\n")
    with pytest.raises(ValueError, match=f"line 3: {message}"):
        read_users(tmp_path / "users.csv")
