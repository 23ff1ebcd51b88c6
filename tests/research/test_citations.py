import html
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lagotto.operations.research.citations import Citations, literal, without_footnotes
from lagotto.operations.research.types import ReportSource

SOURCES = [
    ReportSource("https://www.dogs.test/a", "Dogs", year="2024"),
    ReportSource("https://www.dogs.test/b_(c)", "More *dogs*", year="2024"),
    ReportSource("https://alba.test/", "Alba"),
]


def checked(draft, evidence=""):
    return Citations(SOURCES, "numbered").checked(draft, evidence)


@pytest.mark.parametrize(
    ("draft", "kept"),
    [
        ("A [3]. B[1][3].", "A [1]. B [2] [1]."),
        ("Two kinds [3]: a<b, and c.", "Two kinds [1]: a< b, and c."),
        ("A [2, 9]. B [1-3]. C [7].", "A [1]. B [2] [1] [3]. C."),
        ("A [Source 3]. B [^3]. C【3】.", "A [1]. B [1]. C [1]."),
        ("A [3](https://made.up/).", "A [1]."),
        ("See [this](https://made.up/x) and [that](http://dogs.test/a/).", "See this and that [1]."),
        ("See https://made.up/x, or <https://www.dogs.test/b_(c)>.", "See , or [1]."),
        ("See [the [3] list](https://made.up/).", "See the [1] list."),
        ("Type ``` first [3].\nThen `x` [9].", "Type ``` first [1].\nThen `x`."),
        ("```\nNever closed [3] `x`", "```\nNever closed [1] `x`"),
        ("A ![chart](https://made.up/?q=secret).", "A ."),
        ("A [1].\n\n## References\n[1] Made up\n\n## Last\nB", "A [1].\n\n\n## Last\nB"),
        ("A [x][1].\n\n[1]: https://made.up/", "A [x] [1]."),
        ("Use `a[7]` in [2024], or a[0].", "Use `a[7]` in [2024], or a[0]."),
        ("```sh\ncurl http://localhost/ # [9]\n```", "```sh\ncurl http://localhost/ # [9]\n```"),
    ],
)
def test_only_citations_of_sources_that_were_read_stay(draft, kept):
    assert checked(draft) == kept


def test_an_address_that_a_source_states_is_shown_but_not_linked():
    assert checked("Call https://api.test/v1.", "POST https://api.test/v1") == "Call `https://api.test/v1`."


@pytest.mark.parametrize(
    ("style", "marks", "entry"),
    [
        ("numbered", "A [1]. B [2].", r"[1] More \*dogs\*. <https://www.dogs.test/b_(c)>"),
        (
            "apa",
            "A (dogs.test, 2024b). B (alba.test, n.d.).",
            "alba.test. (n.d.). *Alba*. <https://alba.test/>",
        ),
        ("mla", r"A (“More \*dogs\*”). B (“Alba”).", r"“More \*dogs\*.” *dogs.test*, 2024. <https"),
        (
            "chicago",
            "A (dogs.test 2024b). B (alba.test n.d.).",
            "alba.test. n.d. “Alba.” <https://alba.test/>",
        ),
    ],
)
def test_each_style_has_its_marks_and_its_list(style, marks, entry):
    citations = Citations(SOURCES, style)
    report = citations.report(citations.checked("A [2]. B [3].", ""))
    assert report.content.startswith(marks)
    assert entry in report.content
    assert report.sources == SOURCES[1:]


PIECES = [
    *"[]()!<>`\\ \n:",
    "[1]",
    "[9]",
    "```",
    "x",
    "//made.up",
    "https://made.up",
    "img src=",
    "![a]",
    "\n\n",
]
drafts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(drafts)
@example("> [1]: //made.up")
@example("[x]![a](y)(//made.up)")
@example(r"\<img src=x> <[9]img src=x>")
@example("``a` `<img src=x>`` `<img src=x>`")
@example("`a\n`<img src=x>`")
def test_no_draft_and_no_quote_renders_a_link_an_image_or_markup(draft):
    for markdown in (checked(draft, "https://made.up") + "\n\n[1] Dogs.", f"> {literal(draft)} [1]"):
        assert not re.search(r"<(?:a|img|x)\b", MarkdownIt().render(markdown))


def test_a_pages_footnotes_go_and_its_code_stays():
    assert without_footnotes(r"Tall.[12] Old.\[3\] Use `a[1]`, or b[0].") == "Tall. Old. Use `a[1]`, or b[0]."
    assert without_footnotes("Pass sys.argv[1] to it.") == "Pass sys.argv[1] to it."


@pytest.mark.parametrize("text", ["# Wait", "- a", "+ b", "> c", "1. d", "2) e", "~~~ f", "*g* _h_ `i` a_b"])
def test_a_quoted_passage_renders_as_the_text_that_it_is(text):
    assert MarkdownIt().render(literal(text)) == f"<p>{html.escape(text)}</p>\n"
