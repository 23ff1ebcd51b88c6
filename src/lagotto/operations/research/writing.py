"""The report: a model's prose, a model's object, or a digest of the best passages."""

import asyncio
import json
from datetime import date

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.llm import LLM, Completion, ModelFailed, Prompt, prompts
from lagotto.operations.answer import NO_MODEL
from lagotto.operations.research import structure
from lagotto.operations.research.citations import Citations, excerpts_of, literal, without_unknown_marks
from lagotto.operations.research.planning import parts_of, question_for
from lagotto.operations.research.state import ResearchState, SourcedPassage, StepRecord
from lagotto.operations.research.types import ReportSource, ResearchReport
from lagotto.ranking import Ranker
from lagotto.types import Notice

_DIGEST_SECONDS = 10  # kept back from the model
_DIGEST_CANDIDATES = 60
_RELEVANT = 0.5
_NOTHING = "no source on this question could be read"
_RULES = f"Use only the sources, and write in the language of the question. {prompts.UNTRUSTED}"


class _ReportLength(Struct, frozen=True):
    words: int
    tokens: int
    digest_passages: int


_LENGTHS = {
    "short": _ReportLength(300, 1200, 4),
    "standard": _ReportLength(900, 3000, 10),
    "long": _ReportLength(2000, 6000, 20),
}


class ReportWriter:
    """Writes one job's report, from what it has read."""

    def __init__(
        self, llm: LLM | None, ranker: Ranker, state: ResearchState, context: RequestContext
    ) -> None:
        self._llm = llm
        self._ranker = ranker
        self._state = state
        self._context = context
        self._spec = state.spec
        self._length = _LENGTHS[state.spec.output_length]
        self._passages = state.passages()
        self._tokens = 0
        self._notices: list[Notice] = []

    async def write(self) -> StepRecord:
        if not self._passages:
            last_trouble = [str(notice) for notice in self._state.notices[-1:]]
            return self._failed(". ".join([_NOTHING, *last_trouble]))
        try:
            return self._succeeded(await self._by_model())
        except ModelFailed as failure:
            reason = str(failure)
        if self._spec.output_schema:
            return self._failed(f"the report could not be given output_schema's shape, because {reason}")
        self._notices = [Notice("answer", f"The report is a digest of quoted passages, because {reason}.")]
        if digest := await self._digest():
            return self._succeeded(digest)
        return self._failed(_NOTHING)

    def _succeeded(self, report: ResearchReport) -> StepRecord:
        return StepRecord("close", report=report, notices=self._notices, tokens=self._tokens)

    def _failed(self, error: str) -> StepRecord:
        return StepRecord("close", error=error, tokens=self._tokens)

    async def _by_model(self) -> ResearchReport:
        if self._llm is None:
            raise ModelFailed(NO_MODEL)
        if self._spec.output_schema:
            return await self._object(self._llm)
        return await self._prose(self._llm)

    async def _prose(self, llm: LLM) -> ResearchReport:
        instructions = (
            f"Write a report of about {self._length.words} words in Markdown that answers the question. "
            "Begin with the answer. After each claim, cite its sources by number, like [1] or [2][3]. "
            "Say where sources disagree, and what they leave open. Add no links and no list of sources."
        )
        reply, sources = await self._ask(llm, instructions)
        draft = reply.text
        if reply.cut:
            draft = prompts.whole_sentences(draft)
            message = "The report is cut short, because the model ran out of tokens."
            self._notices.append(Notice("answer", message))
        citations = Citations(sources, self._spec.citation_format)
        evidence = "\n".join(passage.text for passage in self._passages)
        body = await asyncio.to_thread(citations.checked, draft, evidence)
        if not citations.cited:
            raise ModelFailed("the model's report cited none of the sources")
        return citations.report(body)

    async def _object(self, llm: LLM) -> ResearchReport:
        schema = self._spec.output_schema or {}
        instructions = (
            "Answer the question with one JSON object that fits the JSON Schema in <schema>, and nothing "
            "else. Add no citations. Leave out an optional field that the sources do not support."
        )
        shape = prompts.fenced("schema", json.dumps(schema, ensure_ascii=False, separators=(",", ":")))
        fault: str | None = None
        for _ in range(2):
            retry = f"\nYour last reply was refused:\n{prompts.fenced('schema', fault)}" if fault else ""
            reply, sources = await self._ask(llm, instructions, shape + retry)
            if (found := structure.first_object(reply.text)) is None:
                fault = "it was cut short" if reply.cut else "it was not a JSON object"
                continue
            content = without_unknown_marks(found, len(sources))
            if (fault := await asyncio.to_thread(structure.fault, content, schema)) is None:
                return ResearchReport(content, sources)
        raise ModelFailed(f"the model's reply did not fit it ({fault})")

    async def _ask(self, llm: LLM, task: str, addition: str = "") -> tuple[Completion, list[ReportSource]]:
        instructions = f"{task} {_RULES} Today is {date.today()}."
        closing = f"{question_for(llm, self._state)}\n{addition}"
        window = min(llm.context_tokens, self._state.tokens_left - self._tokens)
        reply_tokens = min(self._length.tokens, window // 3)
        room = window - reply_tokens - prompts.count_tokens(instructions + closing)
        excerpts, sources = excerpts_of(self._passages, min(room, self._state.budget.source_tokens))
        if not excerpts:
            raise ModelFailed("the prompt leaves no room for sources (see ANSWER_CONTEXT)")
        prompt = Prompt(instructions, f"{prompts.sources(excerpts)}\n{closing}", reply_tokens)
        reply = await llm.complete(prompt, self._context.reserving(_DIGEST_SECONDS))
        self._tokens += reply.tokens
        return reply, sources

    async def _digest(self) -> ResearchReport | None:
        """Passages are chosen by the caller's own words, so a model's stray queries cannot steer it."""
        sections = await self._sections()
        if not sections:
            return None
        quoted = list(dict.fromkeys(passage.source for best in sections.values() for passage in best))
        citations = Citations(quoted, self._spec.citation_format)
        blocks = ["*This is a digest of passages quoted from the sources. No language model wrote it.*"]
        for part, best in sections.items():
            blocks.append(f"## {literal(part)}")
            blocks += [f"> {literal(passage.text)} {citations.mark(passage.source)}" for passage in best]
        return citations.report("\n\n".join(blocks))

    async def _sections(self) -> dict[str, list[SourcedPassage]]:
        """Each question's best passages. A passage goes to the question that it answers best."""
        parts = parts_of(self._spec.question)[: self._state.budget.searches_per_round]
        parts = parts[1:] or parts  # the first is the whole question
        passages = self._passages[:_DIGEST_CANDIDATES]
        texts = [f"{passage.source.title}\n{passage.text}" for passage in passages]
        scores = {part: await self._ranker.score(part, texts, self._context) for part in parts}
        most = max(self._length.digest_passages // len(parts), 1)
        sections = {}
        for part in parts:
            if best := _best_for(part, scores)[:most]:
                sections[part] = [passages[index] for index in best]
        return sections


def _best_for(part: str, scores: dict[str, list[float]]) -> list[int]:
    """The indexes of the relevant passages that answer `part` better than any other part, best first."""
    own_scores = scores[part]
    least_score = min(_RELEVANT, max(own_scores) / 2)
    chosen = []
    for index, score in enumerate(own_scores):
        best_part = max(scores, key=lambda other: scores[other][index])
        if best_part == part and score > least_score:
            chosen.append(index)
    return sorted(chosen, key=own_scores.__getitem__, reverse=True)
