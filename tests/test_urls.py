import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto import urls
from lagotto.errors import BadUrl

pieces = st.sampled_from(
    [
        *(
            "http://",
            "https://",
            "//",
            "www.",
            "e.com",
            "例え.jp",
            "[::1]",
            "u:p@",
            ":443",
            ":8080",
            ":99999",
        ),
        *("/", "/a", "/..", "%61", "%2f", "%", "?", "&", "a=1", "utm_source=x", "#", "#/r", " ", "\n", "\\"),
        *("[", "\x00", "\ud800", "index.html"),
    ]
)
url_like = st.lists(pieces, max_size=9).map("".join) | st.text(max_size=30)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" example.com/a\n", "https://example.com/a"),
        ("example.com:8080/a", "https://example.com:8080/a"),
        ("HTTP://Example.COM:80/a b", "http://example.com/a%20b"),
        ("//example.com", "https://example.com/"),
        ("http://0x7f000001/", "http://127.0.0.1/"),
    ],
)
def test_a_url_is_repaired_as_a_browser_would(written, meant):
    assert urls.repair(written) == meant


@pytest.mark.parametrize(
    "text", ["http://[bad/", "http://h:abc/", "http://h:65616/", "file:///etc/hosts", "h/" + "a" * 9000]
)
def test_what_is_no_web_address_is_refused(text):
    with pytest.raises(BadUrl):
        urls.repair(text)


def test_spellings_of_one_page_share_an_identity():
    same = ["http://e.com/a", "https://www.e.com/a/", "e.com:443/%61?utm_source=x#f", "e.com/a/index.html"]
    others = ["e.com/a?page=2", "e.com/A", "e.com:8080/a", "e.com/a#/route"]
    assert len({urls.identity(urls.repair(url)) for url in same}) == 1
    assert len({urls.identity(urls.repair(url)) for url in [same[0], *others]}) == 5


@pytest.mark.parametrize(
    ("domain", "url", "covered"),
    [
        ("example.com", "https://docs.example.com/x", True),
        ("example.com", "https://notexample.com/", False),
        ("example.com", "https://example.com.evil.org/", False),
        ("example.com", "https://example.com@evil.org/", False),
        ("docs.example.com", "https://example.com/", False),
        ("com", "https://example.com/", True),
        (" https://www.Example.com", "http://example.com./", True),
        ("*.example.com", "https://a.example.com/", True),
        ("example.com/blog", "https://example.com/blog/1", True),
        ("example.com/blog", "https://example.com/blogger", False),
    ],
)
def test_a_domain_covers_itself_and_what_is_under_it(domain, url, covered):
    assert urls.covered(url, [urls.Domain.parse(domain)]) is covered


@settings(derandomize=True, max_examples=600, deadline=None)
@given(url_like)
def test_repair_gives_a_settled_url_or_says_why_not(text):
    try:
        url = urls.repair(text)
    except BadUrl:
        return
    parts = urls.split(url)
    assert urls.repair(url) == url
    assert url.isascii()
    assert 0 <= parts.port < 65536
    assert not urls.split(urls.without_credentials(url)).credentials
    assert urls.identity(urls.without_fragment(url)) == urls.identity(url)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(url_like)
def test_a_link_resolves_to_a_web_address_or_to_nothing(reference):
    url = urls.resolve("https://example.com/docs/", reference)
    assert url is None or urls.repair(url) == url
