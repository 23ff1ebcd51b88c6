"""What the classifier sees: one row for each feature, one column for each block."""

from typing import Any

import numpy as np

from lagotto.reading.html import layout, outline
from lagotto.reading.html.layout import Doubles, Layout
from lagotto.reading.html.ngrams import Floats
from lagotto.reading.html.outline import Within

_FLAGS = np.array([[flag.value] for flag in Within])
_TAGS = np.arange(1, layout.TAGS["h4"])[:, None]
_OPENINGS = np.array([[layout.LOWER], [layout.DIGIT], [layout.OTHER]])
_ENDINGS = np.array([[layout.DIGIT], [layout.STOP], [layout.COLON], [layout.OTHER]])
_CHARACTERS = [layout.UPPER, layout.DIGIT, layout.STOP, layout.COMMA, layout.MONEY, layout.OTHER]
_MARKUP = [
    outline.LINKS,
    outline.FRAGMENT_LINKS,
    outline.ABSOLUTE_LINKS,
    *range(outline.IMAGES, outline.ELEMENTS + 1),
]
_SHORTEST_PROSE = 50


def page_features(page: Layout, names: Floats, words: Floats) -> Floats:
    """From the page itself, and from the scores of its class names and its wording."""
    count, size, linked, owner = page.count, page.size, page.linked, page.around[0]
    plain = size * (1 - linked)
    prose = np.maximum(plain - _SHORTEST_PROSE, 0)
    total, total_prose = page.total_size, prose.sum() + 1
    wording = words[:, 0].astype(np.float64)
    own_name, box_name = names[:count, 0], names[count:, 0]
    path = page.down_path(names[count:, 1]) + names[:count, 1]
    guess = sigmoid(path + wording)

    # Amounts that add up over a box or a stretch of blocks. The first is what the others are shares of.
    amounts = np.array([size, size * linked, size * wording, prose])
    sums = page.in_boxes(amounts)
    blocks = page.ends - page.starts
    direct = np.bincount(owner, prose, len(blocks))
    gathered = direct + np.bincount(page.parent, direct, len(blocks)) / 2
    core = gathered.argmax()  # the box with the most prose close within it
    shares = sums[0] / total
    boxes = _stack(
        len(blocks),
        shares,
        sums[1:3] / sums[0],
        sums[3] / total_prose,
        sums[0] / blocks,
        page.in_boxes(size * guess) / sums[0],
        blocks,
        box_name,
        wording[page.starts],
        gathered / (gathered[core] + 1),
    )
    extras = page.in_boxes(
        np.concatenate([page.metadata_overlap * size, page.counts[[outline.IMAGES, outline.CONTROLS]]])
    )
    neighbour = np.array([size, linked, wording, page.rank > 0, own_name, guess])
    features = _stack(
        count,
        # The block.
        *_own(page),
        wording,
        own_name,
        path,
        path - path.max(),
        guess,
        _lowest_above(page, box_name)[owner],
        # Its surroundings.
        *_place(page, prose, plain * sigmoid(wording), core, shares),
        *_section_and_template(page, wording, amounts),
        (extras[:2] / sums[0]).take(owner, axis=1),
        (extras[2:] / blocks).take(owner, axis=1),
        page.beside(neighbour, -1),
        page.beside(neighbour, 1),
        *(rows for side in page.nearby(amounts, 5) for rows in (side[0], side[1:] / (side[0] + 1))),
        # The page.
        count,
        total_prose,
        total_prose / total,
        amounts[1].sum() / total,
        size @ page.lies_in(Within.MAIN) / total,
        size @ page.lies_in(Within.ARTICLE) / total,
        gathered[core] / total_prose,
        size @ guess,
        page.headline is not None,
        *page.kinds,
    )
    return np.concatenate([features, boxes.take(page.around, axis=1).reshape(-1, count)])


def _own(page: Layout) -> tuple[Any, ...]:
    same = page.words.which
    return (
        page.size,
        page.linked,
        page.counts[_MARKUP],
        page.counts[[outline.STRONG_LENGTH, outline.ITALIC_LENGTH]] / page.lengths,
        page.characters[_CHARACTERS] / page.size,
        page.characters[layout.STOP],
        page.first == _OPENINGS,
        page.last == _ENDINGS,
        page.tags == _TAGS,
        page.metadata_overlap,
        (page.within & _FLAGS) > 0,
        np.bincount(same)[same],
        same <= np.maximum.accumulate(np.concatenate(([-1], same[:-1]))),  # said before
    )


def _place(page: Layout, prose: Doubles, likely: Doubles, core: np.intp, shares: Doubles) -> tuple[Any, ...]:
    """Where each block stands: in the page, from the headline, and from the core."""
    at, owner = page.positions, page.around[0]
    start, end = page.starts[core], page.ends[core]
    anchor = start if page.headline is None else page.headline
    prose_so_far = prose.cumsum() / (prose.sum() + 1)
    return (
        page.down_path(np.ones(len(shares))),
        at / page.count,
        (at - page.starts[owner]) / (page.ends - page.starts)[owner],
        page.size.cumsum() / page.total_size,
        likely.cumsum() / (likely.sum() + 1),
        prose_so_far,
        prose_so_far - prose_so_far[anchor],
        at - anchor,
        abs(at - anchor),
        at >= anchor,
        _tree_distance(page, anchor, shares),
        at - start,
        at - end,
        (at >= start) & (at < end),
        _tree_distance(page, start, shares),
        page.described is not None,
        0 if page.described is None else at - page.described,
    )


def _section_and_template(page: Layout, wording: Doubles, amounts: Doubles) -> tuple[Any, ...]:
    heading, template = page.last_heading, page.template
    repeats = np.bincount(template)[template]
    size, linked, worded = (np.bincount(template, amount)[template] for amount in amounts[:3])
    return (
        page.positions - heading,
        wording[heading],
        page.rank[heading],
        page.linked[heading],
        repeats,
        page.beside(template, -1) == template,
        page.beside(template, 1) == template,
        size / page.total_size,
        size / repeats,
        linked / size,
        worded / size,
    )


def _lowest_above(page: Layout, scores: Floats) -> Floats:
    """For each box, the lowest score among it and the 15 boxes around it."""
    step = page.parent
    for _ in range(4):
        scores, step = np.minimum(scores, scores[step]), step[step]
    return scores


def neighbour_features(page: Layout, logits: Floats) -> Floats:
    """What the first network made of each block, and of its neighbours, its boxes and its template."""
    count, size = page.count, page.size
    at = page.positions
    probability = sigmoid(logits.astype(np.float64))
    mass = size * probability
    total = mass.sum() + 1
    amounts = np.array([size, mass, probability])
    sums = page.in_boxes(amounts)
    share = sums[1] / total
    # The box that would score the best F1 if it were taken whole.
    fit = 2 * sums[1] / (sums[0] + total)
    best = fit.argmax()
    others = (sums[1][page.around] - mass) / (sums[0][page.around] - size)
    heading = page.last_heading
    template, owner = page.template, page.around[0]
    template_mass = np.bincount(template, mass)[template]
    sure = probability > 0.6
    so_far = mass.cumsum()
    return _stack(
        count,
        size,
        page.linked,
        page.rank > 0,
        logits,
        *(page.beside(probability, step) for step in (-2, -1, 1, 2)),
        *(side[1] / (side[0] + 1) for reach in (3, 10) for side in page.nearby(amounts[:2], reach)),
        others,
        share[page.around],
        (sums[2] / (page.ends - page.starts))[page.around[:2]],
        probability[page.starts[owner]],
        fit[best],
        (at >= page.starts[best]) & (at < page.ends[best]),
        at - page.starts[best],
        at - page.ends[best],
        _tree_distance(page, mass.argmax(), sums[0] / page.total_size),
        probability[heading],
        np.bincount(heading, mass)[heading] / np.bincount(heading, size)[heading],
        template_mass / np.bincount(template, size)[template],
        template_mass / total,
        np.bincount(owner, mass)[owner] / np.bincount(owner, size)[owner],
        at - np.maximum.accumulate(np.where(sure, at, -999)),
        np.minimum.accumulate(np.where(sure, at, count + 999)[::-1])[::-1] - at,
        (so_far - mass) / total,
        (total - so_far) / total,
        size / total,
        total,
        total / page.total_size,
        (mass * probability).sum() / total,
    )


def sigmoid(logits: Doubles) -> Doubles:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _tree_distance(page: Layout, block: int | np.intp, shares: Doubles) -> Doubles:
    """How many boxes up from `block` each block joins it, and that box's share of the page."""
    line = (page.starts <= block) & (page.ends > block)
    steps = (np.count_nonzero(line) - page.down_path(line.astype(np.float64))).astype(np.intp)
    return np.array([steps, shares[line][steps]])


def _stack(count: int, *parts: Any) -> Floats:
    """Each part is one number for the whole page, one row, or several rows."""
    heights = [len(part) if getattr(part, "ndim", 0) == 2 else 1 for part in parts]
    rows = np.empty((sum(heights), count), np.float32)
    top = 0
    for part, height in zip(parts, heights, strict=True):
        rows[top : top + height] = part
        top += height
    # Lengths and distances have long tails.
    return np.arcsinh(rows, out=rows)
