"""`include_answer`: a model's answer from the results, or else their best-supported sentences."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.llm import LLM, ModelFailed, Prompt, prompts
from lagotto.operations.replies import join_passages
from lagotto.ranking import Ranker
from lagotto.schema.search import SearchResult

Depth = Literal["basic", "advanced"]

NO_MODEL = "no model is in use (see ANTHROPIC_API_KEY, ANSWER_BASE_URL and ANSWER_ENABLED)"
NOT_FOUND = "The search results do not hold the answer."

_LINK = re.compile(r"!?\[((?:[^\[\]\\]|\\.){0,500}+)\]\(\w+:(?:[^()\s]++|\([^()\s]*+\))*+\)")
_QUOTED_CHARS = 300
_QUOTING_SECONDS = 1.5  # kept back from the model, so that there is always time to quote


class Answer(Struct, frozen=True):
    text: str
    warnings: list[str] = []
    degraded: bool = False  # a model is set, and it failed


class _Size(Struct, frozen=True):
    length: str
    source_tokens: int
    reply_tokens: int
    seconds: float
    quotes: int


_SIZES = {
    "basic": _Size("in one to three sentences", 3000, 500, 20, 1),
    "advanced": _Size("in detail, in up to three paragraphs", 8000, 1200, 40, 3),
}


class Answerer:
    def __init__(self, llm: LLM | None, ranker: Ranker) -> None:
        self._llm = llm
        self._ranker = ranker

    async def answer(
        self, query: str, results: Sequence[SearchResult], depth: Depth, context: RequestContext
    ) -> Answer:
        """Never raises: a search does not fail for its answer."""
        size = _SIZES[depth]
        excerpts = [
            prompts.Excerpt(number, result["title"][:200], passage)
            for number, result in enumerate(results, 1)
            for passage in passages_of(result)
        ]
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
        warning = f"The answer is quoted from the results, because {reason}."
        return Answer(quote or NOT_FOUND, [warning], degraded=self._llm is not None)

    async def _quote(self, query: str, passages: list[str], most: int, context: RequestContext) -> str:
        quotes: list[str] = []
        while passages and len(quotes) < most:
            quote = await self._ranker.quote(query, passages, max_chars=_QUOTED_CHARS, context=context)
            if not quote:
                break
            quotes.append(quote)
            passages = [passage for passage in passages if quote not in passage]
        return "\n\n".join(quotes)


def passages_of(result: SearchResult) -> list[str]:
    """Without links' addresses, which would crowd out the words."""
    content = _LINK.sub(r"\1", result["content"])
    return [passage for passage in content.split(join_passages(["", ""])) if passage.strip()]


async def _write(
    llm: LLM, query: str, excerpts: list[prompts.Excerpt], size: _Size, context: RequestContext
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
        return Answer(text, ["The answer is cut short, because the model ran out of tokens."])
    raise ModelFailed("the model ran out of tokens")
