"""From a page's gold text or snippets to a label for each of its blocks."""

from collections import defaultdict

import numpy as np

from training.pages import WORD, LabelledPage

_RUN = 3  # words in a row that count as a match


def label(page: LabelledPage, texts: list[str]) -> np.ndarray:
    """The share of each block that is main content, or NaN where the labels do not say."""
    return _from_snippets(page, texts) if page.source == "trafilatura" else _from_text(page.text, texts)


def _from_snippets(page: LabelledPage, texts: list[str]) -> np.ndarray:
    labels = np.full(len(texts), np.nan)
    squeezed = ["".join(text.split()) for text in texts]
    for value, snippets in ((0, page.unwanted), (1, page.wanted)):
        for snippet in ("".join(snippet.split()) for snippet in snippets):
            holding = [number for number, text in enumerate(squeezed) if snippet in text]
            if value:
                # Wanted words may also stand in a teaser. The longest block that has them is the real one.
                holding = sorted(holding, key=lambda number: len(texts[number]))[-1:]
            labels[holding] = value
    return labels


def _from_text(gold_text: str, texts: list[str]) -> np.ndarray:
    """Match the longest runs of words first, and use each gold word once, so a repeat is not content."""
    lines = [WORD.findall(line) for line in gold_text.replace("\\n", "\n").lower().split("\n")]
    gold = [word for line in lines for word in line]
    blocks = [WORD.findall(text.lower()) for text in texts]
    words = [word for block in blocks for word in block]
    matched, used = np.zeros(len(words), bool), np.zeros(len(gold), bool)
    for length, here, there in sorted(_shared_runs(words, gold), key=lambda run: -run[0]):
        free = ~matched[here : here + length] & ~used[there : there + length]
        if free.sum() >= _RUN:
            matched[here : here + length] |= free
            used[there : there + length] |= free
    sizes = np.array([len(block) for block in blocks])
    labels = np.bincount(np.arange(len(blocks)).repeat(sizes), matched, len(blocks)) / np.maximum(sizes, 1)

    # A gold line too short for a run is the block that equals it and lies nearest to other content.
    content, start = np.flatnonzero(labels > 0.5), 0
    for line in lines:
        if 0 < len(line) < _RUN and len(content) and not used[start : start + len(line)].any():
            equal = [number for number, block in enumerate(blocks) if block == line and labels[number] < 1]
            if equal:
                labels[min(equal, key=lambda number: np.abs(content - number).min())] = 1
        start += len(line)
    labels[sizes == 0] = np.nan
    return np.clip((labels - 0.15) / 0.7, 0, 1)


def _shared_runs(words: list[str], gold: list[str]) -> list[tuple[int, int, int]]:
    places = defaultdict(list)
    for there in range(len(gold) - _RUN + 1):
        places[tuple(gold[there : there + _RUN])].append(there)
    runs = []
    for here in range(len(words) - _RUN + 1):
        for there in places.get(tuple(words[here : here + _RUN]), ())[:50]:
            if here and there and words[here - 1] == gold[there - 1]:
                continue
            length, most = _RUN, min(len(words) - here, len(gold) - there)
            while length < most and words[here + length] == gold[there + length]:
                length += 1
            runs.append((length, here, there))
    return runs
