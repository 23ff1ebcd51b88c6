import asyncio
import subprocess
import sys

import pytest

from lagotto.context import RequestContext
from lagotto.ranking import Candidate

pytestmark = pytest.mark.anyio

FILLER = "\n\n".join(f"Paragraph {n} is about the weather, which was mild that year. " * 6 for n in range(20))
EVEREST = "Mount Everest is 8,849 metres high, according to the survey of 2020."
BREAD = "Sourdough bread needs flour, water and salt, and is left to rise overnight."


async def rank(ranker, query, candidates, passages=1, effort="full", seconds=100):
    context = RequestContext.with_timeout(seconds)
    return await ranker.rank(query, candidates, passages=passages, effort=effort, context=context)


async def test_the_page_and_the_passage_with_the_answer_come_first(ranker):
    pages = [Candidate("Baking", f"{BREAD}\n\n{FILLER}", 0), Candidate("Peaks", f"{FILLER}\n\n{EVEREST}", 1)]
    ranking = await rank(ranker, "how high is mount everest", pages, passages=3)
    assert [page.index for page in ranking.pages] == [1, 0]
    assert EVEREST in ranking.pages[0].passages[0]
    assert len(ranking.pages[0].passages) == 3
    assert ranking.pages[0].score > 0.5 > ranking.pages[1].score
    assert ranking.warnings == []


JAPANESE = "この地方では昔から稲作が盛んで、秋には多くの祭りが開かれる。山の天気は変わりやすい。"
CHINESE = "这个地区自古以来盛产水稻，秋天有许多节日。山上的天气变化很快。"
THAI = "ภูมิภาคนี้ปลูกข้าวมาตั้งแต่สมัยโบราณ และมีเทศกาลมากมายในฤดูหนาว "


@pytest.mark.parametrize(
    ("query", "filler", "answer"),
    [
        ("富士山の標高", JAPANESE, "富士山の標高は3776メートルである。"),
        ("富士山 標高", JAPANESE, "富士山の標高は3776メートルである。"),
        ("3776", JAPANESE, "富士山の標高は３７７６メートルである。"),
        ("３７７６メートル", JAPANESE, "富士山の標高は3776ﾒｰﾄﾙである。"),
        ("珠穆朗玛峰有多高", CHINESE, "珠穆朗玛峰高8848.86米。"),
        ("ดอยอินทนนท์สูงเท่าไร", THAI, "ยอดดอยอินทนนท์สูง 2,565 เมตร"),
        (
            "한라산의 높이는 얼마인가",
            "이 지방은 예로부터 벼농사가 활발하였다. ",
            "한라산은 높이가 1947미터이다.",
        ),
        ("भारत की राजधानी", "इस क्षेत्र में धान की खेती होती है। ", "नई दिल्ली भारत की राजधानी है।"),
        ("высота Эльбруса", "В этом краю издавна выращивают рис. ", "Эльбрус имеет высоту 5642 метра."),
        (
            "hohe der zugspitze",
            "In dieser Gegend wird seit jeher Wein angebaut. ",
            "Die Höhe ist 2962 Meter.",
        ),
    ],
)
async def test_the_answer_in_the_ninth_paragraph_is_found_in_any_script(ranker, query, filler, answer):
    text = "\n\n".join([filler * 6] * 8 + [answer] + [filler * 6] * 3)
    ranking = await rank(ranker, query, [Candidate("", text)])
    (passage,) = ranking.pages[0].passages
    assert answer in passage
    assert len(passage) <= 650
    assert ranking.warnings == []


@pytest.mark.parametrize("text", [BREAD, f"Prices are high. {BREAD}", FILLER])
async def test_an_off_topic_page_scores_low_even_when_it_is_alone(ranker, text):
    ranking = await rank(ranker, "how high is mount everest", [Candidate("Notes", text, 0)])
    assert ranking.pages[0].score < 0.4


async def test_a_late_page_wins_on_its_snippet(ranker):
    read = [Candidate("Mountains", f"{FILLER}\n\nThe mount was high.", n) for n in range(12)]
    late = Candidate("Everest", "", 12, snippet=EVEREST)
    best = (await rank(ranker, "how high is mount everest", [*read, late])).pages[0]
    assert (best.index, best.passages) == (12, [EVEREST])


async def test_the_engines_order_decides_between_equals(ranker):
    pages = [Candidate("Everest", EVEREST, position) for position in (2, 0, 1)]
    assert [page.index for page in (await rank(ranker, "everest height", pages)).pages] == [1, 2, 0]


async def test_a_short_page_comes_back_whole(ranker):
    text = f"# Notes\n\n{BREAD * 6}\n\n## Peaks\n\n{EVEREST * 6}"
    assert (await rank(ranker, "everest", [Candidate("Notes", text)], passages=3)).pages[0].passages == [text]


@pytest.mark.parametrize("query", ["", "???", "the", "(a+)+[", "\ud800 cats", "cats " * 5000, "山" * 5000])
async def test_any_query_returns_every_candidate_once(ranker, query):
    pages = [Candidate("", ""), Candidate("Bare title", " \n"), Candidate("\ud800", "\0\ud800 cats", 3)]
    ranking = await rank(ranker, query, pages)
    assert {page.index: page.passages for page in ranking.pages} == {0: [], 1: [], 2: ["\0\ud800 cats"]}
    assert all(0 < page.score < 1 for page in ranking.pages)
    assert ranking.warnings == []
    assert (await rank(ranker, query, [])).pages == []


async def test_link_targets_are_not_matched(lexical):
    pages = [Candidate("", "See [this](https://a.test/everest_(peak)/height)."), Candidate("", "Everest.")]
    assert (await rank(lexical, "everest height", pages)).pages[0].index == 1


@pytest.mark.parametrize("effort", ["light", "full"])
async def test_the_models_find_an_answer_that_shares_few_words(neural, lexical, effort):
    query = "what do cats eat"
    pages = [
        Candidate("", "My cats watch me eat, and then they sleep in the sun."),
        Candidate("", "A cat's diet is meat: it feeds on mice, birds and fish."),
    ]
    assert (await rank(lexical, query, pages)).pages[0].index == 0
    assert (await rank(neural, query, pages, effort=effort)).pages[0].index == 1


async def test_a_huge_page_is_read_to_its_end_while_a_small_request_passes(lexical):
    page = Candidate("", f"{FILLER * 200}\n\n{EVEREST}")
    huge = [asyncio.create_task(rank(lexical, "everest", [page])) for _ in range(4)]
    await asyncio.sleep(0)
    await rank(lexical, "bread", [Candidate("", BREAD)])
    assert not huge[-1].done()
    for ranking in await asyncio.gather(*huge):
        assert EVEREST in ranking.pages[0].passages[0]


async def test_past_the_deadline_only_the_start_of_a_huge_page_is_read(lexical):
    ranking = await rank(lexical, "everest", [Candidate("", f"{EVEREST}\n\n{FILLER * 400}")], seconds=0)
    assert EVEREST in ranking.pages[0].passages[0]
    assert "time ran out" in ranking.warnings[0].message


def test_nothing_heavy_is_imported_until_it_is_needed():
    script = (
        "import sys; from lagotto.ranking import Ranker; from lagotto.settings import Settings;"
        "Ranker(Settings()); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"numpy", "onnx", "onnxruntime", "tokenizers", "huggingface_hub"} & set(modules.split())
