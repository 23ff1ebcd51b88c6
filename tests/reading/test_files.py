import gzip
import random
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.errors import Unreadable
from lagotto.reading.compressed import MAX_INFLATED
from lagotto.reading.read import read
from lagotto.types import ReadOptions
from tests.reading import samples
from tests.reading.samples import URL, read_page

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\x06\0\0\0\x1f\x15\xc4\x89"
RSS = """<?xml version="1.0" encoding="ISO-8859-1"?><rss version="2.0"><channel><title>Café news</title>
<item><title>Crème &amp; sugar</title><link>https://example.com/1</link>
<pubDate>Tue, 05 Mar 2024 10:00:00 GMT</pubDate>
<description><![CDATA[<p>A <a href="/menu">new menu</a>.</p>]]></description></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><updated>2024-03-05T10:00:00Z</updated>
<entry><title>First</title><link href="/first"/>
<content type="html">&lt;p&gt;Hello&lt;/p&gt;</content></entry></feed>"""


@pytest.mark.parametrize(
    ("content_type", "text"),
    [
        ("application/json", '{\n  "a": "<b>x</b>",\n  "é": [1, 2]\n}\n'),
        ("text/html", '{"error": "<none>"}'),
        ("application/yaml", "a:\n  - 1\n"),
        ("text/markdown", "<p align=center>logo</p>\n\n# Title\n\n    code\n"),
        ("text/csv", "a,b\r\n1,2\r\n"),
        ("text/x-python", "def f():\n\treturn 1 < 2\n"),
        ("text/plain", "  indented\n\n\n    more\n"),
        ("text/plain", "<!doctype html>\n<p>the source of a page</p>"),
        ("text/plain", "A file starts with\n%PDF-1.7\nand goes on."),
        ("application/octet-stream", "KEY=value\n"),
        ("video/mp2t", "export const a: number = 1;\n"),
        ("application/xml", '<?xml version="1.0"?>\n<note><to>Ada</to></note>'),
    ],
)
@pytest.mark.parametrize("format", ["markdown", "text"])
def test_text_files_come_back_unchanged(content_type, text, format):
    document = read_page(text, content_type, format=format)
    assert (document.kind, document.content) == ("file", text)


@pytest.mark.parametrize(
    "content_type", ["Text/HTML", "application/xhtml+xml", "", "application/octet-stream"]
)
def test_html_is_known_under_any_label(content_type):
    page = '<?xml version="1.0"?>\n<!DOCTYPE html><html><body><p>Hi <a href="b">there</a></p></body></html>'
    document = read_page(page, content_type, links=True)
    assert document.content == "Hi [there](https://example.com/docs/b)"
    assert [link.url for link in document.links] == ["https://example.com/docs/b"]


def test_self_closed_xhtml_elements_do_not_swallow_the_page():
    page = '<html><head><title/><script src="a.js"/></head><body><p>Hi</p></body></html>'
    assert read_page(page, "application/xhtml+xml").content == "Hi"


@pytest.mark.parametrize(
    "content_type", ["text/plain", "text/html", "image/png", "", "text/plain; charset=utf-8"]
)
@pytest.mark.parametrize(
    "body", [PNG, random.Random(0).randbytes(3000), b"GIF89a\1\0\1\0\0\0\0;", b"\0" * 50]
)
def test_binary_data_is_a_failure(body, content_type):
    with pytest.raises(Unreadable, match="binary"):
        read_page(body, content_type)


def test_a_stray_nul_is_left_out_of_text():
    assert read_page("one\0 two", "text/plain").content == "one two"


@pytest.mark.parametrize("body", [b"", b" \n", b"<html><body></body></html>"])
def test_an_empty_response_is_a_failure(body):
    with pytest.raises(Unreadable, match=r"empty|no text"):
        read_page(body)


@pytest.mark.parametrize("build", [samples.docx, samples.pptx, samples.xlsx, samples.epub])
def test_office_files_and_books_give_their_text(build):
    body = build("Quarterly résumé")
    assert "Quarterly résumé" in read_page(body, "application/octet-stream").content
    plain = read_page(body, "text/html", format="text").content
    assert "Quarterly résumé" in plain
    assert not set(plain) & set("*|#")


@pytest.mark.parametrize("body", [samples.archive({"a.bin": "x"}), samples.docx("text")[:200]])
def test_an_archive_or_a_broken_document_is_a_failure(body):
    with pytest.raises(Unreadable, match=r"archive|damaged"):
        read_page(body, "application/zip")


def test_rss_is_readable_and_gives_its_links():
    document = read_page(RSS.encode("latin-1"), "application/rss+xml", links=True, link_context=True)
    assert document.content == (
        "# Café news\n\n## [Crème & sugar](https://example.com/1)\n\n2024-03-05\n\n"
        "A [new menu](https://example.com/menu)."
    )
    assert [(link.url, link.context) for link in document.links] == [("https://example.com/1", "A new menu.")]


def test_atom_is_readable_whatever_its_label():
    document = read_page(ATOM, "text/html", format="text")
    assert (document.title, document.content) == ("Log", "Log\n\nFirst\n\nHello")
    assert document.published == datetime(2024, 3, 5, 10, tzinfo=UTC)


def test_markdown_and_plain_text_give_their_links():
    text = "# Docs\n\n- [Guide](/guide.md#top): start here ![x](/x.png)\nSee https://a.org/b_(c). (https://a.org/d)"
    document = read_page(text, "text/plain", "https://example.com/llms.txt", links=True, link_context=True)
    assert document.title == "Docs"
    assert [link.url for link in document.links] == [
        "https://example.com/guide.md",
        "https://a.org/b_(c)",
        "https://a.org/d",
    ]
    assert document.links[0].text == "Guide"
    assert "start here" in document.links[0].context


def test_source_code_has_no_title_and_no_relative_links():
    document = read_page("# a comment\nf[0](x)", "text/plain", "https://example.com/a.py", links=True)
    assert (document.title, document.links) == ("", ())


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
def test_a_cut_body_is_read_and_marked(content_type):
    document = read("<p>First part</p><p>café".encode()[:-1], content_type, URL, ReadOptions(), cut=True)
    assert "First part" in document.content
    assert "FETCH_MAX_BYTES" in document.notices[0].message


def test_a_cut_inside_a_character_does_not_change_the_charset():
    body = "<p>富士山の標高".encode()[:-1]
    assert read(body, "text/html", URL, ReadOptions(), cut=True).content.startswith("富士山の標")


@pytest.mark.parametrize("body", [samples.docx("text"), samples.pdf([samples.column(["text"])])])
def test_a_cut_binary_document_names_the_setting(body):
    with pytest.raises(Unreadable, match="FETCH_MAX_BYTES"):
        read(body[:300], "", URL, ReadOptions(), cut=True)


def entries(body, content_type="application/xml"):
    return [link.url for link in read_page(body, content_type, content=False, links=True).links]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    paths=st.lists(
        st.from_regex(r"[a-z0-9]{1,6}(\?a=1&(copy|lt|b)=[a-z]{1,3})?", fullmatch=True), unique=True
    ),
    index=st.booleans(),
    prefix=st.sampled_from(["", "sm:"]),
    spell=st.sampled_from([escape, str, "<![CDATA[{}]]>".format, lambda url: f"\n  {escape(url)}\n"]),
    opening=st.sampled_from(["", "\ufeff", '\n<?xml version="1.0"?><?xml-stylesheet href="a"?><!-- <b> -->']),
    pack=st.sampled_from([bytes, gzip.compress]),
    content_type=st.sampled_from(["text/xml", "text/html", "text/plain", "application/gzip", ""]),
)
def test_a_sitemap_gives_its_entries_however_it_is_written(
    paths, index, prefix, spell, opening, pack, content_type
):
    wanted = [f"https://example.com/{path}" for path in paths]
    root, entry = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    picture = "<image:image><image:loc>https://example.com/i.png</image:loc></image:image>"
    items = "".join(
        f"<{entry}><{prefix}loc>{spell(url)}</{prefix}loc>{picture}</{entry}>" for url in wanted * 2
    )
    text = f"{opening}<{prefix}{root}><!-- <loc>https://example.com/old</loc> -->{items}</{prefix}{root}>"
    document = read_page(pack(text.encode()), content_type, links=True)
    assert document.kind == ("sitemap-index" if index else "sitemap")
    assert [link.url for link in document.links] == wanted


def test_a_sitemap_cut_inside_an_entry_gives_only_whole_entries():
    assert entries("<urlset><url><loc>https://a.org/1</loc></url><url><loc>https://a.org/tw") == [
        "https://a.org/1"
    ]


BOMB = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    "flaw",
    ["<t>R & D</t>", "<t>a&nbsp;b</t>", "<br>", "</url>", "\x0b", "</url></urlset><urlset><url>", "&a9;"],
)
def test_a_flaw_in_a_sitemap_changes_none_of_its_entries(flaw):
    first, second = "<loc>https://a.org/1</loc>", "<loc>https://a.org/?a=1&amp;b=2</loc>"
    text = f"<urlset><url>{first}{flaw}</url><url>{second}</url></urlset>"
    for opening in ("", f'<!DOCTYPE urlset [<!ENTITY a0 "x">{BOMB}]>'):
        assert entries(opening + text) == ["https://a.org/1", "https://a.org/?a=1&b=2"]


def test_inflating_stops_at_the_limit():
    body = gzip.compress(b"<urlset><url><loc>https://a.org/1</loc></url>" + b" " * (MAX_INFLATED + 1000), 1)
    document = read_page(body, "application/gzip")
    assert document.content == "https://a.org/1"
    assert "too large" in document.notices[0].message


def test_an_incomplete_gzip_of_a_pdf_is_not_blamed_on_the_size_limit():
    packed = gzip.compress(samples.pdf([samples.column(["text"])]))
    with pytest.raises(Unreadable, match="the compressed file is incomplete"):
        read_page(packed[:-20], "application/gzip")


def test_damaged_gzip_is_a_failure():
    with pytest.raises(Unreadable, match="damaged"):
        read_page(b"\x1f\x8b" + b"rubbish" * 9, "application/gzip")
