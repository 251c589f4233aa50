import itertools

import pytest

from arena.checks.builtin.fetch import MAX_BYTES, FetchError, fetch_text, may_reach
from arena.core.errors import UsageError
from arena.settings import Settings

ALLOWED = Settings(allow_fetch=True)


def test_nothing_is_asked_for_unless_the_settings_allow_it(site):
    with pytest.raises(UsageError, match="allow_fetch = true"):
        fetch_text(site.url, Settings(allow_network=True))
    assert site.asked == []


def test_a_page_gives_what_a_reader_sees(site):
    page = "<meta charset=gbk><style>p{}</style><h1>面包</h1><p>Rye &amp;\n <b>wh</b>eat\x1b[2J"
    site.pages["/%E6%97%A7"] = (302, {"Location": "/new"}, b"")
    site.pages["/new"] = (200, {}, f"{page}<script>hidden()</script>".encode("gbk"))
    assert fetch_text(f"{site.url}/旧#part", ALLOWED) == "面包\nRye & wheat"


def test_an_endless_page_is_cut_in_size_and_in_time(site):
    site.pages["/big"] = (200, {"Content-Type": "text/plain"}, itertools.repeat(b"x" * 65536))
    site.pages["/slow"] = (200, {}, itertools.repeat(b"x"))
    assert len(fetch_text(f"{site.url}/big", ALLOWED)) == MAX_BYTES
    with pytest.raises(FetchError, match="timed out"):
        fetch_text(f"{site.url}/slow", ALLOWED, seconds=0.3)


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ((404, {}, b"gone"), "status 404"),
        ((200, {"Content-Type": "image/png"}, b"PNG"), "image/png, not text"),
        ((302, {"Location": "/a"}, b""), "too many redirects"),
        ((302, {"Location": "file:///no/such/file"}, b""), "only http and https"),
    ],
)
def test_a_page_without_text_says_why(site, answer, why):
    site.pages["/a"] = answer
    with pytest.raises(FetchError, match=why):
        fetch_text(f"{site.url}/a", ALLOWED)


@pytest.mark.parametrize("url", ["", "notes.md", "http://[", "http://127.0.0.1:port/"])
def test_what_is_no_address_is_bad_input(url):
    with pytest.raises(FetchError, match="could not be fetched"):
        fetch_text(url, ALLOWED)


def test_which_addresses_count_as_reachable():
    """A pure function: nothing is sent to any of these."""
    for address in ("10.1.2.3", "::ffff:10.1.2.3", "127.0.0.1", "0.0.0.0", "fe80::7"):
        assert not may_reach(address, loopback=False, private=False)
    assert may_reach("10.1.2.3", loopback=False, private=True)
    assert may_reach("::1", loopback=True, private=False)
    assert not may_reach("fe80::7", loopback=True, private=True)
