"""The loop, with jobs in memory, a search that the test answers, and a model on loopback."""

import asyncio
import base64
import json
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from lagotto.api.tavily.research import get_research, research_response, research_spec, start_research
from lagotto.api.tavily.schema.research import ResearchLookup, ResearchRequest
from lagotto.context import Priority, RequestContext
from lagotto.errors import BadRequest, NotFound, RateLimited, SearchFailed, Unavailable
from lagotto.llm import connect, prompts
from lagotto.operations.research import Researcher, ResearchSteps
from lagotto.operations.research.planning import parts_of
from lagotto.operations.research.state import MINI, PRO
from lagotto.operations.search import RankedPage, SearchOutcome
from lagotto.operations.usage import OperationUsage
from lagotto.ranking import Ranker
from lagotto.settings import Settings
from lagotto.store.jobs import JobKey, JobManager
from lagotto.urls import Domain
from tests.llm.server import ModelServer, Say, Status
from tests.research.researcher import GAP, PAGES, PLAN, QUESTION, SCHEMA, researcher, task_of

pytestmark = pytest.mark.anyio


def page(name, title, *passages, read=True):
    content = " ".join(passages) if read else None
    return RankedPage(
        url=f"https://{name}.test/", title=title, score=1, passages=[*passages], content=content
    )


class Web:
    def __init__(self):
        self.requests = []
        self.contexts = []
        self.failing = ()
        self.slow = False
        self.open = asyncio.Event()
        self.open.set()
        self.results = [page(name, title, text) for name, (title, text) in PAGES.items()]

    async def search(self, spec, context):
        self.requests.append(spec)
        self.contexts.append(context)
        await self.open.wait()
        if spec.query in self.failing:
            raise SearchFailed("no engine answered: check SEARXNG_URL")
        pages = self.results
        if self.slow and not spec.fetch_timeout:
            pages = [replace(each, content=None) for each in pages]
        return SearchOutcome(OperationUsage("search"), pages)

    @property
    def queries(self):
        return [request.query for request in self.requests]


@pytest.fixture
def web():
    return Web()


@pytest.fixture
def model():
    with ModelServer() as server:
        server.reply = researcher
        yield server


@pytest.fixture
async def service(web, model):
    parts = []

    def service(**settings):
        """As much of an engine as research needs."""
        settings = Settings(**{"answer_base_url": model.url, "rerank": "off", **settings})
        llm, ranker, counted = connect(settings), Ranker(settings), []
        steps = ResearchSteps(web.search, llm, ranker, lambda *usage: counted.append(usage))
        jobs = JobManager([steps.job_kind(settings)])
        parts.extend([jobs, ranker, llm])
        return SimpleNamespace(jobs=jobs, research=Researcher(jobs, has_model=bool(llm)), counted=counted)

    yield service
    for part in filter(None, parts):
        await part.aclose()


def request(**fields):
    return ResearchRequest.parse({"input": QUESTION, **fields})


async def run(engine, lines=None, **fields):
    async def tell(line):
        if lines is not None:
            lines.append(line)

    spec = await research_spec(request(**fields))
    job = await engine.research.run(spec, RequestContext(owner="ann", project="alba"), tell)
    return research_response(job)


async def start(engine, owner):
    return (await start_research(engine, request(), RequestContext(owner=owner))).body["request_id"]


async def get(engine, job_id, owner):
    lookup = ResearchLookup(request_id=job_id, include_usage=True)
    return (await get_research(engine, lookup, RequestContext(owner=owner))).body


def file(name, body):
    return {"name": name, "data": base64.b64encode(body).decode(), "type": "base64"}


async def test_it_plans_searches_fills_a_gap_and_cites_only_what_it_read(service, web):
    report = await run(service())
    assert web.queries == [*PLAN, GAP]
    assert report["content"].startswith("They cost a lot [1]. Dogs find them [2]. Pigs can fly.")
    assert report["content"].endswith("[2] Truffle hunting dogs. <https://dogs.test/>\n")
    assert [source["url"] for source in report["sources"]] == ["https://prices.test/", "https://dogs.test/"]
    assert "warnings" not in report


async def test_each_step_is_told_in_a_line(service):
    await run(service(), lines := [])
    assert lines == [
        "Planning the research",
        "Planned 2 searches",
        f"Running 2 searches: {'; '.join(PLAN)}",
        "Read 3 sources",
        "Looking for gaps",
        "Planned 1 search",
        f"Running 1 search: {GAP}",
        "Read 3 sources",
        "Writing the report",
        "Wrote the report",
    ]


async def test_a_job_searches_in_the_background_and_is_counted_once_for_what_was_answered(service, web):
    web.failing = [GAP]
    report = await run(engine := service())
    assert {(context.owner, context.priority) for context in web.contexts} == {("ann", Priority.BACKGROUND)}
    [(context, usage)] = engine.counted
    assert (context.owner, context.project, context.id) == ("ann", "alba", report["request_id"])
    assert usage == OperationUsage("research", "mini", searches=len(PLAN), reported=True)


async def test_a_cancelled_job_has_failed_and_is_not_counted(service, web):
    web.open.clear()
    job_id = await start(engine := service(), "ann")
    await engine.jobs.cancel(JobKey("research", "ann", job_id))
    response = await get(engine, job_id, "ann")
    assert (response["status"], response["error"], engine.counted) == ("failed", "the job was cancelled", [])


async def test_a_rounds_searches_run_side_by_side(service, web):
    web.open.clear()
    running = asyncio.create_task(run(service()))
    async with asyncio.timeout(60):
        while len(web.requests) < len(PLAN):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    web.open.set()
    await running


async def test_when_no_page_comes_in_time_a_job_waits_longer(service, web):
    web.slow = True
    assert (await run(service()))["sources"]


async def test_a_page_known_only_by_its_snippet_is_no_source(service, web, model):
    web.results.append(page("late", "Late", QUESTION, read=False))
    await run(service())
    assert not any("Late" in asked.data for asked in model.asked)


async def test_with_no_model_the_report_is_a_digest_that_says_so(service, web, model):
    report = await run(service(answer_enabled=False))
    assert model.asked == []
    assert web.queries == [QUESTION]
    assert report["content"].startswith("*This is a digest")
    assert "smell them under oaks. [" in report["content"]
    assert "12" not in report["content"]  # the page's own footnote
    assert "ANSWER_BASE_URL" in report["warnings"][0]


async def test_a_digest_has_a_section_for_each_question(service):
    report = await run(service(answer_enabled=False), input="What do truffles cost? Which dogs smell them?")
    _, cost, dogs, _ = report["content"].split("## ")
    assert "3,000 euros" in cost.split("\n\n")[1]
    assert "trained dogs" in dogs


def test_a_question_is_split_only_where_it_asks_several_things():
    assert parts_of("Who is Dr. Who in the U.K. show?") == ["Who is Dr. Who in the U.K. show?"]
    assert parts_of("松露とは？値段は？")[1:] == ["松露とは？", "値段は？"]
    assert parts_of("Some context. " * 50 + "Why so?")[1:] == ["Why so?"]


@pytest.mark.parametrize(
    "reply",
    [
        Say("Sure! Truffles are a kind of chocolate."),
        Say('{"queries": "dogs"}'),
        Say('{"queries": [1, null, "...", {}]}'),
        Say('{"queries": ["truffle', "cut"),
        Say('{"a":' * 5000),
        Say("No.", "refused"),
        Status(401),
    ],
    ids=lambda reply: str(reply)[:40],
)
async def test_a_model_that_is_of_no_use_still_leaves_a_cited_digest(service, web, model, reply):
    model.reply = lambda asked: reply
    report = await run(service())
    assert web.queries == [QUESTION]
    assert report["content"].startswith("*This is a digest")
    assert report["sources"]
    assert report["warnings"][0].startswith("The question was searched as it stands")
    assert [task_of(asked) for asked in model.asked] == ["plan", "write"]


@pytest.mark.parametrize(("size", "budget"), [("mini", MINI), ("pro", PRO), ("auto", PRO)])
async def test_a_model_that_always_wants_more_is_held_to_the_budget(service, web, model, size, budget):
    def greedy(asked):
        queries = [f"truffles {len(model.asked)} {n}" for n in range(50)]
        return researcher(asked) if task_of(asked) == "write" else Say(json.dumps({"queries": queries}))

    model.reply = greedy
    web.results += [page(n, "More", f"{n} " + "word " * 100) for n in range(400)]
    await run(service(answer_context=1_000_000), model=size, output_length="long")
    assert len(web.queries) == budget.searches
    spent = [prompts.count_tokens(a.instructions + a.data) + a.body["max_tokens"] for a in model.asked]
    assert budget.source_tokens < sum(spent) <= budget.tokens


async def test_every_prompt_fits_a_small_window(service, web, model):
    web.results[0] = page("dogs", PAGES["dogs"][0], *(f"{n} " + "松露" * 200 for n in range(30)))
    await run(service(answer_context=2048), input="Why truffles? " * 700, output_length="long")
    assert [task_of(asked) for asked in model.asked] == ["plan", "review", "write"]
    for asked in model.asked:
        assert prompts.count_tokens(asked.instructions + asked.data) + asked.body["max_tokens"] <= 2048


async def test_output_length_sets_the_size_that_is_asked_for(service, model):
    await run(service(), output_length="short")
    assert "about 300 words" in model.asked[-1].instructions


async def test_a_truncated_report_keeps_its_whole_sentences(service, model):
    cut = Say("Dogs do [1]. And th", "cut")
    model.reply = lambda asked: cut if task_of(asked) == "write" else researcher(asked)
    report = await run(service())
    assert report["content"].startswith("Dogs do [1].\n\n## Sources")
    assert "cut short" in report["warnings"][-1]


async def test_one_failed_search_is_a_warning_and_all_are_a_failure(service, web):
    web.failing = [GAP]
    assert "SEARXNG_URL" in (await run(service()))["warnings"][0]
    web.failing = [*PLAN, GAP]
    with pytest.raises(SearchFailed, match=r"no source .* SEARXNG_URL"):
        await run(service())


async def test_an_internal_error_fails_the_job_and_logs_no_question(service, web, caplog):
    web.results = ["truffle"]
    with pytest.raises(SearchFailed, match="internal error"):
        await run(service())
    assert "AttributeError" in caplog.text
    assert "truffle" not in caplog.text


async def test_included_domains_are_preferred_and_excluded_ones_blocked(service, web):
    await run(service(), include_domains="https://Dogs.test", exclude_domains=["spam.test"])
    for asked in web.requests:
        assert (asked.preferred_domains, asked.only_domains) == ([Domain.parse("dogs.test")], [])
        assert asked.excluded_domains == [Domain.parse("spam.test")]


async def test_a_structured_report_is_validated_and_repaired_once(service, model):
    replies = [Say('{"animal": 7}'), Say('{"animal": "dog [1] [44]"}')]
    model.reply = lambda asked: replies.pop(0) if task_of(asked) == "object" else researcher(asked)
    report = await run(service(), output_schema=SCHEMA)
    assert report["content"] == {"animal": "dog [1]"}
    assert "7 is not of type 'string'" in model.asked[-1].data


async def test_an_object_that_never_fits_fails_the_job(service, model):
    model.reply = lambda asked: Say("{}")
    with pytest.raises(SearchFailed, match="'animal' is a required property"):
        await run(service(), output_schema=SCHEMA)


async def test_a_schema_with_no_model_is_refused_by_naming_the_settings(service):
    with pytest.raises(BadRequest, match=r"output_schema.*ANTHROPIC_API_KEY"):
        await run(service(answer_enabled=False), output_schema=SCHEMA)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_file_is_a_source_in_any_unicode_encoding(service, web, encoding):
    web.results = []
    notes = file("My notes.MD", "Our truffles cost 5 €\r\nand are found by Rex.".encode(encoding))
    notes["data"] = "data:text/plain;base64," + notes["data"].rstrip("=")
    report = await run(service(answer_enabled=False), files=[notes])
    assert "> Our truffles cost 5 € and are found by Rex. [1]" in report["content"]
    assert report["sources"] == [{"title": "My notes.MD", "url": "file:My%20notes.MD", "favicon": None}]


async def test_the_model_that_writes_queries_never_sees_the_files(service, model):
    await run(service(), files=[file("plan.txt", b"Our secret truffle prices.")])
    assert [task_of(asked) for asked in model.asked if "secret" in asked.data] == ["write"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"input": " "}, "input: required"),
        ({"model": "huge"}, "model: must be 'mini', 'pro' or 'auto'"),
        ({"exclude_domains": [f"{n}.test" for n in range(21)]}, "exclude_domains: .* 20"),
        ({"files": [file("a.txt", b"a")] * 6}, "files: .* 5"),
        ({"files": [file("a.pdf", b"a")]}, r"files\[0\].name: must end in"),
        ({"files": [{"name": "a.txt", "data": "not base64!"}]}, "must be base64"),
        ({"files": [file("a.txt", "café noir".encode("latin-1"))]}, "save the file as UTF-8"),
        ({"files": [file("a.txt", b"a " * 40_001)] * 2}, "80,000 words"),
        ({"output_schema": "{"}, "output_schema: must be a JSON Schema"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_request_is_refused_before_any_work(service, web, fields, cause):
    with pytest.raises(BadRequest, match=cause):
        await run(service(), **fields)
    assert web.requests == []


async def test_unfinished_jobs_are_bounded_for_each_key_and_in_all(service, web):
    web.open.clear()
    engine = service(answer_enabled=False, research_jobs=2)
    for owner in ["ann", "bob"] * 50:
        await start(engine, owner)
    for owner, refusal in [("ann", RateLimited), ("cy", Unavailable)]:
        with pytest.raises(refusal) as refused:
            await start(engine, owner)
        assert refused.value.retry_after
    assert len(web.requests) == 2


async def test_a_job_is_its_owners_alone_and_only_for_a_time(service, monkeypatch):
    engine = service(answer_enabled=False, research_keep_hours=1)
    job_id = (await run(engine))["request_id"]
    assert (await get(engine, job_id, "ann"))["usage"] == {"credits": 4}
    with pytest.raises(NotFound):
        await get(engine, job_id, "bob")
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(NotFound, match="deleted after"):
        await get(engine, job_id, "ann")
