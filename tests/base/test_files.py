import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from pyrec.base.files import check_outputs, replacing


def write(path, text):
    with replacing(path) as temporary:
        temporary.write_text(text)


def test_an_output_may_not_be_an_input_under_any_name_or_another_output(tmp_path):
    (source := tmp_path / "input").touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for names in ["input"], ["soft"], ["hard"], ["new", f"../{tmp_path.name}/new"]:
        with pytest.raises(ValueError, match="would overwrite"):
            check_outputs([tmp_path / name for name in names], [source])
    check_outputs([None, tmp_path / "new", tmp_path / "a/b/new"], [None, source], new_folders=True)
    with pytest.raises(FileNotFoundError, match="no folder"):
        check_outputs([tmp_path / "a/b/new"], [source])
    assert len(list(tmp_path.iterdir())) == 3


def test_the_old_file_stays_until_the_block_ends(tmp_path):
    path = tmp_path / "model.npy"
    path.write_text("old")
    with replacing(str(path)) as temporary:
        temporary.write_text("new")
        assert (temporary.parent, temporary.suffix, path.read_text()) == (tmp_path, ".npy", "old")
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_leaves_only_the_old_file(tmp_path, failure):
    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(type(failure)) as raised, replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
    if isinstance(failure, OSError):
        assert str(path) in str(raised.value)


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(tmp_path):
    path, plain = tmp_path / "model", tmp_path / "plain"
    write(path, "first")
    plain.write_text("")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    write(path, "second")
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_writes_through_a_link(tmp_path):
    link = tmp_path / "latest"
    link.symlink_to("real")
    write(link, "new")
    assert link.is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_concurrent_writers_never_mix(tmp_path):
    path = tmp_path / ("m" * 250)
    contents = [letter * 100_000 for letter in "abcdefgh"]

    def write_then_read(text):
        write(path, text)
        return path.read_text()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_then_read, contents)) <= set(contents)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/model", "no folder"), ("", "is a folder"), ("pipe", "not a regular file")]
)
def test_refuses_what_is_not_a_place_for_a_file(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match=cause):
        write(tmp_path / name, "new")
