"""Copies, model files and what can go wrong with them."""

import copy
import errno
import pickle
import signal
import struct
import zlib

import numpy as np
import pytest

from pyrec import Recommender
from tests.recommender.support import add_readers, clustered, output_of, play, python, state


def through_a_file(rec, folder):
    rec.save(folder / "modèle 1")
    return Recommender.load(str(folder / "modèle 1"))


TWINS = {
    "copy": lambda rec, _: rec.copy(),
    "copy.copy": lambda rec, _: copy.copy(rec),
    "deepcopy": lambda rec, _: copy.deepcopy(rec),
    "pickle": lambda rec, _: pickle.loads(pickle.dumps(rec)),
    "file": through_a_file,
}


@pytest.fixture
def path(tmp_path):
    rec = Recommender(clustered(300))
    play(rec, "ab", 10)
    rec.save(tmp_path / "model.pyrec")
    return tmp_path / "model.pyrec"


@pytest.mark.parametrize("refitted", [False, True])
@pytest.mark.parametrize("repeat", ["never", "learn"])
@pytest.mark.parametrize("make_twin", TWINS.values(), ids=TWINS)
def test_a_twin_gives_the_same_slates_with_exploration(make_twin, repeat, refitted, tmp_path):
    vectors = clustered(900, 130)
    rec = Recommender(vectors[:800], slate_size=4, repeat=repeat, seed=5, tags=[str(i % 3) for i in range(800)])
    rec.exploration, rec.effort, rec.metadata["née"] = 0.7, 0.8, "note"
    users = [*add_readers(rec, 4), 7]
    play(rec, ["gone", *users], 15)
    if refitted:
        rec.refit()
    rec.remove_user("gone")
    rec.remove_items(range(100, 150))  # the users have yet to hear of this
    twin = make_twin(rec, tmp_path)
    assert (type(twin), twin.metadata, twin.repeat, twin.exploration) == (Recommender, {"née": "note"}, repeat, 0.7)

    def go_on(model):
        model.add_items(range(800, 900), vectors[800:])
        model.start_session(7)
        return play(model, [*users, "new"], 50, seed=1) + play(model, users, 3, tags="1")

    before = state(twin)
    expected = go_on(rec)
    rec.metadata.clear()
    assert state(twin) == before
    assert go_on(twin) == expected


def test_every_pickle_protocol():
    code = """
        import pickle, pyrec
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            print(pickle.loads(pickle.dumps(pyrec.Recommender([[1]], ["a"]), protocol)).recommend(0))
    """
    assert set(output_of(code).split()) == {"['a']"}


def test_awkward_ids_stay_distinct_through_a_file(tmp_path):
    ids = [2**40, 2**53 + 1, 2**63 - 1, -(2**63), 1, "1", "01", "1 ", "-1", "", "a", "a\0", "é", "e\u0301", "🙂" * 256]
    rec = Recommender(np.eye(len(ids)), ids)
    for item in ids:
        rec.add_user(item, [item])
    twin = through_a_file(rec, tmp_path)
    assert twin.item_ids == twin.user_ids == ids
    np.testing.assert_array_equal(np.isneginf([twin.score(user) for user in ids]), np.eye(len(ids)))
    assert set(twin.recommend_many(["stranger"], len(ids))[0]) == set(ids)


def test_an_empty_model_survives_a_file(tmp_path):
    twin = through_a_file(Recommender(np.empty((0, 3))), tmp_path)
    twin.add_items(["a"], [[1, 2, 3]])
    assert twin.recommend("u") == ["a"]


def test_the_frame_of_the_file_is_as_documented(path):
    content = path.read_bytes()
    assert content[:12] == b"\x89PYREC\r\n" + struct.pack("<I", 3)
    assert content[12:22] == struct.pack("<Q", 2) + b"{}"
    assert content[-4:] == struct.pack("<I", zlib.crc32(content[:-4]))


@pytest.mark.parametrize("share", [0, 0.00001, 0.0001, 0.5, 0.99999])
def test_a_cut_file_is_called_damaged(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ValueError, match=r"model\.pyrec: .*damaged"):
        Recommender.load(path)


def test_a_file_with_64_bytes_flipped_is_called_damaged(path):
    content = np.fromfile(path, np.uint8)
    runs = [np.arange(start, start + 64) for start in (0, 8, 12, len(content) // 2, len(content) - 64)]
    for places in [*runs, np.random.default_rng(0).choice(len(content), 64, replace=False)]:
        flipped = content.copy()
        flipped[places] ^= 255
        flipped.tofile(path)
        with pytest.raises(ValueError, match="damaged"):
            Recommender.load(path)


@pytest.mark.parametrize(
    ("offset", "patch", "words"),
    [
        (8, struct.pack("<I", 77), "version 77, newer"),
        (12, struct.pack("<Q", 2**50), "damaged"),
        (20, b"{{", "damaged"),
    ],
)
def test_a_wrong_file_with_a_right_checksum_is_refused(path, offset, patch, words):
    body = bytearray(path.read_bytes()[:-4])
    body[offset : offset + len(patch)] = patch
    path.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    with pytest.raises(ValueError, match=words):
        Recommender.load(path)


def test_wrong_paths_are_named(tmp_path):
    np.save(tmp_path / "vectors.npy", np.eye(3))
    with pytest.raises(ValueError, match=r"vectors\.npy: not a pyrec model"):
        Recommender.load(tmp_path / "vectors.npy")
    with pytest.raises(FileNotFoundError, match="absent"):
        Recommender.load(tmp_path / "absent")
    with pytest.raises(IsADirectoryError):
        Recommender.load(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        Recommender([[1]]).save(tmp_path / "absent" / "model")


# Past the limit on a file's size, a write fails as on a full disk or, with the signal's default action, kills.
SAVE_WITH_LIMIT = """
    import resource, signal, sys, pyrec
    path, limit, action = sys.argv[1:]
    rec = pyrec.Recommender.load(path)
    rec.add_user("new", [1])
    signal.signal(signal.SIGXFSZ, getattr(signal, action))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
    try:
        rec.save(path)
    except OSError as error:
        print(error.errno, error.filename, len(rec.recommend("new")))
"""


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_full_disk_leaves_the_old_file_and_no_litter(path, share):
    before = path.read_bytes()
    assert output_of(SAVE_WITH_LIMIT, path, int(share * len(before)), "SIG_IGN") == f"{errno.EFBIG} {path} 5\n"
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(path):
    before = path.read_bytes()
    assert python(SAVE_WITH_LIMIT, path, len(before) // 2, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before
    Recommender([[1]]).save(path)
    assert Recommender.load(path).n_items == 1


def test_a_new_model_does_not_replace_one_that_has_been_served(tmp_path):
    served = Recommender([[1]])
    served.metadata["pyrec.serve"] = "{}"
    served.save(path := tmp_path / "news.pyrec")
    with pytest.raises(ValueError, match="has been served"):
        Recommender([[1]]).save(path)
    Recommender.load(path).save(path)
