import os

import pytest

from quorad.errors import InputError
from quorad.files import drafted, write_atomically


@pytest.fixture
def synced(monkeypatch):
    """The inodes that were put on the disk, in order."""
    inodes, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (inodes.append(os.fstat(fd).st_ino), fsync(fd)))
    return inodes


def test_a_file_keeps_its_mode_and_its_link_and_reaches_the_disk(tmp_path, synced):
    file, link = tmp_path / "models/a", tmp_path / "current"
    file.parent.mkdir()
    file.touch(0o600)
    link.symlink_to("models/a")
    write_atomically(link, [b"new"])
    assert link.is_symlink()
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new", 0o600)
    assert synced == [file.stat().st_ino, file.parent.stat().st_ino]
    assert list(file.parent.iterdir()) == [file]


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="/a'"), drafted(tmp_path / "a") as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with pytest.raises(InputError, match="not a plain file"):
        write_atomically(tmp_path / "link", [b"new"])
    assert (tmp_path / "pipe").is_fifo()
