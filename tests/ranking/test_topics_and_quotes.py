import pytest

from lagotto.context import RequestContext
from lagotto.ranking import names_a_topic
from lagotto.ranking.topics import Topics

pytestmark = pytest.mark.anyio

LINKS = {
    "tasks": "Coroutines and Tasks library asyncio task",
    "tutorial": "A tutorial on asyncio",
    "sqlite": "sqlite3 DB-API 2.0 interface for SQLite library sqlite3",
    "pricing": "Pricing plans",
    "about": "About all our pages",
    "fees": "料金プラン",
    "jobs": "採用情報のページ",
}


async def score(ranker, instruction, texts):
    return await ranker.score(instruction, list(texts), RequestContext.with_timeout(100))


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("only asyncio pages", {"tasks", "tutorial"}),
        ("Find all pages about asyncio.", {"tasks", "tutorial"}),
        ("asyncio, but not the tutorial", {"tasks"}),
        ("Skip tutorials. Only asyncio pages", {"tasks"}),
        ("everything except pricing and asyncio", {"sqlite", "about", "fees", "jobs"}),
        ("pricing or SQLite", {"pricing", "sqlite"}),
        ("料金に関するページだけ", {"fees"}),
    ],
)
async def test_an_instruction_picks_its_links(ranker, instruction, expected):
    scores = await score(ranker, instruction, LINKS.values())
    assert {name for name, value in zip(LINKS, scores, strict=True) if value >= 0.5} == expected


@pytest.mark.parametrize(
    ("instruction", "topic"),
    [
        ("Please find all pages about full text search", "full text search"),
        ("I want to look for docs on linked lists and map projections", "linked lists, map projections"),
        ("Get the documentation for the Python SDK (not the changelog).", "python sdk"),
        ("I need the how-to guides", "how-to, howto"),
        ("the guides", "guides"),
    ],
)
def test_the_topic_is_what_is_left_of_an_instruction(instruction, topic):
    assert Topics(instruction).wanted == topic
    assert names_a_topic(instruction)


@pytest.mark.parametrize(
    "instruction",
    ["", "get all pages", "Crawl the whole site and extract everything.", "all documentation pages"],
)
def test_some_instructions_name_no_topic(instruction):
    assert not names_a_topic(instruction)


async def test_a_shunned_text_scores_nothing(ranker):
    assert await score(ranker, "asyncio, but not the tutorial", [LINKS["tutorial"]]) == [0]


async def test_the_model_knows_a_topic_by_other_words(neural):
    texts = ["Read and write WAV sound recordings", "Change the colour theme"]
    wanted, other = await score(neural, "pages about audio", texts)
    assert wanted > 0.5 > other


async def test_a_score_does_not_depend_on_the_other_texts(ranker):
    together = await score(ranker, "asyncio", LINKS.values())
    assert together == [(await score(ranker, "asyncio", [text]))[0] for text in LINKS.values()]


@pytest.mark.parametrize("instruction", ["", "not", "all pages", "\ud800", ", " * 900])
async def test_any_instruction_gives_a_score_for_each_text(ranker, instruction):
    scores = await score(ranker, instruction, ["", "x" * 100_000, "\ud800"])
    assert len(scores) == 3
    assert all(0 <= value <= 1 for value in scores)
    assert await score(ranker, instruction, []) == []


ANSWER = "The Eiffel Tower was completed in March 1889."
PASSAGES = [
    "# Paris\n\n" + "The city has many parks and museums to visit. " * 8 + ANSWER + " It is made of iron.",
    "Bread is baked daily. " * 10,
]


async def quote(ranker, query, passages, max_chars=300):
    return await ranker.quote(query, passages, max_chars=max_chars, context=RequestContext.with_timeout(100))


@pytest.mark.parametrize("max_chars", [50, 120, 300])
async def test_a_quote_is_whole_sentences_word_for_word(ranker, max_chars):
    quoted = await quote(ranker, "when was the eiffel tower completed", PASSAGES, max_chars)
    assert ANSWER in quoted
    assert quoted in PASSAGES[0]
    assert len(quoted) <= max_chars
    assert quoted[0].isupper() and quoted.endswith(".")


async def test_a_sentence_longer_than_the_limit_is_quoted_in_part(ranker):
    sentence = (
        "After " + "long delays, " * 40 + "the Eiffel Tower was completed in 1889, " + "and so on, " * 40
    )
    quoted = await quote(ranker, "when was the eiffel tower completed", [sentence])
    assert "1889" in quoted
    assert len(quoted) <= 300


@pytest.mark.parametrize("passages", [PASSAGES, [], [""]])
async def test_nothing_is_quoted_when_nothing_bears_on_the_query(ranker, passages):
    assert await quote(ranker, "what is the boiling point of mercury", passages) == ""
