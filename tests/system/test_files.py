import threading

import pytest

from arena.system.files import replacing, staging, write_once
from arena.system.locks import is_locked, locked, try_lock


def test_a_shared_lock_keeps_writers_out_and_is_not_reported_as_held(tmp_path):
    path = tmp_path / "lock"
    assert not is_locked(path) and not path.exists()
    with locked(path, shared=True), try_lock(path) as is_free:
        assert not is_free and not is_locked(path)
    with try_lock(path) as is_free:
        assert is_free and is_locked(path)


def test_a_waiter_is_announced_and_enters_only_after_the_holder(tmp_path):
    path, waiting, order = tmp_path / "lock", threading.Event(), []

    def wait():
        with locked(path, on_wait=waiting.set):
            order.append("waiter")

    with locked(path):
        (thread := threading.Thread(target=wait)).start()
        assert waiting.wait(10)
        order.append("holder")
    thread.join()
    assert order == ["holder", "waiter"]


def test_the_first_writer_wins_and_no_draft_is_left(tmp_path):
    for data in (b"first", b"second"):
        write_once(tmp_path / "key", data, 0o600)
    (file,) = tmp_path.iterdir()
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"first", 0o600)


def test_a_failed_replacement_keeps_the_old_file(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "old"


def test_staging_clears_what_a_crash_left(tmp_path):
    (tmp_path / ".staging" / "half").mkdir(parents=True)
    with staging(tmp_path) as folder:
        assert not list(folder.iterdir())
    assert not folder.exists()
