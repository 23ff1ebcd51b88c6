"""From the classifier's odds to the blocks that are kept."""

import re

import numpy as np
from numpy.typing import NDArray

from lagotto.reading.html.features import sigmoid
from lagotto.reading.html.layout import Doubles, Layout
from lagotto.reading.html.metadata import Metadata
from lagotto.reading.html.model import Model, shipped
from lagotto.reading.html.outline import FURNITURE, Outline, Within
from lagotto.types import ExtractDepth

Mask = NDArray[np.bool_]

_DISCUSSION = re.compile(r"comment|answer|repl(?:y|ies)|review|kommentar", re.IGNORECASE)
_UNNAMED = re.compile(
    r"(?:\[\w+\][^<]*)?(?:<\w+>  \S* )*"
)  # no class and no role, on any of a block's wrappers
_PARTS = frozenset(("li", "tr", "dt", "dd"))
T = dict(bias=0, slope=0, parts=1, code=1, head=1, plain=1, toc=1, fill=0, h1=0)


def choose(
    outline: Outline, headline: int | None, about: Metadata, depth: ExtractDepth, model: Model | None
) -> list[bool]:
    page = Layout(outline, headline, about)
    logits = (model or shipped()).logits(page).astype(np.float64)
    kept: list[bool] = decide(outline, page, logits, depth).tolist()
    return kept


def decide(outline: Outline, page: Layout, logits: Doubles, depth: ExtractDepth) -> Mask:
    chance = sigmoid(logits)
    keep = chance >= _threshold(chance, page.size)
    free = page.counts[0] & FURNITURE == 0
    if depth == "advanced":
        keep |= (chance > 0.12) | (free & _discussion(outline, page))
    return keep | (free & _belonging(outline, page, chance, keep))


def _threshold(chance: Doubles, size: Doubles) -> float:
    """The cut with the best expected F1. It sinks on a page where nothing is certain, so something is kept."""
    order = np.argsort(-chance)
    found = (chance * size)[order].cumsum()
    expected = 2 * found / (size[order].cumsum() + found[-1])
    best = float(expected.max())
    return min(best / 2 + T["bias"] + T["slope"] * best**4, float(chance[order[0]]))


def _discussion(outline: Outline, page: Layout) -> Mask:
    """What people wrote in comments, answers and reviews."""
    named = np.array([bool(_DISCUSSION.search(name)) for name in outline.names + outline.box_names])
    named[-1] = False  # a class on the body only says that comments are allowed
    inside = named[: page.count] | (page.down_path(named[page.count :].astype(np.float64)) > 0.5)
    return inside & (page.linked < 0.5) & (page.counts[8] == 0)


def _belonging(outline: Outline, page: Layout, chance: Doubles, keep: Mask) -> Mask:
    """Blocks whose loss would leave a hole: the labels count words, so they care little about structure."""
    within, owner = page.counts[0], page.around[0]
    sizes, kept = page.in_boxes(np.array([page.size, page.size * keep]))
    mostly = kept > sizes / 2
    more = np.zeros(page.count, bool)
    if T["parts"]:
        more |= mostly[owner] & np.array([tag in _PARTS for tag in outline.tags])
    if T["code"]:
        more |= (within & Within.CODE.value > 0) & (mostly[page.around[:2]].any(axis=0) | (chance > 0.1))
    if T["plain"]:
        # Unnamed lists and tables that stand among kept paragraphs.
        prose = np.bincount(owner, keep & (page.rank == 0), len(sizes))
        for box in np.flatnonzero((prose[page.parent] > 0) & ~mostly).tolist():
            start, end = outline.boxes[box]
            name = outline.box_names[box]
            if name.startswith(("<ul>", "<ol>", "<dl>", "<tbody>", "<table>")) and _UNNAMED.fullmatch(name):
                lead = start - 1 - (page.rank[start - 1] > 0)
                if lead >= 0 and keep[lead:start].any() and chance[start:end].mean() > T["plain"] - 1:
                    more[start:end] = True
    if T["fill"]:
        so_far = keep.cumsum()
        unnamed = np.array([_UNNAMED.fullmatch(name) is not None for name in outline.names])
        among = (so_far > 0) & (so_far < so_far[-1])
        if T["fill"] == 1:
            more |= unnamed & mostly[owner] & among
        if T["fill"] == 2:
            more |= unnamed & mostly[owner]
        if T["fill"] == 3:
            more |= unnamed & mostly[owner] & among & (page.linked < 0.9)
        if T["fill"] == 4:
            more |= unnamed & mostly[owner] & among & (chance > 0.1)
    if T["h1"] and page.headline is not None:
        more[page.headline] = True
    if T["head"]:
        # A heading within the content goes with what follows it.
        keep = keep | more
        more[:-1] |= (page.rank[:-1] > 1) & keep[1:] & (keep.cumsum()[:-1] > 0)
    return more
