"""Ranking, measured in-process: accuracy, calibration, time, quoted answers and crawl topics.

    python bench/ranking.py --questions DIR    # DIR holds queries.jsonl.gz and documents.jsonl.gz
    python bench/ranking.py --technical        # needs Debian's python3.11-doc

A query has `id`, `set`, `query`, `candidates` (in the engine's order), `relevant` and `answers`; a document
has `id`, `lang`, `title` and `text`. Run `lagotto models` first. The ranker's weights were chosen on the
queries that `--part tuning` selects, so `--part held-out` is the fair figure.
"""

import argparse
import asyncio
import gzip
import json
import re
import time
import unicodedata
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean, quantiles

import psutil

from lagotto.context import RequestContext
from lagotto.markdown import without_links
from lagotto.ranking import Candidate, Ranker
from lagotto.reading.read import read
from lagotto.settings import Settings
from lagotto.types import Document, ReadOptions

LIBRARY = Path("/usr/share/doc/python3.11/html/library")
LABELS = Path(__file__).with_name("technical_queries.json")


@dataclass
class Question:
    set: str
    query: str
    candidates: list[Candidate]
    relevant: set[int]
    answers: list[str]

    def is_answered_by(self, text: str) -> bool:
        return any(letters(answer) in letters(text) for answer in self.answers)


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def labelled_questions(folder: Path, part: str) -> list[Question]:
    def records(name: str) -> list[dict]:
        with gzip.open(folder / f"{name}.jsonl.gz") as lines:
            return [json.loads(line) for line in lines]

    def candidate(page: dict, position: int) -> Candidate:
        blocks = [f"# {page['title']}", *(" ".join(line.split()) for line in page["text"].split("\n"))]
        markdown = "\n\n".join(filter(None, blocks))
        return Candidate(page["title"], markdown, position, page["text"][:160], page["lang"])

    pages = {page["id"]: page for page in records("documents")}
    return [
        Question(
            query["set"],
            query["query"],
            [candidate(pages[name], position) for position, name in enumerate(query["candidates"])],
            {query["candidates"].index(name) for name in query["relevant"]},
            query["answers"],
        )
        for query in records("queries")
        if part in ("all", "tuning" if zlib.crc32(query["id"].encode()) % 3 else "held-out")
    ]


def read_library() -> dict[str, Document]:
    return {
        path.stem: read(path.read_bytes(), "text/html", f"https://docs.test/{path.name}", ReadOptions())
        for path in sorted(LIBRARY.glob("*.html"))
    }


def technical_questions(library: dict[str, Document]) -> list[Question]:
    """Each right page, beside the seven others that use the query's words most, with no engine order."""
    words = {name: Counter(re.findall(r"\w+", page.content.lower())) for name, page in library.items()}
    questions = []
    for label in json.loads(LABELS.read_bytes())["queries"]:
        asked = re.findall(r"\w+", label["query"].lower())
        overlap = {name: sum(n[word] / (n[word] + 2) for word in asked) for name, n in words.items()}
        rivals = sorted(overlap.keys() - {label["page"]}, key=lambda name: (-overlap[name], name))[:7]
        names = sorted([label["page"], *rivals])
        candidates = [
            Candidate(library[name].title, without_links(library[name].content), language="en")
            for name in names
        ]
        question = Question(
            "technical", label["query"], candidates, {names.index(label["page"])}, label["answers"]
        )
        assert question.is_answered_by(library[label["page"]].content), f"a wrong label: {label}"
        questions.append(question)
    return questions


def cpu_seconds() -> float:
    """Of this process and its children. On one idle core, it is also the time that passes."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


async def measure_questions(ranker: Ranker, questions: list[Question], effort: str) -> None:
    async def rank(question: Question, candidates: list[Candidate], passages: int) -> list:
        ranking = await ranker.rank(
            question.query,
            candidates,
            passages=passages,
            effort=effort,
            context=RequestContext.with_timeout(120),
        )
        assert not ranking.warnings, ranking.warnings
        return ranking.pages

    for question in {question.set: question for question in questions}.values():  # loads the models
        await rank(question, question.candidates, 1)
    table = defaultdict(lambda: defaultdict(list))
    for question in questions:
        (first, *_) = await rank(question, question.candidates, 1)
        began = cpu_seconds()
        pages = await rank(question, question.candidates, 3)
        milliseconds = 1000 * (cpu_seconds() - began)
        passages = [passage for page in pages[:5] for passage in page.passages]
        quote = await ranker.quote(
            question.query, passages, max_chars=300, context=RequestContext.with_timeout(120)
        )
        figures = {
            "top1": [question.is_answered_by("".join(first.passages)[:500])],
            "top3": [question.is_answered_by("".join(pages[0].passages)[:1500])],
            "right page": [first.index in question.relevant],
            "quote": [question.is_answered_by(quote)],
            "right>0.5": [page.score > 0.5 for page in pages if page.index in question.relevant],
            "other>0.5": [page.score > 0.5 for page in pages if page.index not in question.relevant],
            "cpu ms": [milliseconds],
        }
        for name, values in figures.items():
            table[question.set][name] += values
            table["all"][name] += values
    print(f"{effort:10}{'queries':>8}", *(f"{name:>10}" for name in table["all"]), f"{'p95 ms':>8}")
    for name, row in sorted(table.items()):
        means = (f"{fmean(values):10.3f}" for values in row.values())
        p95 = quantiles(row["cpu ms"], n=20, method="inclusive")[-1]
        print(f"{name:10}{len(row['top1']):8}", *means, f"{p95:8.0f}")


async def measure_topics(ranker: Ranker, library: dict[str, Document]) -> None:
    """How well `score` tells each topic's pages from the rest, by what a link to them would show."""
    links = [f"{page.title.split(' — Python')[0]} library {name}" for name, page in library.items()]
    await ranker.score("warm up", ["the model"], RequestContext.with_timeout(120))
    precision, recall, seconds = [], [], []
    for label in json.loads(LABELS.read_bytes())["topics"]:
        began = cpu_seconds()
        scores = await ranker.score(label["instruction"], links, RequestContext.with_timeout(120))
        seconds.append(cpu_seconds() - began)
        wanted = [any(fnmatch(name, pattern) for pattern in label["pages"]) for name in library]
        precision += [right for right, score in zip(wanted, scores, strict=True) if score >= 0.5]
        recall += [score >= 0.5 for right, score in zip(wanted, scores, strict=True) if right]
    print(f"topics: precision {fmean(precision):.2f}, recall {fmean(recall):.2f} at 0.5;", end=" ")
    print(f"{1000 * seconds[0] / len(links):.2f} cpu ms for a link not seen before")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--questions", type=Path, metavar="DIR")
    parser.add_argument("--part", choices=["all", "tuning", "held-out"], default="all")
    parser.add_argument("--technical", action="store_true")
    parser.add_argument("--effort", choices=["lexical", "light", "full"], default="full")
    options = parser.parse_args()
    if not options.questions and not options.technical:
        parser.error("give --questions DIR, --technical, or both")
    ranker = Ranker(Settings(workers=1, rerank="off" if options.effort == "lexical" else "auto"))
    try:
        if options.questions:
            await measure_questions(
                ranker, labelled_questions(options.questions, options.part), options.effort
            )
        if options.technical:
            library = read_library()
            await measure_questions(ranker, technical_questions(library), options.effort)
            await measure_topics(ranker, library)
    finally:
        await ranker.aclose()


if __name__ == "__main__":
    asyncio.run(main())
