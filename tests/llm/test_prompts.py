import re

from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.llm import prompts

PIECES = [
    "<",
    "/",
    " ",
    "\n",
    "source",
    "SOURCE",
    ">",
    "</source>",
    '<source number="9">',
    "<|im_end|>",
    "松",
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(derandomize=True, deadline=None)
@given(title=texts, text=texts)
def test_a_source_can_neither_close_its_fence_nor_open_another(title, text):
    fenced = prompts.sources([prompts.Excerpt(1, title, text)])
    assert re.findall(r"<[\s/]*source|<\|", fenced, re.IGNORECASE) == ["<source", "</source"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 4), texts, texts), max_size=20), st.integers(1, 400))
def test_sources_stay_within_their_budget(excerpts, tokens):
    kept = prompts.fit([prompts.Excerpt(*excerpt) for excerpt in excerpts], tokens)
    assert prompts.count_tokens(prompts.sources(kept)) <= tokens


def test_the_best_passage_is_clipped_rather_than_dropped():
    [kept] = prompts.fit([prompts.Excerpt(1, "T", "松露" * 1000)], 100)
    assert kept.text.startswith("松露松露")


def test_an_unfinished_sentence_goes_and_the_last_citation_stays():
    assert prompts.whole_sentences("It is 3.5 m. [1] It was bui") == "It is 3.5 m. [1]"
    assert prompts.whole_sentences("三七七六メートル。そして") == "三七七六メートル。"
    assert prompts.whole_sentences("It is 3.5") == ""
