"""Deciding what to search for. A model proposes; nothing that it says is taken on trust."""

import re
from collections.abc import Iterable
from datetime import date

from lagotto.context import RequestContext
from lagotto.llm import LLM, ModelFailed, Prompt, prompts
from lagotto.operations.research import structure
from lagotto.operations.research.citations import excerpts_of
from lagotto.operations.research.state import ResearchState, StepRecord

_MAX_QUERY_CHARS = 400
_REPLY_TOKENS = 400
_REVIEW_SOURCE_TOKENS = 8000
_FORMAT = 'Reply with JSON alone, in the form {"queries": ["...", "..."]}. Each query is a few words.'


def parts_of(question: str) -> list[str]:
    """The separate questions in a text, or else the text itself, cut to what an engine takes."""
    sentences = re.split(r"(?<=[.!?؟])\s+(?=[^a-z])|(?<=[。？])|\n", question)
    asked = [sentence for sentence in sentences if sentence.rstrip().endswith(("?", "？", "؟"))]
    # The whole comes first, as its other sentences give the parts their context.
    return _distinct([question, *asked] if len(asked) > 1 or len(question) > _MAX_QUERY_CHARS else [question])


async def plan(llm: LLM | None, state: ResearchState, context: RequestContext) -> StepRecord:
    spec, most = state.spec, state.budget.first_searches
    plain = parts_of(spec.question)[:most]
    if llm is None:
        return StepRecord("search", plain)
    count = f"up to {most}" + (": two or three for a narrow question" if spec.model == "auto" else "")
    instructions = (
        "You plan web research. Split the question into the sub-questions that an answer needs, and write "
        f"one search query for each ({count}). {_FORMAT} Today is {date.today()}."
    )
    data = question_for(llm, state)
    if spec.output_schema:
        fields = ", ".join(spec.output_schema["properties"])
        data += "\nThe answer will have these fields:\n" + prompts.fenced("schema", fields[:500])
    queries, tokens, failure = await _propose(llm, instructions, data, context)
    if not queries:
        warning = f"The question was searched as it stands, because {failure or 'the model planned nothing'}."
        return StepRecord("search", plain, warnings=[warning], tokens=tokens)
    return StepRecord("search", queries[:most], tokens=tokens)


async def review(llm: LLM, state: ResearchState, context: RequestContext) -> StepRecord:
    """Look for gaps in what was read."""
    budget = state.budget
    most = min(budget.searches - len(state.searched), budget.first_searches)
    instructions = (
        f"You review web research. Write up to {most} new search queries for what the question needs and "
        f"the sources lack, or none if they suffice. {_FORMAT} {prompts.UNTRUSTED}"
    )
    searched = prompts.clip("\n".join(state.searched), llm.context_tokens // 8)
    closing = f"{prompts.fenced('searched', searched)}\n{question_for(llm, state)}"
    room = llm.context_tokens - _REPLY_TOKENS - prompts.count_tokens(instructions + closing)
    # Queries go to search engines, so the model that writes them never sees the caller's files.
    public = [passage for passage in state.passages() if not passage.source.is_file]
    excerpts, _ = excerpts_of(public, min(room, _REVIEW_SOURCE_TOKENS))
    data = f"{prompts.sources(excerpts)}\n{closing}"
    queries, tokens, failure = await _propose(llm, instructions, data, context)
    fresh = _distinct([*state.searched, *queries])[len(state.searched) :][:most]
    warnings = [f"No gaps were looked for, because {failure}."] if failure else []
    return StepRecord("search" if fresh else "write", fresh, warnings=warnings, tokens=tokens)


def question_for(llm: LLM, state: ResearchState) -> str:
    return prompts.fenced("question", prompts.clip(state.spec.question, llm.context_tokens // 5))


async def _propose(
    llm: LLM, instructions: str, data: str, context: RequestContext
) -> tuple[list[str], int, str | None]:
    """The model's queries, the tokens that they cost, and why there are none if it failed."""
    try:
        reply = await llm.complete(Prompt(instructions, data, _REPLY_TOKENS), context)
    except ModelFailed as failure:
        return [], 0, str(failure)
    proposed = (structure.first_object(reply.text) or {}).get("queries")
    if not isinstance(proposed, list):
        return [], reply.tokens, "the model's reply was not a list of queries"
    texts = (item.get("query") if isinstance(item, dict) else item for item in proposed)
    return (
        _distinct(text for text in texts if isinstance(text, str) and re.search(r"\w", text)),
        reply.tokens,
        None,
    )


def _distinct(queries: Iterable[str]) -> list[str]:
    kept: dict[str, str] = {}
    for query in queries:
        query = " ".join(query.split())[:_MAX_QUERY_CHARS].rstrip()
        kept.setdefault(query.casefold(), query)
    return list(kept.values())
