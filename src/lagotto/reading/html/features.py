"""What the classifier sees: one row for each feature, one column for each block."""

from typing import Any

import numpy as np

from lagotto.reading.html.grams import Floats
from lagotto.reading.html.layout import Doubles, Layout
from lagotto.reading.html.outline import Within

_FLAGS = np.array([int(flag) for flag in Within])[:, None]
_TAGS = np.arange(1, 12)[:, None]
_OPENINGS = np.array([[0], [3], [9]])
_ENDINGS = np.array([[3], [5], [7], [9]])


def first_look(page: Layout, names: Floats, words: Floats) -> Floats:
    """From the page itself, and from the scores of its class names and its wording."""
    count, size, linked = page.count, page.size, page.linked
    at = np.arange(count)
    within, counts = page.counts[0], page.counts[1:]
    plain = size * (1 - linked)
    prose = np.maximum(plain - 50, 0)
    total, total_prose = size.sum(), prose.sum() + 1
    wording = words[:, 0].astype(np.float64)
    likely = plain * sigmoid(wording)
    own_name, box_name = names[:count, 0], names[count:, 0]
    path = page.down_path(names[count:, 1]) + names[:count, 1]
    guess = sigmoid(path + wording)

    amounts = np.array([size, size * linked, prose, size * wording, counts[6], counts[7], size * guess])
    sums = page.in_boxes(amounts)
    blocks = page.ends - page.starts
    direct = np.bincount(page.around[0], prose, len(blocks))
    gathered = direct + np.bincount(page.parent, direct, len(blocks)) / 2
    boxes = np.array(
        [
            sums[0] / total,
            sums[1] / sums[0],
            sums[2] / total_prose,
            sums[3] / sums[0],
            sums[0] / blocks,
            sums[6] / sums[0],
            blocks,
            box_name,
            wording[page.starts],
            gathered / (gathered.max() + 1),
        ]
    )
    core = gathered.argmax()
    lowest = box_name
    step = page.parent
    for _ in range(4):  # each round doubles how far up the boxes are compared
        lowest, step = np.minimum(lowest, lowest[step]), step[step]

    anchor = page.headline if page.headline is not None else page.starts[core]
    prose_so_far = prose.cumsum()
    heading = page.last_heading()
    template = page.template
    repeats = np.bincount(template)[template]
    template_size = np.bincount(template, size)[template]
    same = page.words.which
    neighbour = np.array([size, linked, wording, page.rank > 0, own_name, guess])
    near = page.nearby(amounts[:4], 5)
    owner = page.around[0]
    return _stack(
        count,
        size,
        linked,
        counts[[0, 2, 3, 6, 7, 8, 9]],
        counts[4:6] / page.lengths,
        page.characters[[1, 3, 5, 6, 8, 9]] / size,
        page.characters[5],
        page.first == _OPENINGS,
        page.last == _ENDINGS,
        page.tags == _TAGS,
        page.echo,
        page.in_boxes(page.echo * size)[:, owner] / sums[0][owner],
        (within & _FLAGS) > 0,
        np.bincount(same)[same],
        same <= np.maximum.accumulate(np.concatenate(([-1], same[:-1]))),  # said before
        wording,
        own_name,
        path,
        path - path.max(),
        guess,
        lowest[owner],
        page.down_path(np.ones(len(blocks))),
        at / count,
        size.cumsum() / total,
        prose_so_far / total_prose,
        likely.cumsum() / (likely.sum() + 1),
        at - anchor,
        (prose_so_far - prose_so_far[anchor]) / total_prose,
        _kinship(page, anchor, boxes[0]),
        _kinship(page, page.starts[core], boxes[0]),
        at - page.starts[core],
        at - page.ends[core],
        at - page.described if page.described is not None else 0,
        page.described is not None,
        abs(at - anchor),
        at >= anchor,
        (at >= page.starts[core]) & (at < page.ends[core]),
        at - heading,
        wording[heading],
        page.rank[heading],
        linked[heading],
        repeats,
        page.beside(template, -1) == template,
        page.beside(template, 1) == template,
        template_size / total,
        template_size / repeats,
        np.bincount(template, amounts[1])[template] / template_size,
        np.bincount(template, amounts[3])[template] / template_size,
        (at - page.starts[owner]) / blocks[owner],
        (sums[4:6] / blocks)[:, owner],
        boxes.take(page.around, axis=1).reshape(-1, count),
        page.beside(neighbour, -1),
        page.beside(neighbour, 1),
        *(row for side in near for row in (side[0], side[1:] / (side[0] + 1))),
        count,
        total_prose,
        total_prose / total,
        amounts[1].sum() / total,
        size[within & Within.MAIN.value > 0].sum() / total,
        size[within & Within.ARTICLE.value > 0].sum() / total,
        gathered[core] / total_prose,
        amounts[6].sum(),
        page.headline is not None,
        *page.kinds,
    )


def second_look(page: Layout, logits: Floats) -> Floats:
    """What the first look made of each block, and of its neighbours, its boxes and its template."""
    count, size = page.count, page.size
    at = np.arange(count)
    chance = sigmoid(logits.astype(np.float64))
    mass = size * chance
    total = mass.sum() + 1
    amounts = np.array([size, mass, chance])
    sums = page.in_boxes(amounts)
    share = sums[1] / total
    # The box that would score the best F1 if it were taken whole.
    fit = 2 * sums[1] / (sums[0] + total)
    best = fit.argmax()
    others = (sums[1][page.around] - mass) / (sums[0][page.around] - size)
    heading = page.last_heading()
    template, owner = page.template, page.around[0]
    sure = chance > 0.6
    so_far = mass.cumsum()
    return _stack(
        count,
        size,
        page.linked,
        page.rank > 0,
        logits,
        *(page.beside(chance, step) for step in (-2, -1, 1, 2)),
        *(side[1] / (side[0] + 1) for reach in (3, 10) for side in page.nearby(amounts[:2], reach)),
        others,
        share[page.around],
        (sums[2] / (page.ends - page.starts))[page.around[:2]],
        chance[page.starts[owner]],
        fit[best],
        (at >= page.starts[best]) & (at < page.ends[best]),
        at - page.starts[best],
        at - page.ends[best],
        _kinship(page, mass.argmax(), sums[0] / size.sum()),
        chance[heading],
        np.bincount(heading, mass)[heading] / np.bincount(heading, size)[heading],
        np.bincount(template, mass)[template] / np.bincount(template, size)[template],
        np.bincount(template, mass)[template] / total,
        np.bincount(owner, mass)[owner] / np.bincount(owner, size)[owner],
        at - np.maximum.accumulate(np.where(sure, at, -999)),
        np.minimum.accumulate(np.where(sure, at, count + 999)[::-1])[::-1] - at,
        (so_far - mass) / total,
        (total - so_far) / total,
        size / total,
        total,
        total / size.sum(),
        (mass * chance).sum() / total,
    )


def sigmoid(logits: Doubles) -> Doubles:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _kinship(page: Layout, block: int | np.intp, shares: Doubles) -> Doubles:
    """How many boxes up from `block` each block joins it, and that box's share of the page."""
    line = (page.starts <= block) & (page.ends > block)
    steps = (line.sum() - page.down_path(line.astype(np.float64))).astype(np.intp)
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
