import pytest

from lagotto.markdown import find_links, without_links


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("See [the guide](https://e.test/a_(b)) now.", "See the guide now."),
        ('[`f()`](https://e.test/#f "Title") and `a[0]`', "`f()` and `a[0]`"),
        ("[![A cat](https://e.test/c.png)](https://e.test/)", "A cat"),
        ('[a]( https://e.test/  "Title" ) b', "a b"),
        ("Cited.[[1]](https://e.test/#note)", "Cited.[1]"),
        ("| [a](https://e.test/a) | b |", "| a | b |"),
        ("```\n[a](https://e.test/)\n```\n\n[b](https://e.test/)", "```\n[a](https://e.test/)\n```\n\nb"),
    ],
)
def test_links_become_their_words(markdown, expected):
    assert without_links(markdown) == expected


@pytest.mark.parametrize(
    "text", ["handlers[0](event)", "`[a](https://e.test/)`", "````\n```\n[a](http://e.test)"]
)
def test_code_stays(text):
    assert without_links(text) == text


def test_links_are_found_in_place_and_not_in_code():
    text = "[a](a.md 'A') `b[0](x)` ![c](<c.png>)\n```\nd[0](x)\n```\n[![e](e.png)](/e_(1))"
    found = [(text[link.start : link.end], link.destination, link.is_image) for link in find_links(text)]
    assert found == [
        ("[a](a.md 'A')", "a.md", False),
        ("![c](<c.png>)", "c.png", True),
        ("[![e](e.png)](/e_(1))", "/e_(1)", False),
    ]
