"""An answer to a query: a model's, from the results, or else their best-supported sentences."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.llm import LLM, ModelFailed, Prompt, prompts
from lagotto.markdown import without_links
from lagotto.ranking import Ranker
from lagotto.types import Notice

AnswerLength = Literal["basic", "advanced"]

NO_MODEL = "no model is in use (see ANTHROPIC_API_KEY, ANSWER_BASE_URL and ANSWER_ENABLED)"
NOT_FOUND = "The search results do not hold the answer."

_QUOTED_CHARS = 300
_QUOTING_SECONDS = 1.5  # kept back from the model, so that there is always time to quote


class Evidence(Struct, frozen=True):
    """What one page has to say on the query."""

    title: str
    passages: list[str]


class Answer(Struct, frozen=True):
    """The text of an answer, and how it came about."""

    text: str
    notices: list[Notice] = []
    degraded: bool = False  # a model is set, and it failed


class _AnswerSize(Struct, frozen=True):
    length: str
    source_tokens: int
    reply_tokens: int
    seconds: float
    quotes: int


_SIZES = {
    "basic": _AnswerSize("in one to three sentences", 3000, 500, 20, 1),
    "advanced": _AnswerSize("in detail, in up to three paragraphs", 8000, 1200, 40, 3),
}


class Answerer:
    """Has the language model answer a query, or quotes the best sentences when it cannot."""

    def __init__(self, llm: LLM | None, ranker: Ranker) -> None:
        self._llm = llm
        self._ranker = ranker

    async def answer(
        self, query: str, evidence: Sequence[Evidence], length: AnswerLength, context: RequestContext
    ) -> Answer:
        """Never raises: a search does not fail for its answer."""
        size = _SIZES[length]
        excerpts = _excerpts(evidence)
        if not excerpts:
            return Answer(NOT_FOUND)
        with context.timed("answer"):
            reason = NO_MODEL
            if self._llm:
                in_time = context.reserving(_QUOTING_SECONDS).within(size.seconds)
                try:
                    return await _write(self._llm, query, excerpts, size, in_time)
                except ModelFailed as failure:
                    reason = str(failure)
            quote = await self._quote(query, [excerpt.text for excerpt in excerpts], size.quotes, context)
        notice = Notice("answer", f"The answer is quoted from the results, because {reason}.")
        return Answer(quote or NOT_FOUND, [notice], degraded=self._llm is not None)

    async def _quote(self, query: str, passages: list[str], most: int, context: RequestContext) -> str:
        quotes: list[str] = []
        while passages and len(quotes) < most:
            quote = await self._ranker.quote(query, passages, max_chars=_QUOTED_CHARS, context=context)
            if not quote:
                break
            quotes.append(quote)
            passages = [passage for passage in passages if quote not in passage]
        return "\n\n".join(quotes)


def _excerpts(evidence: Sequence[Evidence]) -> list[prompts.Excerpt]:
    """Without the addresses of links, which would crowd out the words."""
    excerpts = []
    for number, page in enumerate(evidence, 1):
        for passage in filter(str.strip, page.passages):
            text = without_links(passage)
            excerpts.append(prompts.Excerpt(number, page.title[:200], text))
    return excerpts


async def _write(
    llm: LLM, query: str, excerpts: list[prompts.Excerpt], size: _AnswerSize, context: RequestContext
) -> Answer:
    instructions = (
        f"Answer the question {size.length}, in the language of the question, using only the sources. "
        "If they do not hold the answer, say so, and do not guess. Write plain text, with no citations "
        f"and no preamble. {prompts.UNTRUSTED} Today is {date.today()}."
    )
    question = prompts.fenced("question", prompts.clip(query, llm.context_tokens // 8))
    reply_tokens = min(size.reply_tokens, llm.context_tokens // 3)
    room = llm.context_tokens - reply_tokens - prompts.count_tokens(instructions + question)
    sources = prompts.sources(prompts.fit(excerpts, min(room, size.source_tokens)))
    reply = await llm.complete(Prompt(instructions, f"{sources}\n{question}", reply_tokens), context)
    if not reply.cut:
        return Answer(reply.text)
    if text := prompts.whole_sentences(reply.text):
        return Answer(
            text, [Notice("answer", "The answer is cut short, because the model ran out of tokens.")]
        )
    raise ModelFailed("the model ran out of tokens")
