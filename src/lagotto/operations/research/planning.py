"""Deciding what to search for. A model proposes; nothing that it says is taken on trust."""

import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from lagotto.context import RequestContext
from lagotto.llm import LLM, ModelFailed, Prompt, prompts
from lagotto.operations.research import structure
from lagotto.operations.research.citations import excerpts_of
from lagotto.operations.research.state import ResearchState, StepRecord
from lagotto.types import Notice

_MAX_QUERY_CHARS = 400
_REPLY_TOKENS = 400
_REVIEW_SOURCE_TOKENS = 8000
_FORMAT = 'Reply with JSON alone, in the form {"queries": ["...", "..."]}. Each query is a few words.'
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?؟])\s+(?=[^a-z])|(?<=[。？])|\n")


class _ProposedQueries(NamedTuple):
    queries: list[str]
    tokens: int  # that they cost
    failure: str | None = None  # why there are none, if the model failed


def parts_of(question: str) -> list[str]:
    """The separate questions in a text, or else the text itself, cut to what an engine takes."""
    sentences = _SENTENCE_BOUNDARY.split(question)
    asked = [sentence for sentence in sentences if sentence.rstrip().endswith(("?", "？", "؟"))]
    if len(asked) > 1 or len(question) > _MAX_QUERY_CHARS:
        # The whole comes first, as its other sentences give the parts their context.
        return _distinct([question, *asked])
    return _distinct([question])


async def plan(llm: LLM | None, state: ResearchState, context: RequestContext) -> StepRecord:
    spec, most = state.spec, state.budget.searches_per_round
    as_it_stands = parts_of(spec.question)[:most]
    if llm is None:
        return StepRecord("search", as_it_stands)
    count = f"up to {most}"
    if spec.depth == "auto":
        count += ": two or three for a narrow question"
    instructions = (
        "You plan web research. Split the question into the sub-questions that an answer needs, and write "
        f"one search query for each ({count}). {_FORMAT} Today is {date.today()}."
    )
    data = question_for(llm, state)
    if spec.output_schema:
        fields = ", ".join(spec.output_schema["properties"])
        data += "\nThe answer will have these fields:\n" + prompts.fenced("schema", fields[:500])
    proposed = await _propose(llm, instructions, data, context)
    if not proposed.queries:
        reason = proposed.failure or "the model planned nothing"
        notice = Notice("answer", f"The question was searched as it stands, because {reason}.")
        return StepRecord("search", as_it_stands, notices=[notice], tokens=proposed.tokens)
    return StepRecord("search", proposed.queries[:most], tokens=proposed.tokens)


async def review(llm: LLM, state: ResearchState, context: RequestContext) -> StepRecord:
    """Look for gaps in what was read."""
    budget = state.budget
    most = min(budget.searches - len(state.searched), budget.searches_per_round)
    instructions = (
        f"You review web research. Write up to {most} new search queries for what the question needs and "
        f"the sources lack, or none if they suffice. {_FORMAT} {prompts.UNTRUSTED}"
    )
    searched = prompts.clip("\n".join(state.searched), llm.context_tokens // 8)
    closing = f"{prompts.fenced('searched', searched)}\n{question_for(llm, state)}"
    room = llm.context_tokens - _REPLY_TOKENS - prompts.count_tokens(instructions + closing)
    # Queries go to search engines, so the model that writes them never sees the caller's files.
    public = [passage for passage in state.passages() if not passage.source.is_attachment]
    excerpts, _ = excerpts_of(public, min(room, _REVIEW_SOURCE_TOKENS))
    proposed = await _propose(llm, instructions, f"{prompts.sources(excerpts)}\n{closing}", context)
    if proposed.failure:
        notice = Notice("answer", f"No gaps were looked for, because {proposed.failure}.")
        return StepRecord("write", notices=[notice], tokens=proposed.tokens)
    done = {query.casefold() for query in state.searched}
    new_queries = [query for query in proposed.queries if query.casefold() not in done]
    return StepRecord("search" if new_queries else "write", new_queries[:most], tokens=proposed.tokens)


def question_for(llm: LLM, state: ResearchState) -> str:
    return prompts.fenced("question", prompts.clip(state.spec.question, llm.context_tokens // 5))


async def _propose(llm: LLM, instructions: str, data: str, context: RequestContext) -> _ProposedQueries:
    try:
        reply = await llm.complete(Prompt(instructions, data, _REPLY_TOKENS), context)
    except ModelFailed as failure:
        return _ProposedQueries([], 0, str(failure))
    items = (structure.first_object(reply.text) or {}).get("queries")
    if not isinstance(items, list):
        return _ProposedQueries([], reply.tokens, "the model's reply was not a list of queries")
    queries = []
    for item in items:
        query = item.get("query") if isinstance(item, dict) else item
        if isinstance(query, str) and re.search(r"\w", query):
            queries.append(query)
    return _ProposedQueries(_distinct(queries), reply.tokens)


def _distinct(queries: Iterable[str]) -> list[str]:
    kept: dict[str, str] = {}
    for query in queries:
        query = " ".join(query.split())[:_MAX_QUERY_CHARS].rstrip()
        kept.setdefault(query.casefold(), query)
    return list(kept.values())
