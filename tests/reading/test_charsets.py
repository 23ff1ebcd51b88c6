import pytest

from tests.reading.samples import read_page

SAMPLES = [
    ("Shift_JIS", "cp932", "富士山の標高は①髙い"),
    ("EUC-JP", "euc_jp", "富士山の標高"),
    ("gb2312", "gbk", "朱镕基访问上海"),
    ("EUC-KR", "euc_kr", "한라산의 높이"),
    ("windows-1251", "cp1251", "Высота Эльбруса"),
    ("windows-1252", "cp1252", "“Café” costs €3"),
]
DECLARATIONS = ['<meta charset="{}">', '<meta http-equiv="Content-Type" content="text/html; charset={}">']


@pytest.mark.parametrize("declaration", DECLARATIONS)
@pytest.mark.parametrize(("label", "codec", "text"), SAMPLES)
def test_a_declared_charset_gives_the_exact_text(declaration, label, codec, text):
    assert read_page(f"{declaration.format(label)}<p>{text}</p>".encode(codec)).content == text


@pytest.mark.parametrize(
    ("label", "body", "text"),
    [
        ("Windows-31J", "①髙".encode("cp932"), "①髙"),
        ("ISO-8859-1", b"\x80 \x93 \x97", "€ “ —"),
        ("utf8mb4", "naïve".encode(), "naïve"),
        ("hex", "naïve".encode(), "naïve"),
    ],
)
def test_the_header_is_read_as_a_browser_reads_it(label, body, text):
    assert read_page(b"<p>" + body, f"text/html; charset={label}").content == text


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_beats_the_header_and_the_meta(codec):
    body = '\ufeff<meta charset="koi8-r"><p>Привет'.encode(codec)
    assert read_page(body, "text/html; charset=windows-1252").content == "Привет"


def test_the_header_beats_the_meta():
    body = '<meta charset="koi8-r"><p>Привет'.encode("cp1251")
    assert read_page(body, "text/html; charset=windows-1251").content == "Привет"


def test_an_undeclared_legacy_charset_is_guessed():
    text = "Эльбрус является самой высокой горной вершиной России и Европы."
    assert read_page(f"<p>{text}".encode("cp1251")).content == text
