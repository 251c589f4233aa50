import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.journal import receipt
from tests.journal.sample import record, verdict


@pytest.fixture
def issued(journal):
    record(journal, run="run")
    return receipt.issue(journal.log("run").events[-1], journal.keys)


def test_a_receipt_holds_the_verdict_however_it_is_saved(journal, issued):
    resaved = json.dumps(json.loads(issued), indent=4, sort_keys=True).replace("\n", "\r\n")
    for data in (issued, resaved.encode("utf-16"), resaved.encode("utf-8-sig")):
        read = receipt.read(data, "receipt.json")
        assert (read.intact, read.signer) == (True, journal.keys.public)
        assert read.verdict == verdict("run")


def test_no_changed_byte_gives_another_intact_verdict(issued):
    @given(st.integers(0, len(issued) - 1), st.integers(32, 126))
    def check(place, byte):
        try:
            read = receipt.read(issued[:place] + bytes([byte]) + issued[place + 1 :], "it")
        except UsageError:
            return
        assert not read.intact or read.verdict == verdict("run")

    check()
    assert not receipt.read(issued.replace(b"b" * 40, b"c" * 40), "it").intact


@pytest.mark.parametrize("data", [b"", b"[]", b'{"format": 1}', b'{"format": 2}', b"\xff\x00"])
def test_what_is_no_receipt_is_refused(data):
    with pytest.raises(UsageError):
        receipt.read(data, "it")
