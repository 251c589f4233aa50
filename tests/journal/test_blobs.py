import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.journal import blobs
from arena.journal.log import Altered


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(blobs, "_PART", 16)


def test_a_file_of_any_length_comes_back(journal, tmp_path):
    @settings(max_examples=25)
    @given(st.binary(max_size=50) | st.just(b"1" * 32))
    def check(data):
        (tmp_path / "in").write_bytes(data)
        blobs.get(journal.database, blobs.put(journal.database, tmp_path / "in"), tmp_path / "a/b")
        assert (tmp_path / "a/b").read_bytes() == data

    check()


@pytest.mark.parametrize(
    "harm", ["DELETE FROM blobs WHERE part = 1", "UPDATE blobs SET part = -part"]
)
def test_a_damaged_blob_writes_no_file(journal, tmp_path, harm):
    (tmp_path / "in").write_bytes(bytes(range(40)))
    name = blobs.put(journal.database, tmp_path / "in")
    assert blobs.put(journal.database, tmp_path / "in") == name
    assert journal.database.query("SELECT COUNT(*) FROM blobs") == [(3,)]
    journal.database.query(harm)
    with pytest.raises(Altered):
        blobs.get(journal.database, name, tmp_path / "out/file")
    assert list((tmp_path / "out").iterdir()) == []
