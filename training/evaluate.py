"""Measure reading on unseen sites, beside trafilatura: python -m training.evaluate FOLDER"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from lagotto.errors import Unreadable
from lagotto.reading.html.model import BlockClassifier
from lagotto.reading.html.page import read_html
from lagotto.types import ReadOptions
from training.examples import examples_of
from training.fit import fit, fold_of
from training.pages import LabelledPage, f1, load, tally

FOLDS = 5


class Extraction(NamedTuple):
    """What one extractor made of a page."""

    text: str = ""
    title: str = ""
    date: str | None = None


def fold_models(pages: Sequence[LabelledPage], seed: int, keep: Path | None) -> list[BlockClassifier]:
    """For each fold, a model fitted to all the other folds' sites."""
    paths = [keep / f"fold-{fold}.npz" for fold in range(FOLDS)] if keep else []
    if paths and all(path.exists() for path in paths):
        return [BlockClassifier.load(path) for path in paths]
    rng = random.Random(seed)
    examples = [example for page in pages for example in examples_of(page, rng)]
    models = [
        fit([each for each in examples if fold_of(each.site, FOLDS) != fold], seed) for fold in range(FOLDS)
    ]
    for model, path in zip(models, paths, strict=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        model.save(path)
    return models


def by_lagotto(models: Sequence[BlockClassifier], options: ReadOptions, page: LabelledPage) -> Extraction:
    try:
        document = read_html(page.html, page.url, options, models[fold_of(page.site, FOLDS)])
    except Unreadable:
        return Extraction()
    return Extraction(
        document.content, document.title, document.published and document.published.date().isoformat()
    )


def by_trafilatura(page: LabelledPage) -> Extraction:
    import trafilatura

    # It scores best without comments, and with metadata read apart from the text.
    text = trafilatura.extract(page.html, url=page.url, include_comments=False) or ""
    metadata = trafilatura.extract_metadata(page.html, page.url)
    return Extraction(text, metadata.title or "", metadata.date)


def measure(pages: Sequence[LabelledPage], reader: Callable[[LabelledPage], Extraction]) -> dict[str, float]:
    began = time.process_time()
    extractions = list(zip(pages, map(reader, pages), strict=True))
    spent = time.process_time() - began
    groups = defaultdict(list)
    for page, extraction in extractions:
        for kind in {"", page.kind if page.source == "wcxb" else ""}:
            groups[page.source, kind].append(tally(page, extraction.text))
    figures = {
        f"F1 {source} {kind}": f1(source, tallies) for (source, kind), tallies in sorted(groups.items())
    }
    figures["titles"] = fmean(
        _squeeze(found.title) == _squeeze(page.title) for page, found in extractions if page.title
    )
    figures["dates"] = fmean(found.date == page.date for page, found in extractions if page.date)
    figures["CPU ms a page"] = 1000 * spent / len(pages)
    return figures


def _squeeze(title: str) -> str:
    return "".join(title.split()).casefold()


def main() -> None:
    parser = argparse.ArgumentParser(description="Cross-validate the main-content model, with folds by site.")
    parser.add_argument("folder", type=Path, help="holds the labelled pages, as *.jsonl.gz")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=Path, help="a folder that keeps the folds' models between runs")
    parser.add_argument("--alone", action="store_true", help="leave out trafilatura")
    arguments = parser.parse_args()
    pages = list(load(arguments.folder))
    models = fold_models(pages, arguments.seed, arguments.models)
    columns = {"Lagotto": measure(pages, partial(by_lagotto, models, ReadOptions(format="text")))}
    if not arguments.alone:
        columns["trafilatura"] = measure(pages, by_trafilatura)
    print(f"{'':24}", *(f"{name:>12}" for name in columns))
    for row in columns["Lagotto"]:
        print(f"{row:24}", *(f"{column[row]:12.3f}" for column in columns.values()))


if __name__ == "__main__":
    main()
