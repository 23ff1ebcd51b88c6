"""From the classifier's probabilities to the blocks that are kept.

The labels count words, so they care little for a lost heading, row or line of code. The rules here do.
"""

import re

import numpy as np
from numpy.typing import NDArray

from lagotto.reading.html.features import sigmoid
from lagotto.reading.html.layout import STOP, Doubles, Layout
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.model import BlockClassifier, shipped_classifier
from lagotto.reading.html.outline import BOILERPLATE, CONTROLS, Outline, Within
from lagotto.types import ExtractDepth

Mask = NDArray[np.bool_]

_FEW_BLOCKS = 20  # on a page this small a wrong block costs little, and a lost one much
_POSSIBLE = 0.15
_DISCUSSION = re.compile(r"comment|answer|repl(?:y|ies)|\breview|kommentar", re.IGNORECASE)
_UNNAMED = re.compile(r"(?:\[\w+\][^<]*)?(?:<\w+>   [^<\s]*)*")  # no role or class on any of its wrappers
_ASIDE = re.compile(r"share|social|related|tag|meta|nav|menu|crumb|toc|more", re.IGNORECASE)
_SERIES = 8
_COLLECTIONS = ("<ul>", "<ol>", "<dl>", "<tbody>", "<table>")
_MEMBERS = frozenset(("li", "tr", "dt", "dd"))


def choose(
    outline: Outline,
    headline: int | None,
    metadata: PageMetadata,
    depth: ExtractDepth,
    model: BlockClassifier | None,
) -> list[bool]:
    page = Layout(outline, headline, metadata)
    probability = sigmoid((model or shipped_classifier()).logits(page).astype(np.float64))
    keep = probability >= _threshold(probability, page.size)
    allowed = page.within & BOILERPLATE == 0
    generous = depth == "advanced" or page.count <= _FEW_BLOCKS
    if generous:
        keep |= allowed & (probability > _POSSIBLE)
    keep |= allowed & _missed_blocks(outline, page, probability, keep, generous)
    if depth == "advanced":
        keep |= allowed & _discussion(outline, page)
    # Within the content, a heading goes with what follows it.
    keep[:-1] |= (allowed & (page.rank > 1) & (keep.cumsum() > 0))[:-1] & keep[1:]
    kept: list[bool] = keep.tolist()
    return kept


def _threshold(probability: Doubles, size: Doubles) -> float:
    """The best cut is about half of the F1 that can be expected, so it sinks where nothing is certain."""
    order = np.argsort(-probability)
    found = (probability * size)[order].cumsum()
    expected = 2 * found / (size[order].cumsum() + found[-1])
    return min(0.54 * float(expected.max()), float(probability[order[0]]))


def _missed_blocks(outline: Outline, page: Layout, probability: Doubles, keep: Mask, generous: bool) -> Mask:
    """Blocks that were left out from among kept ones, and plainly belong with them."""
    owner = page.around[0]
    sizes, kept = page.in_boxes(np.array([page.size, page.size * keep]))
    mostly = kept > sizes / 2
    missed: Mask = page.lies_in(Within.CODE) & (
        mostly[page.around[:2]].any(axis=0) | (probability > _POSSIBLE)
    )

    so_far = keep.cumsum()
    sentence = ((page.last == STOP) & (page.linked < 0.9)) | page.lies_in(Within.DETAILS)
    likely = generous | (sentence & (so_far > 0) & (so_far < so_far[-1]) & ~page.lies_in(Within.FIGURE))
    for block in np.flatnonzero(mostly[owner] & ~keep).tolist():
        if outline.tags[block] in _MEMBERS or (likely[block] and _UNNAMED.fullmatch(outline.names[block])):
            missed[block] = True

    # A list or table that kept text leads into, even if it is only links.
    for box in np.flatnonzero(~mostly & (np.bincount(owner, keep, len(sizes))[page.parent] > 0)).tolist():
        (start, end), name = outline.boxes[box], outline.box_names[box]
        if start and name.startswith(_COLLECTIONS):
            led = keep[start - 1] or (page.rank[start - 1] > 0 and keep[max(start - 2, 0)])
            enclosed = name.count("<") == 1 and keep[end : end + 1].any() and not _ASIDE.search(name)
            missed[start:end] |= bool(led and (kept[box] or enclosed or _UNNAMED.fullmatch(name)))

    # The odd ones out of a long series, such as cards. Paragraphs are alike without being one.
    repeats, taken = np.bincount(page.template), np.bincount(page.template, keep)
    missed |= ((repeats >= _SERIES) & (taken > 0.6 * repeats))[page.template] & ~page.lies_in(
        Within.PARAGRAPH
    )
    return missed


def _discussion(outline: Outline, page: Layout) -> Mask:
    """What people wrote in comments, answers and reviews."""
    named = np.array([_DISCUSSION.search(name) is not None for name in outline.names + outline.box_names])
    named[-1] = False  # a class on the body only says that comments are allowed
    inside = named[: page.count] | (page.down_path(named[page.count :].astype(np.float64)) > 0.5)
    written: Mask = inside & (page.linked < 0.5) & (page.counts[CONTROLS] == 0)
    return written
