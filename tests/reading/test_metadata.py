import pytest

from lagotto.types import Image
from tests.reading.samples import read_page, site


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title>Oak roots | Field Notes</title><h1>Oak roots<a href='#a'>¶</a></h1><p>x", "Oak roots"),
        ("<title>Why oak roots matter | Example</title><h1>Example</h1><p>x", "Why oak roots matter"),
        ("<title>\n Salt &amp; pepper </title><p>x", "Salt & pepper"),
        ("<title>Chapter one - 2</title><p>x", "Chapter one - 2"),
        ('<meta property="og:title" content="Declared"><p>x', "Declared"),
        ("<svg><title>Icon</title></svg><h1>Only a heading</h1><p>x", "Only a heading"),
    ],
)
def test_the_title_names_the_page_and_not_the_site(html, title):
    assert read_page(html).title == title


@pytest.mark.parametrize(
    ("head", "line", "published"),
    [
        (
            '<meta property="article:published_time" content="2024-03-05T23:30:00-05:00">',
            "",
            "2024-03-05T23:30:00-05:00",
        ),
        (
            '<script type="application/ld+json">{"datePublished": "2024-03-05"}</script>',
            "",
            "2024-03-05T00:00:00+00:00",
        ),
        ('<meta name="dc.date" content="2024-03-05">', "", "2024-03-05T00:00:00+00:00"),
        ('<link rel="canonical" href="/2024/03/05/dogs">', "", "2024-03-05T00:00:00+00:00"),
        ("", "By Ada, March 5th, 2024", "2024-03-05T00:00:00+00:00"),
        ("", "2024年3月5日", "2024-03-05T00:00:00+00:00"),
        ("", '<time datetime="2024-03-05">yesterday</time>', "2024-03-05T00:00:00+00:00"),
        ('<meta property="article:published_time" content="0001-01-01T00:00:00Z">', "", None),
        ('<meta property="article:published_time" content="2999-01-01">', "", None),
        ("", "10/31/2024", "2024-10-31T00:00:00+00:00"),
        ("", "02/12/2024", None),
        ("", "The first dog was born on March 5, 1998.", None),
        ("", "", None),
    ],
)
def test_the_publication_date_is_found_and_never_made_up(head, line, published):
    moment = read_page(site(f"<p>{line}</p>", head=head)).published
    assert (moment and moment.isoformat()) == published


def test_language_favicon_and_canonical_address():
    document = read_page(
        '<html lang="pt_BR"><link rel="shortcut icon" href="i.png"><link rel=canonical href="/c"><p>x'
    )
    assert document.language == "pt-br"
    assert document.favicon == "https://example.com/docs/i.png"
    assert document.canonical == "https://example.com/c"
    assert read_page("<p>x").favicon == "https://example.com/favicon.ico"


def test_the_images_of_the_content_are_listed_with_their_descriptions():
    pictures = """<img src="data:image/gif;base64,R0lG" data-src="/lazy.png" alt="A dog">
    <img srcset="/small.png 1x, /w_2,h_2/large.png 2x"><img src="/pixel.gif" width="1" height="1">
    <figure><img src="/oak.png"><figcaption>An oak</figcaption></figure>
    <picture><source srcset="/source.webp"><img alt="Soil"></picture>"""
    html = site(pictures, head='<meta property="og:image" content="/cover.png">')
    document = read_page(html.replace("<body>", '<body><header><img src="/logo.png"></header>'))
    assert document.images == (
        Image("https://example.com/lazy.png", "A dog"),
        Image("https://example.com/w_2,h_2/large.png"),
        Image("https://example.com/oak.png", "An oak"),
        Image("https://example.com/source.webp", "Soil"),
        Image("https://example.com/cover.png"),
    )
    assert "![A dog](https://example.com/lazy.png)" in document.content


LINKS = """<base href="/base/"><nav><a href="a">Menu</a><a href="both">Both</a></nav>
<p>Read <a href=" b#part ">this page</a> first. <a href="../c"><img alt="Picture" src="c.png"></a>
<a href="both">Again</a> <a href="#/guide">Route</a> <a href="mailto:a@b.c">Mail</a>
<a href="http://[your-server]/">Bad</a> <a href="b">Twice</a></p>
<div class="sidebar"><a href="//other.org">Out</a></div>"""


@pytest.mark.parametrize("content", [True, False])
def test_each_link_comes_once_absolute_and_in_order(content):
    links = read_page(LINKS, links=True, content=content).links
    assert [(link.url, link.text, link.in_content) for link in links] == [
        ("https://example.com/base/a", "Menu", False),
        ("https://example.com/base/both", "Again", True),
        ("https://example.com/base/b", "this page", True),
        ("https://example.com/c", "Picture", True),
        ("https://example.com/base/#/guide", "Route", True),
        ("https://other.org/", "Out", False),
    ]


def test_nothing_is_read_that_was_not_asked_for():
    assert read_page(LINKS).links == ()
    mapped = read_page(LINKS, links=True, content=False)
    assert (mapped.content, mapped.links[2].context) == ("", "")
    assert (
        read_page(LINKS, links=True, link_context=True).links[2].context.startswith("Read this page first.")
    )
