"""The labelled pages, and each benchmark's way of scoring a text against them."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

WORD = re.compile(r"\w+")
Tally = tuple[int, int, int]  # right, extra, missed


@dataclass(frozen=True)
class LabelledPage:
    """A page of a benchmark, with the right answer for it."""

    source: str
    kind: str
    url: str
    html: str
    text: str  # the gold text; empty where there are snippets instead
    wanted: list[str]
    unwanted: list[str]
    title: str | None
    date: str | None

    @property
    def site(self) -> str:
        """The registered name, roughly, so that a site's subdomains and country sites share a fold."""
        labels = (urlsplit(self.url).hostname or self.url).split(".")
        names = [
            label for label in labels[:-1] if label not in ("co", "com", "org", "ac", "gov", "net", "edu")
        ]
        return names[-1] if names else labels[0]


def load(folder: Path) -> Iterator[LabelledPage]:
    files = sorted(folder.glob("*.jsonl.gz"))
    if not files:
        raise SystemExit(f"{folder} holds no *.jsonl.gz file of labelled pages: see docs/reading.md")
    for file in files:
        with gzip.open(file, "rt", encoding="utf-8", newline="\n") as lines:
            for record in map(json.loads, lines):
                yield LabelledPage(
                    record["source"],
                    record["page_type"],
                    record["url"] or "https://unknown.example/",
                    record["html"],
                    record.get("text") or "",
                    record.get("with") or [],
                    record.get("without") or [],
                    record.get("title"),
                    record.get("date"),
                )


def tally(page: LabelledPage, text: str) -> Tally:
    if page.source == "trafilatura":
        text = " ".join(text.split())
        right, extra = (
            sum(" ".join(s.split()) in text for s in group) for group in (page.wanted, page.unwanted)
        )
        return right, extra, len(page.wanted) - right
    gold, found = (_units(each, page.source) for each in (page.text, text))
    right = (gold & found).total()
    return right, found.total() - right, gold.total() - right


def _units(text: str, source: str) -> Counter[object]:
    if source != "zyte":
        return Counter(WORD.findall(text.lower()))
    words = WORD.findall(text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(len(words) - 3, bool(words))))


def f1(source: str, tallies: Sequence[Tally]) -> float:
    """trafilatura's set pools its snippets, Zyte's averages precision and recall, and WCXB averages F1."""
    if source == "trafilatura":
        tallies = [tuple(map(sum, zip(*tallies, strict=True)))]
    if source == "zyte":
        precision = fmean(right / (right + extra) for right, extra, _ in tallies if right + extra)
        recall = fmean(right / (right + missed) for right, _, missed in tallies if right + missed)
        return 2 * precision * recall / (precision + recall)
    return fmean(_f1_of_one(*counts) for counts in tallies)


def _f1_of_one(right: int, extra: int, missed: int) -> float:
    if right + extra + missed == 0:
        return 1
    return 2 * right / (2 * right + extra + missed)
