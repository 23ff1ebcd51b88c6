import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lagotto.ranking.passages import cut_passages, pieces_within_reach
from lagotto.ranking.pieces import WHOLE_CODE, pieces, run_text
from lagotto.ranking.spans import SIZE, SpanSplitter

seeded = settings(derandomize=True, deadline=None, max_examples=100)

FRAGMENTS = [
    *[
        "word ",
        "A sentence ends. ",
        "Dr. Who? ",
        "x" * 90,
        "标高很高。",
        "山" * 60,
        "ภูเขา ",
        "lead in:",
        "`f(x)`",
    ],
    *["\n", "\n\n", "\r\n", " ", "\u00a0", "\u2028", "\t", "# ", "\n\n## Heading\n\n", "- ", "> "],
    *["```", "\n```py\n", "\n```\n", "\n~~~\n", "|", "\n| a | b |\n|---|---|", "\n| 1 | 2 |", "[a](b)"],
]
markdown = st.lists(
    st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from([1, 1, 1, 2, 30])), max_size=40
).map(lambda parts: "".join(fragment * times for fragment, times in parts))
sentences = st.lists(st.integers(1, 60), min_size=1, max_size=40).map(
    lambda sizes: [f"Sentence{n} {'goes on ' * size}here." for n, size in enumerate(sizes)]
)


def shown(text):
    page = SpanSplitter(text)
    return [run_text(text, page.pieces[span.first], page.pieces[span.last]) for span in page.spans()]


def visible(text):
    return "".join(text.split())


@seeded
@given(markdown | st.text())
def test_spans_hold_every_visible_character_once_and_in_order(text):
    page = SpanSplitter(text)
    parts = [text[page.pieces[span.first].start : page.pieces[span.last].end] for span in page.spans()]
    assert visible("".join(parts)) == visible(text)


@seeded
@given(markdown)
@example("# Heading" + "\n" * 9000 + "Far below.")
@example("| a |\n|---|\n| " + "cell " * 2000 + "|")
@example("```\n" + "x" * 9000)
def test_no_passage_is_unbounded(text):
    page = SpanSplitter(text)
    spans = list(page.spans())
    passages = cut_passages(text, dict(enumerate(page.pieces)), spans, 100)
    assert all(len(passage) < 2 * WHOLE_CODE for passage in passages)


@seeded
@given(markdown, st.randoms(use_true_random=True))
def test_the_pieces_within_reach_give_the_same_passages_as_all(text, random):
    page = SpanSplitter(text)
    spans = list(page.spans())
    best = random.sample(spans, min(2, len(spans)))
    near = pieces_within_reach(page.pieces, best)
    assert cut_passages(text, near, best, 2) == cut_passages(text, dict(enumerate(page.pieces)), best, 2)


@seeded
@given(sentences, st.sampled_from([" ", "\n", "\n\n"]), st.randoms())
def test_passages_are_verbatim_whole_sentences_that_never_overlap(sentences, gap, random):
    text = gap.join(sentences)
    page = SpanSplitter(text)
    spans = list(page.spans())
    random.shuffle(spans)
    passages = cut_passages(text, dict(enumerate(page.pieces)), spans, 5)
    for passage in passages:
        assert passage in text
        assert passage.startswith("Sentence") and passage.endswith("here.")
        assert len(passage) <= 1.3 * SIZE
    numbers = re.findall(r"Sentence\d+", " ".join(passages))
    assert len(numbers) == len(set(numbers)) > 0


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. Smith met Mr. Li, e.g. at noon.", "It cost $3.50.", 'He said "no."', "Really?"],
        ["Er kam am 3. Oktober 1990.", "Dann ging er."],
        ["It was wrapped\nby an old editor.[1]", "1. A list item", "- and another"],
        ["富士山は高い。", "「本当？」", "はい！"],
        ["यह पहला है।", "यह दूसरा है।"],
        ["ภูเขาสูงมาก", "ทะเลลึกมาก"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    text = "".join(("\n" if s[0] in "1-" else " ") + s for s in sentences)
    assert [text[piece.start : piece.end] for piece in pieces(text, 1000)] == sentences


def test_a_code_block_stays_whole_with_its_blank_lines_and_lead_in():
    code = "```python\n" + "# A comment. Another.\n\nx = 1\n" * 30 + "```"
    text = "Filler comes first. " * 15 + f"\n\nRun this:\n\n{code}\n\n" + "More prose follows. " * 40
    assert f"Run this:\n\n{code}" in shown(text)


def test_a_huge_code_block_is_parted_between_lines_and_each_part_is_fenced():
    lines = [f"    value_{n} = compute({n})" for n in range(300)]
    parts = [part.split("\n") for part in shown("```python\n" + "\n".join(lines) + "\n```")]
    assert len(parts) > 5
    assert all(part[0] == "```python" and part[-1] == "```" for part in parts)
    assert [line for part in parts for line in part[1:-1]] == lines


def test_every_table_row_comes_with_the_header():
    header = ["| Peak | Height. In metres |", "| --- | ---: |"]
    rows = [f"| Mt. Number{n} | {n}. Or so. |" for n in range(200)]
    parts = [part.split("\n") for part in shown("\n".join(header + rows))]
    assert len(parts) > 5
    assert all(part[:2] == header for part in parts)
    assert [row for part in parts for row in part[2:]] == rows


def test_a_heading_goes_with_the_text_below_it():
    text = "\n\n".join(f"## Part {n}\n\n" + "Some words stand here. " * 18 for n in range(5))
    assert [passage.split("\n")[0] for passage in shown(text)] == [f"## Part {n}" for n in range(5)]
