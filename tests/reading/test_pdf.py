import pytest

from lagotto.errors import Unreadable
from lagotto.reading.read import read
from lagotto.types import ReadOptions
from tests.reading.samples import URL, column, pdf, read_page

LEFT = [
    "The dog works with its nose to the ground and",
    "stops to scratch where the scent is strongest, so",
    "the handler has to watch it closely and must then",
]
RIGHT = [
    "dig with a small trowel, taking care of the roots",
    "of the tree, before the hole is filled in again and",
    "the dog is given its reward for the morning's find.",
]
WHOLE = " ".join(LEFT + RIGHT)


def text_of(*pages, **options):
    return read_page(pdf(pages), "application/pdf", **options).content


@pytest.mark.parametrize(
    "content_type", ["application/pdf", "application/octet-stream", "text/plain", "text/html"]
)
@pytest.mark.parametrize("before", [b"", b"\r\n\r\n"])
def test_a_pdf_is_told_by_its_signature(content_type, before):
    assert read_page(before + pdf([column(["Café prices"])]), content_type).content == "Café prices"


def test_lines_are_joined_and_paragraphs_kept_apart():
    assert text_of(column(LEFT) + column(RIGHT, top=650)) == f"{' '.join(LEFT)}\n\n{' '.join(RIGHT)}"


def test_a_word_broken_at_the_margin_is_mended():
    lines = [
        "The season depends on rain in the sum-",
        "mer, say the growers of the Franco-",
        "Italian border.",
    ]
    assert text_of(column(lines)) == (
        "The season depends on rain in the summer, say the growers of the Franco-Italian border."
    )


@pytest.mark.parametrize(
    "order",
    [
        lambda left, right: left + right,
        lambda left, right: right + left,
        lambda left, right: [line for row in zip(left, right, strict=True) for line in row],
    ],
    ids=["in order", "right first", "row by row"],
)
def test_columns_are_read_one_after_the_other(order):
    page = [
        *order(column(LEFT), column(RIGHT, x=320)),
        (72, 740, 20, "How truffles are found in the woods of Italy"),
    ]
    assert text_of(page) == f"## How truffles are found in the woods of Italy\n\n{WHOLE}"


def test_a_table_is_read_by_rows():
    rows = [("Region", "Tonnes"), ("Piedmont", "12"), ("Umbria", "30"), ("Molise", "25")]
    page = [
        (72 + 150 * x, 700 - 12 * y, 10, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)
    ]
    assert text_of(page).splitlines() == ["\t".join(row) for row in rows]


def test_a_sentence_runs_on_past_page_numbers_and_running_heads():
    pages = [
        [
            (72, 760, 9, "Field Notes"),
            *column((LEFT + RIGHT)[2 * n : 2 * n + 2]),
            (300, 40, 9, f"Page {n + 1}"),
        ]
        for n in range(3)
    ]
    assert text_of(*pages) == WHOLE


@pytest.mark.parametrize("turn", ["0 1 -1 0 750 0", "0 -1 1 0 -200 700"])
def test_text_set_sideways_is_read_like_any_other(turn):
    assert read_page(pdf([column(LEFT)], turn=turn)).content == " ".join(LEFT)


@pytest.mark.parametrize(
    ("info", "title"),
    [("/Title (Stated)", "Stated"), ("/Title (Microsoft Word - a.docx)", "Printed"), ("", "Printed")],
)
def test_the_title_is_the_stated_one_or_the_largest_line(info, title):
    body = pdf([[(72, 740, 20, "Printed"), *column(LEFT)]], info=f"{info} /CreationDate (D:20230405120000Z)")
    document = read_page(body, format="text")
    assert (document.title, str(document.published.date())) == (title, "2023-04-05")
    assert document.content.startswith("Printed\n\n")


LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<00> <00>]"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (pdf([column(LEFT)], trailer=LOCK), "password"),
        (pdf([column(LEFT)])[:300], "damaged"),
        (pdf([[], []]), "only images"),
    ],
    ids=["locked", "cut", "scanned"],
)
def test_a_pdf_without_readable_text_fails_with_its_reason(body, reason):
    with pytest.raises(Unreadable, match=reason):
        read_page(body)


def test_a_mostly_scanned_pdf_says_so():
    assert (
        "3 of the PDF's 4 pages have no text" in read_page(pdf([column(LEFT), [], [], []])).notices[0].message
    )


def test_a_long_pdf_stops_on_time_and_says_so():
    document = read(pdf([column(LEFT)] * 5000), "", URL, ReadOptions(), seconds=0.01)
    assert document.content.startswith(LEFT[0])
    assert "5000 pages" in document.notices[0].message
