import re
from html import escape, unescape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from turbohtml import parse

from lagotto.reading.html.writer import convert
from tests.reading.samples import URL, markdown_of, site
from tests.support.needs import need

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])
seeded = settings(derandomize=True, max_examples=150, deadline=None)

TEX = (
    '<math><semantics><mi>x</mi><annotation encoding="application/x-tex">x^2</annotation></semantics></math>'
)
CASES = {
    "api reference": (
        "<dl><dt>f()</dt><dd><p>Use:</p><div><pre>if x_y:\n    y(*a)</pre></div></dd></dl>",
        "**f()**\n\nUse:\n\n```\nif x_y:\n    y(*a)\n```",
    ),
    "blank line in code": (
        '<pre><code class="language-python">a\n\n  b</code></pre>',
        "```python\na\n\n  b\n```",
    ),
    "commands": ("<pre>pip install a\npip install b</pre>", "```\npip install a\npip install b\n```"),
    "code in a list": (
        "<ol><li>Step<pre><code>a:\n  b: 1</code></pre></li></ol>",
        "1. Step\n\n   ```\n   a:\n     b: 1\n   ```",
    ),
    "a div a line": (
        "<pre><code><div>l1</div><div></div><div>  l2</div></code></pre>",
        "```\nl1\n\n  l2\n```",
    ),
    "a span a line": (
        '<pre><span class="line">a</span><span class="line"> b</span></pre>',
        "```\na\n b\n```",
    ),
    "no pre": (
        '<div class="code-block">\n <div class="line">if a:</div>\n <div class="line">  b</div>\n</div>',
        "```\nif a:\n  b\n```",
    ),
    "styled code": ('<code style="white-space: pre">a\n  b</code>', "```\na\n  b\n```"),
    "breaks in code": ("<pre>l1<br>  l2</pre>", "```\nl1\n  l2\n```"),
    "backticks in code": ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
    "language on a wrapper": ('<div class="highlight-c"><div><pre>x;</pre></div></div>', "```c\nx;\n```"),
    "line numbers": (
        '<pre><span class="linenos">1</span>a\n<span class="linenos">2</span>b<button>Copy</button></pre>',
        "```\na\nb\n```",
    ),
    "gutter": (
        "<table><tr><td><pre>1\n2</pre></td><td><pre>a\n b</pre></td></tr></table>",
        "```\na\n b\n```",
    ),
    "link": ('<p>See <a href="/guide#a">the guide</a>.</p>', "See [the guide](https://example.com/guide#a)."),
    "awkward link": ('<p>A <a href="/a (b)">x]</a></p>', r"A [x\]](https://example.com/a%20%28b%29)"),
    "no web link": (
        '<p><a href="javascript:x">a</a> <a href="http://[bad]/">b</a> <a href="#c">c</a> stay as text.</p>',
        "a b c stay as text.",
    ),
    "list of links": (
        '<ul><li><a href="/p">Python</a></li><li><a>Java</a></li></ul>',
        "- [Python](https://example.com/p)\n- Java",
    ),
    "nested list": (
        '<ol start="9"><li><p>x</p></li><li><span>y</span><ul><li>z</li></ul></li></ol>',
        "9. x\n10. y\n    - z",
    ),
    "permalink": ('<h2>Usage<a class="headerlink" href="#u">¶</a></h2>', "## Usage"),
    "signature": ("<p>f(*, ensure_ascii=True)</p>", "f(*, ensure_ascii=True)"),
    "sphinx signature": (
        '<dl><dt class="sig">f(<em>*</em>, <em>a_b=1</em>)<a href="#f">¶</a></dt><dd>Does it.</dd></dl>',
        "`f(*, a_b=1)`\n\nDoes it.",
    ),
    "table": (
        '<table><tr><th colspan="2">h</th></tr><tr><td>a|b</td><td>x<br>y</td></tr></table>',
        "| h |  |\n| --- | --- |\n| a\\|b | x<br>y |",
    ),
    "row span": (
        '<table><tr><td rowspan="2">r<td>a<tr><td><ul><li>b</li><li>c</li></ul></table>',
        "| r | a |\n| --- | --- |\n| r | b<br>c |",
    ),
    "huge span": (
        '<table><tr><td colspan="9007199254740991" rowspan="9007199254740991">a</td><td>b</td></tr></table>',
        "| a | b |\n| --- | --- |",
    ),
    "power": ("<p>10<sup>3</sup> H<sub>2</sub>O 1<sup>st</sup> e<sup>x+1</sup></p>", "10^3 H₂O 1st e^(x+1)"),
    "tex": (f"<p>So {TEX} grows.</p>", "So $x^2$ grows."),
    "katex": (f'<p>So <span class="katex">{TEX}<span class="katex-html">x2</span></span>.</p>', "So $x^2$."),
    "mathjax": ('<p>So <script type="math/tex">a_1</script>.</p>', "So $a_1$."),
    "mathml": (
        "<p>So <math><mfrac><mn>1</mn><msup><mi>x</mi><mn>10</mn></msup></mfrac></math>.</p>",
        r"So $\frac{1}{x^{10}}$.",
    ),
    "ruby": ("<p><ruby>富士<rp>(</rp><rt>ふじ</rt><rp>)</rp></ruby>山</p>", "富士山"),
    "emphasis": (
        "<p>a<b> b </b><em>c</em><em>d</em> <del>e</del> <code>f`</code></p>",
        "a **b** *cd* ~~e~~ `` f` ``",
    ),
    "details": ("<details><summary>Why?</summary><p>Because.</p></details>", "Why?\n\nBecause."),
    "quote": ("<blockquote><p>a</p><p>b<br>c</p></blockquote>", "> a\n>\n> b  \n> c"),
    "markup as text": ("<p># &lt;b&gt; [a](b)</p>", r"\# \<b> [a]\(b)"),
}


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_markup_becomes_faithful_markdown(html, markdown):
    assert markdown_of(html) == markdown


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_the_same_markup_survives_within_an_article(html, markdown):
    assert f"\n\n{markdown}\n\n" in markdown_of(site(html))


def test_a_card_that_is_one_link_keeps_its_blocks_and_its_address():
    assert (
        markdown_of('<a href="/a"><h3>Name</h3><p>About</p></a>')
        == "### [Name](https://example.com/a)\n\nAbout"
    )


def test_plain_text_has_no_markup():
    html = (
        '<h1>Title</h1><p><b>See</b> <a href="/g">the guide</a><img src="/a.png" alt="x">'
        " 10<sup>3</sup> &lt;b></p>"
        "<ul><li>one<li><code>two</code></ul><pre>a\n b</pre><table><tr><td>1<td>2</table>"
    )
    assert markdown_of(html, format="text") == "Title\n\nSee the guide 10^3 <b>\n\none\ntwo\n\na\n b\n\n1\t2"


@pytest.mark.parametrize(
    "tag", ["div", "span", "b", "blockquote", "ul><li", "table><tr><td", "pre", "sup", "dt><dl"]
)
@pytest.mark.parametrize("depth", [300, 20_000])
def test_deep_nesting_loses_no_text(tag, depth):
    markdown = markdown_of(f"<p>before</p>{f'<{tag}>' * depth}deep<p>after</p>")
    assert re.findall("[a-z]{4,}", markdown) == ["before", "deep", "after"]


def fences(markdown):
    return [token.content.rstrip() for token in COMMONMARK.parse(markdown) if token.type == "fence"]


WRAPPERS = [
    "<ul><li>{}</li></ul>",
    "<ol><li>a{}</li></ol>",
    "<blockquote>{}</blockquote>",
    "<dl><dd>{}</dd></dl>",
]


@seeded
@given(
    st.lists(st.text("ab `~*_<>&#-|\\", max_size=8), max_size=5),
    st.lists(st.sampled_from(WRAPPERS), max_size=4),
)
def test_code_reads_back_exactly_wherever_it_stands(lines, wrappers):
    code = "\n".join(["  x", *(line.rstrip() for line in lines), "y"])
    html = f"<pre>{escape(code)}</pre>"
    for wrapper in wrappers:
        html = wrapper.format(html)
    assert fences(convert(html, URL, "markdown")) == [code]


@seeded
@given(st.lists(st.text("ab1 .#>-+=`<[]()!\\/:|", min_size=1, max_size=8), min_size=1, max_size=3))
def test_text_never_turns_into_markup(parts):
    html = "<p>" + "".join(f"<span>{escape(part)}</span>" for part in parts)
    rendered = parse(COMMONMARK.render(convert(html, URL, "markdown"))).select_one("body")
    assert {element.tag for element in rendered.iter_elements()} <= {"p"}
    assert rendered.text.split() == "".join(parts).split()


@seeded
@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=4),
        min_size=1,
        max_size=5,
    )
)
def test_tables_are_rectangular_and_hold_every_cell(rows):
    html = "".join(
        "<tr>"
        + "".join(f"<td colspan={across} rowspan={down}>r{y}c{x}" for x, (across, down) in enumerate(row))
        for y, row in enumerate(rows)
    )
    markdown = convert(f"<table>{html}</table>", URL, "markdown")
    assert len({line.count("|") for line in markdown.splitlines()}) == 1
    for line, (y, row) in zip(re.findall(r".*r\d.*", markdown), enumerate(rows), strict=True):
        assert re.findall(rf"r{y}c(\d)", line) == [str(x) for x in range(len(row))]


TAGS = "p div li ul dl dt dd h2 table tr td th caption b pre br code"
SOUP = [f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")]


@seeded
@given(
    st.lists(st.sampled_from([*SOUP, '<a href="/x">', "</a>", *["word"] * 12]), max_size=30),
    st.sampled_from(["markdown", "text"]),
)
def test_tag_soup_keeps_each_word_once(pieces, format):
    html = "".join(f" w{n}w " if piece == "word" else piece for n, piece in enumerate(pieces))
    assert sorted(re.findall(r"w\d+w", convert(html, URL, format))) == sorted(re.findall(r"w\d+w", html))


@pytest.mark.slow
def test_the_code_blocks_of_a_sphinx_site_arrive_intact():
    need(PYTHON_DOCS.is_dir(), "needs Debian's python3.11-doc")
    intact = []
    for path in sorted(PYTHON_DOCS.rglob("*.html"))[::3]:
        html = path.read_text(encoding="utf-8")
        if blocks := re.findall(r"<pre>(.*?)</pre>", html, re.DOTALL):
            found = fences(markdown_of(html))
            intact += [
                unescape(re.sub(r"<[^>]+>", "", block)).strip("\n").rstrip() in found for block in blocks
            ]
    assert len(intact) > 1000
    assert sum(intact) / len(intact) >= 0.99
