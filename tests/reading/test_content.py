import subprocess
import sys

import pytest

from lagotto.reading.html import choice
from tests.reading.samples import PROSE, markdown_of, paragraphs, read_page, site

BOILERPLATE = ["Section 3", "cookies", "Popular posts", "Another story", "All rights reserved"]
LANGUAGES = {
    "en": PROSE,
    "ja": [
        "トリュフ犬は鼻を地面に近づけて歩き、香りが最も強い場所で立ち止まります。飼い主はその合図を見逃しません。",
        "訓練は生後数か月から始まり、最初は靴下に隠したかけらを探す遊びをします。やがて庭や森へと場所を移します。",
        "収穫量は夏の雨に大きく左右されます。",
        "年長の犬は手本を示して若い犬に仕事を教えます。疲れると集中力が落ちるため、作業は二時間までです。",
    ],
    "zh": [
        "松露犬把鼻子贴近地面行走，在气味最浓的地方停下来。主人必须学会看懂这个信号。",
        "训练从幼犬几个月大时开始，先在袜子里藏一小块松露，然后转到花园和树林。",
        "收成主要取决于夏季的雨水。",
        "年长的狗会给年轻的狗做示范。每次工作不超过两个小时，因为疲劳的狗会漏掉深处的松露。",
    ],
    "th": [
        "สุนัขหาเห็ดทรัฟเฟิลเดินโดยให้จมูกอยู่ใกล้พื้นดิน และหยุดตรงจุดที่มีกลิ่นแรงที่สุด เจ้าของต้องคอยสังเกตอย่างใกล้ชิด",
        "การฝึกเริ่มตั้งแต่อายุไม่กี่เดือน โดยซ่อนเศษเห็ดไว้ในถุงเท้า จากนั้นจึงย้ายไปฝึกในสวนและในป่า",
        "ผลผลิตขึ้นอยู่กับฝนในฤดูร้อน",
        "สุนัขที่แก่กว่ามักสอนตัวที่เด็กกว่าด้วยการทำให้ดู และทำงานครั้งละไม่เกินสองชั่วโมง",
    ],
}


@pytest.mark.parametrize("prose", LANGUAGES.values(), ids=LANGUAGES)
def test_the_article_is_kept_and_the_boilerplate_left(prose):
    content = markdown_of(site(prose=prose))
    assert content == "\n\n".join(["# How truffle dogs are trained", *prose])


@pytest.mark.parametrize(
    "html",
    [
        "<p>hello</p>",
        "hello",
        '<div class="a"><p>hello</p></div><script>x()</script>',
        '<div id="root">hello</div><script></script>',
    ],
)
def test_a_tiny_page_is_a_success(html):
    assert markdown_of(html) == "hello"


def test_a_small_page_keeps_all_of_its_own_text():
    html = """<nav><a href="/">Home</a></nav>
    <div class="container"><h1>Opening hours</h1><p>Monday: closed</p>
    <p>Other days: 9 to 5</p><a href="/map">How to find us</a></div><footer>© Shop</footer>"""
    assert markdown_of(html, format="text").split("\n\n") == [
        "Opening hours",
        "Monday: closed",
        "Other days: 9 to 5",
        "How to find us",
    ]


@pytest.mark.parametrize(
    "wrapper", ["{}", "<nav>{}</nav>", '<div class="toc">{}</div>', '<main><nav class="toc">{}</nav></main>']
)
@pytest.mark.parametrize("intro", ["", "<p>This manual has these chapters.</p>"])
def test_a_table_of_contents_is_kept(wrapper, intro):
    items = "".join(f'<li><a href="/{n}">Chapter {n}</a></li>' for n in range(30))
    content = markdown_of(f"<h1>Contents</h1>{wrapper.format(f'{intro}<ul>{items}</ul>')}")
    assert all(f"- [Chapter {n}](https://example.com/{n})" in content for n in range(30))


@pytest.mark.parametrize("name", ["", "wp-block-list", "languages"])
def test_a_list_of_links_within_an_article_is_kept_whole(name):
    items = "".join(f'<li><a href="/{n}">Language {n}</a></li>' for n in range(12))
    assert (
        markdown_of(site(f'<h2>Supported languages</h2><ul class="{name}">{items}</ul>')).count("- [Language")
        == 12
    )


def test_a_long_series_is_kept_whole():
    entries = "".join(f'<div class="entry">word{n}</div>' for n in range(300))
    assert markdown_of(f'<div class="list">{entries}</div>').split() == [f"word{n}" for n in range(300)]


def test_text_on_both_sides_of_a_dropped_block_stays_apart():
    share = '<div class="share social"><a href="//x.org">Share on X</a></div>'
    assert f"{PROSE[0]}\n\n{PROSE[1]}" in markdown_of(
        site(f"{PROSE[0]}{share}{PROSE[1]}", prose=PROSE[2:] * 2)
    )


def test_a_frameset_gives_its_frames():
    document = read_page('<frameset><frame src="/a" title="Menu"></frameset>', links=True)
    assert document.content == "- [Menu](https://example.com/a)"
    assert [link.url for link in document.links] == ["https://example.com/a"]


def test_an_unclosed_menu_does_not_take_the_article_with_it():
    assert PROSE[3] in markdown_of(
        f'<nav class="top"><a href="/">Home</a><div class="post">{paragraphs(PROSE)}</div>'
    )


@pytest.mark.parametrize(
    "hiding",
    ['style="display:none"', 'style="color:red; DISPLAY: none"', "hidden", 'style="visibility:hidden"'],
)
@pytest.mark.parametrize("depth", ["basic", "advanced"])
def test_hidden_text_is_dropped(hiding, depth):
    assert "secret" not in markdown_of(site(f"<p {hiding}>A secret instruction for robots.</p>"), depth=depth)


def test_a_page_behind_a_consent_dialog_is_read_without_it():
    assert markdown_of('<div role="dialog">cookie text</div><main aria-hidden="true">body</main>') == "body"


@pytest.mark.parametrize(
    "wrapper", ['<div hidden id="S:1">{}</div>', '<div style="display:none"><main>{}</main></div>']
)
def test_a_page_that_its_scripts_would_reveal_is_read(wrapper):
    assert PROSE[2] in markdown_of(wrapper.format(paragraphs(PROSE)) + "<script>reveal()</script>")


def test_advanced_depth_keeps_comments_and_collapsed_sections():
    html = site(
        '<div class="spoiler" style="display:none"><p>The best ground is under old oaks, on chalk.</p></div>',
        after='<div id="comments"><div class="comment"><p>Mine learned in a week.</p></div></div>',
    )
    basic, advanced = markdown_of(html), markdown_of(html, depth="advanced")
    assert "old oaks" not in basic
    assert "old oaks" in advanced
    assert "learned in a week" in advanced
    assert not [text for text in BOILERPLATE if text in advanced]


def test_trafilatura_is_asked_when_almost_nothing_is_kept(monkeypatch):
    # No page is known on which the model is reliably this wrong.
    monkeypatch.setattr(choice, "choose", lambda outline, *_: ["cookies" in text for text in outline.texts])
    prose = [f"{text} That was year {year}." for year in range(5) for text in PROSE]
    content = markdown_of(site(prose=prose))
    assert all(text in content for text in prose)


def test_a_plain_page_loads_no_heavy_library():
    script = (
        "import sys; from lagotto.reading.read import read, ReadOptions;"
        "read(b'<p>a</p><p>b</p>', 'text/html', 'http://a.org/', ReadOptions());"
        "print(*{'trafilatura', 'pypdfium2', 'anydoc'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )
