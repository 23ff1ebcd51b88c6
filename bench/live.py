"""Search APIs side by side on the real web: facts found, the official source found, and latency.

    export TAVILY_API_KEY=...
    python -m bench.live questions.jsonl --server lagotto=http://localhost:8000 --server tavily=URL

Each question goes to each server, and costs what that server charges. A server's key is read from
NAME_API_KEY. bench/README.md describes the question file.
"""

import argparse
import csv
import random
import re
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, median

from bench.compare.data import DataError, holds, read_lines
from bench.compare.subject import Api, SubjectFailed
from bench.report import Figure, Report, note, percent, percentile
from lagotto import urls
from lagotto.errors import BadUrl

_FAILURES_IN_A_ROW = 5


@dataclass
class Question:
    query: str
    answers: list[str]
    sources: list[urls.Domain]


@dataclass
class Outcome:
    query: str
    fact: bool | None  # None when the question gives no answer to look for
    source: bool | None
    seconds: float | None = None
    characters: int = 0
    error: str | None = None


def read_questions(file):
    try:
        if file.suffix.lower() == ".csv":
            questions = list(_from_simpleqa(file))
        else:
            questions = [
                Question(line["query"], _texts(line, "answers"), _domains(_texts(line, "sources")))
                for line in read_lines(file, "query")
            ]
    except (OSError, UnicodeError, csv.Error, BadUrl) as error:
        raise DataError(f"{file}: {error}") from None
    if not questions:
        raise DataError(f"{file} holds no questions")
    return questions


def _from_simpleqa(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, restval="")
        if not {"problem", "answer"} <= set(rows.fieldnames or ()):
            raise DataError(f"{file} needs SimpleQA's columns, `problem` and `answer`")
        for row in rows:
            hosts = re.findall(
                r"https?://([\w-]+(?:\.[\w-]+)+)", row.get("metadata", "") + row.get("urls", "")
            )
            if row["problem"].strip():
                yield Question(row["problem"], [row["answer"]], _domains(hosts))


def _texts(line, name):
    value = line.get(name, [])
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]


def _domains(entries):
    return [urls.Domain.parse(entry) for entry in entries]


def ask(api, question, **fields):
    """A failure counts as a miss: the caller got no fact."""
    began, results, error = time.monotonic(), [], None
    try:
        results = api.ask("/search", query=question.query, **fields)["results"][: fields["max_results"]]
    except SubjectFailed as failure:
        error = str(failure)
    seconds = None if error else time.monotonic() - began
    texts = [f"{result.get('title') or ''}\n{result.get('content') or ''}" for result in results]
    fact = any(holds(text, question.answers) for text in texts)
    source = any(urls.covered(result["url"], question.sources) for result in results)
    return Outcome(
        question.query,
        fact if question.answers else None,
        source if question.sources else None,
        seconds,
        sum(map(len, texts)),
        error,
    )


def figures_of(outcomes):
    figures = {Figure("Searches that failed", "%", "lower"): percent(bool(o.error) for o in outcomes)}
    if facts := [o.fact for o in outcomes if o.fact is not None]:
        figures[Figure("Fact found", "%", "higher")] = percent(facts)
    if sources := [o.source for o in outcomes if o.source is not None]:
        figures[Figure("Official source found", "%", "higher")] = percent(sources)
    if answered := [o for o in outcomes if not o.error]:
        seconds = [o.seconds for o in answered]
        figures[Figure("Latency, median", "s", "lower")] = median(seconds)
        figures[Figure("Latency, 95th percentile", "s", "lower")] = percentile(seconds, 0.95)
        # More text finds more facts, and costs the caller more tokens.
        figures[Figure("Text returned", "characters a search")] = mean(o.characters for o in answered)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path, help="JSON Lines, or SimpleQA's CSV")
    parser.add_argument("--server", action="append", required=True, metavar="NAME=URL", help="repeatable")
    parser.add_argument("--limit", type=int, default=100, help="the most questions to ask (100)")
    parser.add_argument("--seed", type=int, default=0, help="picks them")
    parser.add_argument("--depth", default="advanced", help="the search_depth (advanced)")
    parser.add_argument("--max-results", type=int, default=5)
    parser.add_argument(
        "--pause", type=float, default=2, help="seconds between questions, to spare engines (2)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures and each outcome")
    options = parser.parse_args()
    servers = dict(text.partition("=")[::2] for text in options.server)
    if len(servers) < len(options.server) or not all(re.match("https?://", url) for url in servers.values()):
        parser.error("write each --server as NAME=URL, with a name of its own")
    if options.limit < 1:
        parser.error("--limit must be at least 1")
    try:
        questions = read_questions(options.questions)
    except DataError as error:
        parser.error(str(error))
    questions = random.Random(options.seed).sample(questions, min(options.limit, len(questions)))

    fields = {"search_depth": options.depth, "max_results": options.max_results}
    apis = {name: Api(name, url) for name, url in servers.items()}
    outcomes = {name: [] for name in apis}
    report = Report(list(apis), fields | {"seed": options.seed})
    for number, question in enumerate(questions, 1):
        note(f"{number} of {len(questions)}")
        for name, api in apis.items():
            outcomes[name].append(ask(api, question, **fields))
            recent = outcomes[name][-_FAILURES_IN_A_ROW:]
            if len(recent) == min(_FAILURES_IN_A_ROW, len(questions)) and all(o.error for o in recent):
                report.fail(f"{name}, {len(recent)} times in a row: {recent[-1].error}")
        if report.failures or number == len(questions):
            break  # the other servers' credits are not spent on a comparison that is lost
        time.sleep(options.pause)
    report.options["questions"] = number
    for name, own in outcomes.items():
        report.add(name, figures_of(own))
    return report.finish(
        options.json, outcomes={name: list(map(asdict, own)) for name, own in outcomes.items()}
    )


if __name__ == "__main__":
    sys.exit(main())
