import random

import pytest

from lagotto.ranking import detect_language, near_duplicates
from lagotto.ranking.language import is_english

TEXTS = {
    "en": "The river rises in the mountains and flows through three countries before it reaches the sea.",
    "de": "Der Fluss entspringt in den Bergen und fließt durch drei Länder, bevor er das Meer erreicht.",
    "fr": "Le fleuve prend sa source dans les montagnes et traverse trois pays avant d'atteindre la mer.",
    "es": "El río nace en las montañas y atraviesa tres países antes de llegar al mar por el norte del país.",
    "ru": "Река берёт начало в горах и протекает через три страны, прежде чем впадает в море. Весной, когда "
    "тает снег, она выходит из берегов, и жители прибрежных деревень вынуждены пользоваться лодками. Летом "
    "вода спадает, и на лугах, которые были затоплены, быстро вырастает высокая трава.",
    "ja": "その川は山に源を発し、三つの国を流れて海に注ぐ。",
    "zh": "这条河发源于山区，流经三个国家后注入大海。",
    "ko": "그 강은 산에서 발원하여 세 나라를 지나 바다로 흘러간다.",
    "th": "แม่น้ำสายนี้ไหลผ่านสามประเทศก่อนลงสู่ทะเล",
}


@pytest.mark.parametrize("code", TEXTS)
def test_a_language_is_named_by_its_two_letters(code):
    assert detect_language(TEXTS[code]) == code
    assert detect_language(f"[{TEXTS[code]}](https://a.test/the-english-words/of-an-address) " * 5000) == code


@pytest.mark.parametrize(
    "text", ["", "12345 !!!", "python asyncio timeout", "Река берёт начало в горах.", "\ud800"]
)
def test_too_little_text_has_no_language(text):
    assert detect_language(text) is None


def test_english_with_a_narrow_vocabulary_is_english():
    assert (
        detect_language("The garden lantern and the harbor kettle with ember, anders, fjord. " * 20) == "en"
    )


def test_english_names_do_not_hide_chinese():
    assert detect_language("在 Windows PowerShell 中运行 python setup.py install 即可完成安装。") == "zh"


@pytest.mark.parametrize(
    ("query", "text", "declared", "english"),
    [
        ("Gödel λ calculus", TEXTS["en"], None, True),
        ("fluss quelle", TEXTS["de"], None, False),
        ("fluss quelle", TEXTS["de"] * 3, "en", False),
        ("河", TEXTS["en"], "en", False),
        ("os path", "os.path.join(a, b) os.path.split(p) os.path.isdir(p) os.sep os.pardir", "en-us", True),
    ],
)
def test_the_query_and_its_matches_choose_the_models(query, text, declared, english):
    assert is_english(query, [text], [declared]) == english


def article(seed, words=1500, letters="abcdefghijklmnopqrstuvwxyz", gap=" "):
    chance = random.Random(seed)
    return gap.join("".join(chance.choices(letters, k=chance.randint(2, 8))) for _ in range(words))


@pytest.mark.parametrize("script", [{}, {"letters": "山川海空森林火水木金土日月", "gap": ""}])
@pytest.mark.parametrize("words", [300, 3000, 60_000])
def test_a_copy_with_its_own_byline_is_a_duplicate_of_the_first(script, words):
    text = article(1, words, **script)
    texts = [article(2, words, **script), text, f"From our partners.\n\n{text}\n\nAll rights reserved.", text]
    assert near_duplicates(texts) == {2, 3}


def test_mirrors_are_duplicates_although_their_links_differ():
    def mirror(host):
        return " ".join(f"{article(n, 25)} [more](https://{host}/page/{n})" for n in range(60))

    assert near_duplicates([mirror("a.test"), mirror("mirror.b.test/copy")]) == {1}


def test_pages_that_share_only_a_part_are_kept():
    frame = article(0)
    texts = [frame + article(1, 700), frame + article(2, 700), frame, article(3, 700) + frame]
    assert near_duplicates(texts) == set()


def test_blank_pages_repeat_nothing_and_short_ones_must_be_equal():
    assert near_duplicates(["", "", " ", " ", "Open on Monday.", "Open on Friday.", "Open on Monday."]) == {6}
